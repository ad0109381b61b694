set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR armv7l)
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-arm -L /usr/arm-linux-gnueabihf)
set(zig_target arm-linux-gnueabihf.2.28)
set(gnu arm-linux-gnueabihf)
# Without VFPv4, Highway silently falls back to scalar code.
set(flags "-mcpu=generic+v7a+neon+vfp4 -mfpu=neon-vfpv4 -D_FILE_OFFSET_BITS=64")
# Thumb-2, as Debian's own compiler writes, is much smaller. zig ignores -mthumb.
string(APPEND flags " -Xclang -target-feature -Xclang +thumb-mode")
include("${CMAKE_CURRENT_LIST_DIR}/common/zig.cmake")
