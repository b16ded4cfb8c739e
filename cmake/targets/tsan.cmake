# clang with ThreadSanitizer.
set(TALON_TARGET tsan)
set(CMAKE_C_COMPILER clang)
set(TALON_SANITIZERS thread)
