talon_swift_fixture(Catalog SOURCES Catalog.swift FLAGS -Onone LINK_TO lookup_type_test lookup_function_test)
talon_swift_fixture(Quick SOURCES Catalog.swift FLAGS -O USED_BY lookup_type_test lookup_function_test)
talon_swift_fixture(Lean SOURCES Catalog.swift FLAGS -O -enable-library-evolution -Xlinker -s
  USED_BY lookup_function_test)
target_link_options(lookup_function_test PRIVATE "LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc")
