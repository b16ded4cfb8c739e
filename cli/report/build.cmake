# The encoders of the two protobuf formats, and the flame graph's script as a C string.
pkg_check_modules(protobuf_c REQUIRED IMPORTED_TARGET libprotobuf-c)
find_program(TALON_PROTOC_C protoc-c REQUIRED)
set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})

foreach(format perfetto pprof)
  add_custom_command(OUTPUT ${generated}/${format}.pb-c.c ${generated}/${format}.pb-c.h
    COMMAND ${TALON_PROTOC_C} --c_out=${generated} ${format}.proto
    WORKING_DIRECTORY ${CMAKE_CURRENT_LIST_DIR} DEPENDS ${CMAKE_CURRENT_LIST_DIR}/${format}.proto VERBATIM)
  target_sources(talon_cli PRIVATE ${generated}/${format}.pb-c.c)
endforeach()

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/flame.js)
file(READ ${CMAKE_CURRENT_LIST_DIR}/flame.js script HEX)
string(REGEX REPLACE "(..)" "\\\\x\\1" script "${script}")
file(CONFIGURE OUTPUT ${generated}/flame_script.h CONTENT "static const char flame_script[] = \"@script@\";\n" @ONLY)

target_include_directories(talon_cli SYSTEM PRIVATE ${generated})
target_link_libraries(talon_cli PRIVATE PkgConfig::protobuf_c)
