add_executable(image_probe EXCLUDE_FROM_ALL ${CMAKE_CURRENT_LIST_DIR}/probe.c)
set_target_properties(image_probe PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_compile_options(image_probe PRIVATE ${warnings} -Wno-unused-parameter)
target_link_libraries(image_probe PRIVATE talon_internal)
add_dependencies(tests_image image_probe)

foreach(library first other third first_no_id other_no_id)
  string(REGEX REPLACE "_no_id" "" name ${library})
  add_library(image_${library} MODULE EXCLUDE_FROM_ALL ${CMAKE_CURRENT_LIST_DIR}/named.c)
  set_target_properties(image_${library} PROPERTIES
    OUTPUT_NAME ${library} LIBRARY_OUTPUT_DIRECTORY ${fixture_dir} C_VISIBILITY_PRESET default)
  target_compile_definitions(image_${library} PRIVATE NAME=${name} TEXT="${name}")
  target_link_options(image_${library} PRIVATE -Wl,--build-id=$<IF:$<STREQUAL:${name},${library}>,sha1,none>)
  add_dependencies(image_live_test image_${library})
endforeach()

talon_swift_fixture(Inlining SOURCES Shop.swift FLAGS -O -g USED_BY image_allocations_test)
target_link_options(image_allocations_test PRIVATE -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc)
