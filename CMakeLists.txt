cmake_minimum_required(VERSION 3.25)
file(STRINGS lib/include/talon/base.h version REGEX "define TALON_VERSION ")
string(REGEX MATCH "[0-9.]+" version "${version}")
set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "")
project(talon VERSION ${version} DESCRIPTION "Changes, watches and explains compiled Swift code" LANGUAGES C ASM)

option(TALON_TESTS "Configure the tests" OFF)
# Another compiler's new warnings should not stop a user's build.
set(is_tested_compiler OFF)
if("${CMAKE_C_COMPILER_ID} ${CMAKE_C_COMPILER_VERSION}" MATCHES "^(GNU 12|Clang 17|Clang 21)\\.")
  set(is_tested_compiler ON)
endif()
option(TALON_WERROR "Treat warnings as errors" ${is_tested_compiler})

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_program(TALON_SWIFTC swiftc REQUIRED)

include(cmake/Options.cmake)

# The library.
file(GLOB_RECURSE lib_sources CONFIGURE_DEPENDS lib/*.c lib/*.S)
add_library(talon_objects OBJECT ${lib_sources})
target_include_directories(talon_objects PUBLIC lib/include lib)
target_compile_options(talon_objects PRIVATE ${strict})

add_library(talon SHARED $<TARGET_OBJECTS:talon_objects>)
set_target_properties(talon PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
target_include_directories(talon INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/lib/include> $<INSTALL_INTERFACE:include>)
target_link_libraries(talon PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
if(NOT APPLE)
  # Hooks run the library's code, so dlclose() must never unload it.
  target_link_options(talon PRIVATE LINKER:--no-undefined,-z,nodelete
    LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)
endif()

# Internal names stay linkable in this archive, for the tests. It is not installed.
add_library(talon_internal STATIC $<TARGET_OBJECTS:talon_objects>)
target_include_directories(talon_internal INTERFACE lib/include lib)
target_link_libraries(talon_internal PUBLIC Threads::Threads ${CMAKE_DL_LIBS})

# The agent. The command finds it by this path from its own folder, in the build and once installed.
file(GLOB agent_sources CONFIGURE_DEPENDS agent/*.c)
add_library(talon_agent SHARED ${agent_sources})
set_target_properties(talon_agent PROPERTIES OUTPUT_NAME talon-agent INSTALL_RPATH ${origin}/..
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/talon)
target_include_directories(talon_agent PRIVATE agent)
target_compile_options(talon_agent PRIVATE ${strict})
target_link_libraries(talon_agent PRIVATE talon Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(talon_agent PRIVATE $<$<NOT:$<BOOL:${APPLE}>>:LINKER:--no-undefined>)

# The command.
pkg_check_modules(cli_libraries REQUIRED IMPORTED_TARGET json-c zlib)
file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS cli/*.c)
file(GLOB commands CONFIGURE_DEPENDS cli/cmd_*.c)
list(TRANSFORM commands REPLACE "^.*/cmd_(.*)\\.c$" "CLI_COMMAND(\\1)")
list(JOIN commands " " commands)
add_executable(talon_cli ${cli_sources})
set_target_properties(talon_cli PROPERTIES OUTPUT_NAME talon)
set_source_files_properties(cli/main.c PROPERTIES COMPILE_OPTIONS "-DCLI_COMMANDS=${commands}")
target_include_directories(talon_cli PRIVATE cli lib/include .)
target_compile_definitions(talon_cli PRIVATE CLI_AGENT="../lib/talon/$<TARGET_FILE_NAME:talon_agent>")
target_compile_options(talon_cli PRIVATE ${strict})
target_link_libraries(talon_cli PRIVATE $<LINK_ONLY:talon_internal> PkgConfig::cli_libraries)
# A part of the command that needs more than its sources says so in cli/PART/build.cmake.
file(GLOB cli_parts CONFIGURE_DEPENDS cli/*/build.cmake)
foreach(part ${cli_parts})
  include(${part})
endforeach()

add_custom_target(core DEPENDS talon talon_agent talon_cli)

# The Swift module. Its library is not called libTalon, which a case-blind file system takes for libtalon.
file(GLOB swift_sources CONFIGURE_DEPENDS swift/*.swift)
file(GLOB public_headers CONFIGURE_DEPENDS lib/include/talon/*.h)
set(swift_library ${PROJECT_BINARY_DIR}/lib/libTalonSwift${CMAKE_SHARED_LIBRARY_SUFFIX})
if(APPLE)
  set(swift_library_name -Xlinker -install_name -Xlinker @rpath/libTalonSwift.dylib)
else()
  set(swift_library_name -Xlinker -soname -Xlinker libTalonSwift.so)
endif()
add_custom_command(OUTPUT ${swift_library}
  COMMAND ${TALON_SWIFTC} -O -wmo -swift-version 6 $<$<BOOL:${TALON_WERROR}>:-warnings-as-errors>
          -module-name Talon -emit-library -o ${swift_library} ${swift_library_name} -module-link-name TalonSwift
          -emit-module -emit-module-path ${PROJECT_BINARY_DIR}/lib/Talon.swiftmodule
          -Xfrontend -no-serialize-debugging-options
          -I ${PROJECT_SOURCE_DIR}/lib/include -L ${PROJECT_BINARY_DIR}/lib -ltalon
          -Xlinker -rpath -Xlinker ${origin} ${swift_sources}
  DEPENDS ${swift_sources} ${public_headers} COMMENT "Building the Swift module" COMMAND_EXPAND_LISTS VERBATIM)
add_custom_target(talon_swift ALL DEPENDS ${swift_library})
add_dependencies(talon_swift talon)

include(cmake/Install.cmake)
# What tests/harness.py needs to know about this build.
file(GENERATE OUTPUT target.txt CONTENT "name=${TALON_TARGET}
cpu=${CMAKE_SYSTEM_PROCESSOR}
swiftc=${TALON_SWIFTC}
cc=${CMAKE_C_COMPILER};${TALON_C_OPTIONS}
emulator=${CMAKE_CROSSCOMPILING_EMULATOR}
sysroot=${CMAKE_SYSROOT}
")
include(cmake/Testing.cmake)
