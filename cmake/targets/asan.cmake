# clang with AddressSanitizer and UndefinedBehaviorSanitizer.
set(TALON_TARGET asan)
set(CMAKE_C_COMPILER clang)
set(TALON_SANITIZERS address,undefined)
