# The native build, with the C tests run under valgrind's memcheck.
set(TALON_TARGET valgrind)
set(TALON_TEST_LAUNCHER valgrind --quiet --error-exitcode=1 --smc-check=all-non-file --fair-sched=yes
  --suppressions=${CMAKE_CURRENT_LIST_DIR}/../../tests/valgrind.supp)
