# How everything is compiled and linked. The files in targets/ may set:
#
#   TALON_TARGET         the target's name
#   TALON_SANITIZERS     a value for -fsanitize
#   TALON_C_OPTIONS      what the C compiler needs in order to link a program for the target
#   TALON_TEST_LAUNCHER  a command that runs the C tests
if(NOT TALON_TARGET)
  set(TALON_TARGET native)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_C_FLAGS_RELWITHDEBINFO "-O2 -g")
add_compile_definitions(_GNU_SOURCE)

set(warnings -Wall -Wextra $<$<BOOL:${TALON_WERROR}>:-Werror>)
set(strict ${warnings} -Wconversion -Wmissing-prototypes -Wstrict-prototypes)

if(APPLE)
  set(origin @loader_path)
else()
  set(origin $ORIGIN)
endif()

# Objects do not depend on where the checkout is, so ccache can share them between checkouts.
add_compile_options(-fdebug-prefix-map=${PROJECT_BINARY_DIR}=./build -fdebug-prefix-map=${PROJECT_SOURCE_DIR}=.)
find_program(TALON_CCACHE ccache)
if(TALON_CCACHE)
  set(CMAKE_C_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1 ${TALON_CCACHE})
endif()

if(TALON_SANITIZERS)
  set(CMAKE_C_FLAGS_RELWITHDEBINFO "-O1 -gline-tables-only -fno-omit-frame-pointer")
  # The check of function types reads the bytes before a callee, which a thunk at the start of its page does not have.
  add_compile_options(
    "$<$<COMPILE_LANGUAGE:C>:-fsanitize=${TALON_SANITIZERS};-fno-sanitize=function;-fno-sanitize-recover=all>")
  list(APPEND TALON_C_OPTIONS -fsanitize=${TALON_SANITIZERS} -fno-sanitize=function)
  execute_process(COMMAND ${CMAKE_C_COMPILER} -print-resource-dir
    OUTPUT_VARIABLE resources OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
endif()
if(TALON_TARGET STREQUAL asan)
  # With the sanitizer's runtime as a shared library, libtalon can be loaded into programs that were built without it.
  list(APPEND TALON_C_OPTIONS -shared-libsan -Wl,-rpath,${resources}/lib/linux -Wno-unused-command-line-argument)
elseif(TALON_TARGET STREQUAL tsan)
  # The Swift toolchain's ThreadSanitizer calls libdispatch.
  cmake_path(SET swift_libraries NORMALIZE ${resources}/../../swift/linux)
  link_libraries(${swift_libraries}/libdispatch.so ${swift_libraries}/libBlocksRuntime.so)
  # Its record of code and constants is read-only, so it crashes on a store to them.
  set_source_files_properties(lib/patch/writes.c PROPERTIES COMPILE_OPTIONS -fno-sanitize=thread)
endif()
add_link_options(${TALON_C_OPTIONS})
