# Each test program runs its cases against each build of the fixtures in turn: see store.h.
set(object_tests object_construction_test object_field_test object_scope_test object_pool_test)
talon_swift_fixture(Plain SOURCES Store.swift FLAGS -Onone USED_BY ${object_tests})
talon_swift_fixture(Store SOURCES Store.swift FLAGS -O -enable-library-evolution USED_BY ${object_tests})
talon_swift_fixture(Branch SOURCES Branch.swift FLAGS -O -lStore -Xlinker -rpath -Xlinker ${fixture_dir}
  USED_BY ${object_tests})
add_dependencies(fixture_Branch fixture_Store)
target_link_options(object_construction_test PRIVATE "LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc")
