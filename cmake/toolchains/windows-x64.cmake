set(CMAKE_SYSTEM_PROCESSOR x86_64)
set(flags "")
include("${CMAKE_CURRENT_LIST_DIR}/common/mingw.cmake")
