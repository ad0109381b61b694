set(CMAKE_SYSTEM_PROCESSOR i686)
# Arithmetic as on the other targets, not x87's. A Win32 caller aligns the stack to only 4 bytes.
set(flags "-msse2 -mfpmath=sse -mstackrealign")
include("${CMAKE_CURRENT_LIST_DIR}/common/mingw.cmake")
