# As arm64, with the C compiler that a Debian 12 machine of that kind has.
include(${CMAKE_CURRENT_LIST_DIR}/arm64.cmake)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(TALON_C_OPTIONS --sysroot=${tree} -B${tree}/usr/lib/aarch64-linux-gnu)
