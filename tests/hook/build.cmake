set(tests hook_threads_test hook_failure_test)
talon_swift_fixture(Busy SOURCES fixtures/Busy.swift FLAGS -O LINK_TO ${tests})
target_link_options(hook_failure_test PRIVATE
  "LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=mprotect")
