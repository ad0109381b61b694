set(CMAKE_MSVC_RUNTIME_LIBRARY MultiThreadedDLL)
include("${CMAKE_CURRENT_LIST_DIR}/common/msvc.cmake")
