# The C tests read the symbols that swiftc gives this file.
set(shop ${fixture_dir}/Shop)
add_custom_command(OUTPUT ${shop}.symbols
  COMMAND ${TALON_SWIFTC} -O -wmo -module-name Shop -parse-as-library -c -o ${shop}.o ${CMAKE_CURRENT_LIST_DIR}/Shop.swift
  COMMAND ${CMAKE_NM} ${shop}.o > ${shop}.symbols
  DEPENDS ${CMAKE_CURRENT_LIST_DIR}/Shop.swift VERBATIM)
add_custom_target(shop_symbols DEPENDS ${shop}.symbols)
add_dependencies(mangle_name_test shop_symbols)
add_dependencies(mangle_signature_test shop_symbols)
target_link_options(mangle_name_test PRIVATE "LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc")
