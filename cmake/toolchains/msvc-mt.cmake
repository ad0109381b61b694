set(CMAKE_MSVC_RUNTIME_LIBRARY MultiThreaded)
include("${CMAKE_CURRENT_LIST_DIR}/common/msvc.cmake")
