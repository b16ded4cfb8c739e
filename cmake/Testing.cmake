# Each folder of tests/ is an area, with a build target tests_AREA and a CTest label AREA.
#
#   tests/AREA/NAME_test.c   a cmocka program, target AREA_NAME_test, linked with the library's internals
#   tests/AREA/test_*.py     pytest files, on tests/harness.py
#   tests/AREA/build.cmake   optional: fixtures and libraries for the area's C tests
#   tests/fuzz/NAME_fuzz.c   a libFuzzer target
if(NOT TALON_TESTS)
  return()
endif()
enable_testing()
pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

set(fixture_dir ${PROJECT_BINARY_DIR}/fixtures)
file(MAKE_DIRECTORY ${fixture_dir})

# These areas try the product as a whole, so they run once, natively, and only when AREA names them.
set(areas_on_request docs install)
# Swift's backtracer is slow, and waits for ever on a forked child that a test crashes on purpose.
set(environment TALON_BUILD=${PROJECT_BINARY_DIR} TALON_TARGET=${TALON_TARGET} SWIFT_BACKTRACE=enable=no
  "LSAN_OPTIONS=print_suppressions=0:suppressions='${PROJECT_SOURCE_DIR}/tests/leaks.txt'")

# talon_skip_test(TEST ON TARGET... BECAUSE REASON)
# Has the test say that it was skipped on those targets, and why.
function(talon_skip_test test)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "BECAUSE" "ON")
  if(TALON_TARGET IN_LIST arg_ON)
    set_property(GLOBAL PROPERTY skip_${test} "${arg_BECAUSE}")
  endif()
endfunction()

function(add_area_test area test)
  get_property(reason GLOBAL PROPERTY skip_${test})
  if(reason)
    add_test(NAME ${test} COMMAND ${CMAKE_COMMAND} -E echo "SKIPPED [1] ${reason}")
    set_tests_properties(${test} PROPERTIES SKIP_REGULAR_EXPRESSION SKIPPED)
  else()
    add_test(NAME ${test} COMMAND ${ARGN})
  endif()
  set_tests_properties(${test} PROPERTIES LABELS ${area} ENVIRONMENT "${environment}" TIMEOUT 1200)
  if(area IN_LIST areas_on_request)
    set_property(TEST ${test} APPEND PROPERTY LABELS on-request)
  endif()
endfunction()

if(CMAKE_CROSSCOMPILING_EMULATOR)
  target_sources(talon_cli PRIVATE tests/emulated_exec.c)
  list(JOIN CMAKE_CROSSCOMPILING_EMULATOR [[","]] words)
  set_source_files_properties(tests/emulated_exec.c PROPERTIES COMPILE_DEFINITIONS TALON_EMULATOR="${words}")
endif()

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
list(REMOVE_ITEM areas fuzz)
foreach(area ${areas})
  set(folder ${PROJECT_SOURCE_DIR}/tests/${area})
  add_custom_target(tests_${area})
  if(area IN_LIST areas_on_request)
    add_dependencies(tests_${area} installables)
  else()
    add_dependencies(tests tests_${area})
  endif()

  file(GLOB programs ${folder}/*_test.c)
  set(area_programs)
  foreach(source ${programs})
    cmake_path(GET source STEM name)
    set(test ${area}_${name})
    list(APPEND area_programs ${test})
    add_executable(${test} EXCLUDE_FROM_ALL ${source})
    set_target_properties(${test} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
    target_include_directories(${test} PRIVATE tests)
    target_compile_definitions(${test} PRIVATE TALON_FIXTURES="${fixture_dir}")
    target_compile_options(${test} PRIVATE ${warnings} -Wno-unused-parameter)
    target_link_libraries(${test} PRIVATE talon_internal PkgConfig::cmocka)
    add_dependencies(tests_${area} ${test})
  endforeach()
  include(${folder}/build.cmake OPTIONAL)
  foreach(test ${area_programs})
    add_area_test(${area} ${test} ${CMAKE_CROSSCOMPILING_EMULATOR} ${TALON_TEST_LAUNCHER} $<TARGET_FILE:${test}>)
  endforeach()

  # ThreadSanitizer and valgrind can run only the C tests.
  if(NOT TALON_TARGET MATCHES "tsan|valgrind")
    file(GLOB scripts ${folder}/test_*.py)
    foreach(script ${scripts})
      cmake_path(GET script STEM name)
      add_dependencies(tests_${area} core talon_swift)
      add_area_test(${area} ${area}_${name}
        ${PROJECT_SOURCE_DIR}/scripts/python -m pytest -q -rs -p no:cacheprovider ${script})
    endforeach()
  endif()
endforeach()

# Fuzz targets are listed in every build, so that clang-tidy knows how they are compiled.
add_custom_target(fuzzers)
file(GLOB fuzz_sources CONFIGURE_DEPENDS tests/fuzz/*_fuzz.c)
foreach(source ${fuzz_sources})
  cmake_path(GET source STEM fuzzer)
  add_executable(${fuzzer} EXCLUDE_FROM_ALL ${source})
  set_target_properties(${fuzzer} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_compile_options(${fuzzer} PRIVATE ${warnings})
  target_link_libraries(${fuzzer} PRIVATE talon_internal -fsanitize=fuzzer m)
  add_dependencies(fuzzers ${fuzzer})
endforeach()
include(tests/fuzz/build.cmake OPTIONAL)
