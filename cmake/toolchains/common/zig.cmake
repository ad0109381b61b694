# Clang and libc++ as zig ships them. Unlike Debian's cross compilers, zig can link against an older glibc than its
# host's. The including file sets zig_target, flags, and the prefix of Debian's GNU tools for the target.
find_program(OARLOCK_ZIG zig REQUIRED)
set(CMAKE_C_COMPILER "${OARLOCK_ZIG}" cc -target ${zig_target})
set(CMAKE_CXX_COMPILER "${OARLOCK_ZIG}" c++ -target ${zig_target})

# These undo zig's own defaults.
string(APPEND flags " -g0 -fomit-frame-pointer -fno-sanitize=undefined")
set(CMAKE_C_FLAGS_INIT "${flags}")
set(CMAKE_CXX_FLAGS_INIT "${flags}")
set(CMAKE_LINK_DEPENDS_USE_LINKER OFF)

foreach(tool AR RANLIB OBJCOPY STRIP)
  string(TOLOWER ${tool} name)
  find_program(CMAKE_${tool} ${gnu}-${name} REQUIRED)
endforeach()
find_program(CMAKE_LINKER ${gnu}-ld REQUIRED)

if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  # zig's own support library would also replace glibc's tuned memcpy, memset and mathematics with generic ones.
  execute_process(COMMAND ${gnu}-gcc -print-libgcc-file-name
    OUTPUT_VARIABLE libgcc OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  set(CMAKE_C_STANDARD_LIBRARIES_INIT "-rtlib=none ${libgcc}")
  set(CMAKE_CXX_STANDARD_LIBRARIES_INIT "-rtlib=none ${libgcc}")
endif()
