# clang with libFuzzer's coverage, AddressSanitizer and UndefinedBehaviorSanitizer.
set(TALON_TARGET fuzz)
set(CMAKE_C_COMPILER clang)
set(TALON_SANITIZERS fuzzer-no-link,address,undefined)
