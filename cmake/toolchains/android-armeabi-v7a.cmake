set(ANDROID_ABI armeabi-v7a)
include("${CMAKE_CURRENT_LIST_DIR}/common/android.cmake")
# Without VFPv4, Highway silently falls back to scalar code.
add_compile_options(-mfpu=neon-vfpv4)
