# A check, not a product: a second compiler and standard library must accept every source for Win32.
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR i686)
set(CMAKE_RC_COMPILER i686-w64-mingw32-windres)
set(zig_target x86-windows-gnu)
set(gnu i686-w64-mingw32)
set(flags "")
include("${CMAKE_CURRENT_LIST_DIR}/common/zig.cmake")
