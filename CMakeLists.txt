cmake_minimum_required(VERSION 3.25)
project(talon VERSION 0.1.0 LANGUAGES C ASM)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_C_FLAGS_RELWITHDEBINFO "-O2 -g")
add_compile_definitions(_GNU_SOURCE)
set(strict -Wall -Wextra -Wconversion -Wmissing-prototypes -Wstrict-prototypes -Werror)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_program(TALON_SWIFTC swiftc REQUIRED)

# The library.
file(GLOB_RECURSE lib_sources CONFIGURE_DEPENDS lib/*.c lib/*.S)
add_library(talon_objects OBJECT ${lib_sources})
target_include_directories(talon_objects PUBLIC lib/include lib)
target_compile_options(talon_objects PRIVATE ${strict})

add_library(talon SHARED $<TARGET_OBJECTS:talon_objects>)
# Internal names stay linkable in this archive, for the tests.
add_library(talon_internal STATIC $<TARGET_OBJECTS:talon_objects>)
target_include_directories(talon_internal INTERFACE lib)
foreach(library talon talon_internal)
  target_include_directories(${library} INTERFACE lib/include)
  target_link_libraries(${library} PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
endforeach()
target_link_options(talon PRIVATE -Wl,--no-undefined)

# The command.
pkg_check_modules(cli_libraries REQUIRED IMPORTED_TARGET json-c zlib)
file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS cli/*.c)
file(GLOB commands CONFIGURE_DEPENDS cli/cmd_*.c)
list(TRANSFORM commands REPLACE "^.*/cmd_(.*)\\.c$" "CLI_COMMAND(\\1)")
list(JOIN commands " " commands)
add_executable(talon_cli ${cli_sources})
set_target_properties(talon_cli PROPERTIES OUTPUT_NAME talon)
set_source_files_properties(cli/main.c PROPERTIES COMPILE_OPTIONS "-DCLI_COMMANDS=${commands}")
target_include_directories(talon_cli PRIVATE cli lib/include)
target_compile_options(talon_cli PRIVATE ${strict})
target_link_libraries(talon_cli PRIVATE talon_internal PkgConfig::cli_libraries)
# A part of the command that needs more than its sources says so in cli/PART/build.cmake.
file(GLOB cli_parts CONFIGURE_DEPENDS cli/*/build.cmake)
foreach(part ${cli_parts})
  include(${part})
endforeach()

add_custom_target(core DEPENDS talon talon_cli)

# The Swift module. Its library is not called libTalon, which a case-blind file system takes for libtalon.
file(GLOB swift_sources CONFIGURE_DEPENDS swift/*.swift)
file(GLOB public_headers CONFIGURE_DEPENDS lib/include/talon/*.h)
set(swift_library ${PROJECT_BINARY_DIR}/lib/libTalonSwift${CMAKE_SHARED_LIBRARY_SUFFIX})
if(swift_sources)
  add_custom_command(OUTPUT ${swift_library}
    COMMAND ${TALON_SWIFTC} -O -wmo -swift-version 6 -warnings-as-errors -module-name Talon
            -emit-library -o ${swift_library} -module-link-name TalonSwift
            -emit-module -emit-module-path ${PROJECT_BINARY_DIR}/lib/Talon.swiftmodule
            -I ${PROJECT_SOURCE_DIR}/lib/include -L ${PROJECT_BINARY_DIR}/lib -ltalon
            -Xlinker -rpath -Xlinker $ORIGIN ${swift_sources}
    DEPENDS ${swift_sources} ${public_headers} VERBATIM)
endif()
add_custom_target(talon_swift ALL DEPENDS $<$<BOOL:${swift_sources}>:${swift_library}>)
add_dependencies(talon_swift talon)

include(cmake/Testing.cmake)
