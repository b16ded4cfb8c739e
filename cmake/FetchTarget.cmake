# Sets `tree` to the cached files of another test target, which are downloaded on first use.
function(talon_fetch_target name)
  execute_process(COMMAND ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../scripts/fetch-target ${name}
    OUTPUT_VARIABLE tree OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  set(tree ${tree} PARENT_SCOPE)
endfunction()
