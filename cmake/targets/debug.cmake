# The native build with its C unoptimised, as a SwiftPM debug build has it.
set(TALON_TARGET debug)
set(CMAKE_C_COMPILER clang)
set(CMAKE_BUILD_TYPE Debug CACHE STRING "" FORCE)
