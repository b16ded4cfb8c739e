talon_swift_fixture(Plugin SOURCES Plugin.swift LINK_TO trace_session_test)
target_link_options(trace_session_test PRIVATE -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc)
