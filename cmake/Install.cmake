# What `make install` and the Debian package hold. Every file finds the others by relative paths, so the prefix can move.

# The static library is one object, in which every name but the public ones is local.
set(static_object ${PROJECT_BINARY_DIR}/talon.o)
set(localize)
if(NOT APPLE)
  set(localize COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=talon_* ${static_object})
endif()
add_custom_command(OUTPUT ${static_object}
  COMMAND ${CMAKE_C_COMPILER} -r -nostdlib -o ${static_object} $<TARGET_OBJECTS:talon_objects> ${localize}
  DEPENDS talon_objects $<TARGET_OBJECTS:talon_objects> COMMAND_EXPAND_LISTS VERBATIM)
add_library(talon_static STATIC ${static_object})
set_target_properties(talon_static PROPERTIES OUTPUT_NAME talon EXPORT_NAME static LINKER_LANGUAGE C)
target_include_directories(talon_static INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/lib/include> $<INSTALL_INTERFACE:include>)
target_link_libraries(talon_static INTERFACE -pthread ${CMAKE_DL_LIBS})
add_library(talon::talon ALIAS talon)
add_library(talon::static ALIAS talon_static)

add_custom_target(installables ALL DEPENDS talon_static)
add_dependencies(installables core talon_swift)

# Installs, as share/PATH, what `talon help` prints with the given options.
function(install_help path)
  set(file ${PROJECT_BINARY_DIR}/share/${path})
  cmake_path(GET path PARENT_PATH folder)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/${folder})
  add_custom_command(OUTPUT ${file} COMMAND talon_cli help ${ARGN} > ${file} DEPENDS talon_cli VERBATIM)
  target_sources(installables PRIVATE ${file})
  install(FILES ${file} DESTINATION share/${folder})
endfunction()
install_help(man/man1/talon.1 --man)
install_help(bash-completion/completions/talon --completion bash)
install_help(zsh/site-functions/_talon --completion zsh)

install(TARGETS talon_cli DESTINATION bin)
install(TARGETS talon_agent DESTINATION lib/talon)
install(TARGETS talon talon_static EXPORT talon DESTINATION lib)
install(DIRECTORY lib/include/talon DESTINATION include)
install(FILES ${swift_library} DESTINATION lib)
install(FILES ${PROJECT_BINARY_DIR}/lib/Talon.swiftmodule ${PROJECT_BINARY_DIR}/lib/Talon.swiftdoc
  cmake/package/module.modulemap DESTINATION lib/talon/swift)
install(FILES LICENSE CHANGELOG.md DESTINATION share/doc/talon)
install(DIRECTORY docs DESTINATION share/doc/talon)

foreach(name talon talon-swift)
  configure_file(cmake/package/${name}.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION lib/pkgconfig)
endforeach()

include(CMakePackageConfigHelpers)
write_basic_package_version_file(talon-config-version.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT talon NAMESPACE talon:: FILE talon-config.cmake DESTINATION lib/cmake/talon)
install(FILES ${PROJECT_BINARY_DIR}/talon-config-version.cmake DESTINATION lib/cmake/talon)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "Talon" CACHE STRING "The maintainer that the Debian package names")
set(CPACK_PACKAGE_DESCRIPTION "Talon replaces, traces and explains the methods of Swift programs, with no rebuild.
This package has the command, the C library and the Swift module.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
include(CPack)
