# The NDK (r27 or later) that the environment variable ANDROID_NDK_ROOT names.
set(ANDROID_PLATFORM android-24)
set(ANDROID_STL c++_static)
set(ANDROID_SUPPORT_FLEXIBLE_PAGE_SIZES ON) # 16 KB pages
include("$ENV{ANDROID_NDK_ROOT}/build/cmake/android.toolchain.cmake")
