# Swift 6.0.3 on this machine's CPU. C is compiled as usual, but every program starts with the loader and C library
# that this Swift runtime needs.
include(${CMAKE_CURRENT_LIST_DIR}/../FetchTarget.cmake)
talon_fetch_target(swift-6.0)

set(TALON_TARGET swift-6.0)
set(TALON_SWIFTC ${tree}/bin/swiftc CACHE FILEPATH "")
set(TALON_C_OPTIONS
  -specs=${tree}/gcc.specs
  -Wl,--disable-new-dtags,-rpath,${tree}/usr/lib/x86_64-linux-gnu
  # The Swift libraries need names that this machine's C library lacks. bfd allows that only in part.
  -fuse-ld=gold -Wl,--allow-shlib-undefined)
