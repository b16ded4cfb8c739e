add_custom_command(OUTPUT ${fixture_dir}/sample.trace
  COMMAND ${PROJECT_SOURCE_DIR}/scripts/python ${PROJECT_SOURCE_DIR}/tests/tracefile.py ${fixture_dir}/sample.trace
  DEPENDS ${PROJECT_SOURCE_DIR}/tests/tracefile.py VERBATIM)
add_custom_target(sample_trace DEPENDS ${fixture_dir}/sample.trace)
add_dependencies(report_reader_test sample_trace)
target_link_options(report_reader_test PRIVATE "LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc")
