# Each folder of tests/ is an area, with a build target tests_AREA and a CTest label AREA.
#
#   tests/AREA/NAME_test.c   a cmocka program, target AREA_NAME_test, linked with the library's internals
#   tests/AREA/test_*.py     pytest files, on tests/harness.py
#   tests/AREA/build.cmake   optional: fixtures and libraries for the area's C tests
enable_testing()
pkg_check_modules(cmocka IMPORTED_TARGET cmocka)
find_program(TALON_PYTEST NAMES pytest-3 pytest)
if(NOT cmocka_FOUND OR NOT TALON_PYTEST)
  return()
endif()

set(fixture_dir ${PROJECT_BINARY_DIR}/fixtures)
file(MAKE_DIRECTORY ${fixture_dir})

# talon_swift_fixture(MODULE SOURCES FILE... [FLAGS FLAG...] [LINK_TO TEST...] [USED_BY TEST...])
# Builds TALON_FIXTURES/libMODULE.so. LINK_TO tests start with it loaded; USED_BY tests open it themselves.
function(talon_swift_fixture module)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;FLAGS;LINK_TO;USED_BY")
  list(TRANSFORM arg_SOURCES PREPEND ${CMAKE_CURRENT_LIST_DIR}/)
  set(library ${fixture_dir}/lib${module}${CMAKE_SHARED_LIBRARY_SUFFIX})
  add_custom_command(OUTPUT ${library}
    COMMAND ${TALON_SWIFTC} -wmo -module-name ${module} -emit-library -o ${library} -emit-module
            -I ${fixture_dir} -L ${fixture_dir} ${arg_FLAGS} ${arg_SOURCES}
    WORKING_DIRECTORY ${fixture_dir} DEPENDS ${arg_SOURCES} VERBATIM)
  add_custom_target(fixture_${module} DEPENDS ${library})
  foreach(test ${arg_LINK_TO} ${arg_USED_BY})
    add_dependencies(${test} fixture_${module})
  endforeach()
  foreach(test ${arg_LINK_TO})
    target_link_libraries(${test} PRIVATE -Wl,--no-as-needed ${library})
  endforeach()
endfunction()

add_custom_target(tests)
file(GLOB area_files CONFIGURE_DEPENDS tests/*/*_test.c tests/*/test_*.py tests/*/build.cmake)
list(TRANSFORM area_files REPLACE "^.*/([^/]+)/[^/]+$" "\\1" OUTPUT_VARIABLE areas)
list(REMOVE_DUPLICATES areas)
foreach(area ${areas})
  set(folder ${PROJECT_SOURCE_DIR}/tests/${area})
  add_custom_target(tests_${area})
  add_dependencies(tests tests_${area})
  file(GLOB programs ${folder}/*_test.c)
  foreach(source ${programs})
    cmake_path(GET source STEM name)
    set(test ${area}_${name})
    add_executable(${test} EXCLUDE_FROM_ALL ${source})
    set_target_properties(${test} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
    target_include_directories(${test} PRIVATE tests)
    target_compile_definitions(${test} PRIVATE TALON_FIXTURES="${fixture_dir}")
    target_link_libraries(${test} PRIVATE talon_internal PkgConfig::cmocka)
    add_dependencies(tests_${area} ${test})
    add_test(NAME ${test} COMMAND ${test})
    set_tests_properties(${test} PROPERTIES LABELS ${area})
  endforeach()
  file(GLOB scripts ${folder}/test_*.py)
  foreach(script ${scripts})
    cmake_path(GET script STEM name)
    add_dependencies(tests_${area} core talon_swift)
    add_test(NAME ${area}_${name} COMMAND ${TALON_PYTEST} -q -rs -p no:cacheprovider ${script})
    set_tests_properties(${area}_${name} PROPERTIES LABELS ${area}
      ENVIRONMENT "TALON_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_SOURCE_DIR}/tests")
  endforeach()
  include(${folder}/build.cmake OPTIONAL)
endforeach()
