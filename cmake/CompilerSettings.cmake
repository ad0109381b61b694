# Settings for every target of the project.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
set(THREADS_PREFER_PTHREAD_FLAG ON)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release)
endif()

if(MSVC)
  set(options /W3 /utf-8 /permissive- /bigobj /Gy)
  set(warnings_as_errors /WX)
else()
  # The kernels are vectorised by hand, so -O3 would only add size.
  string(REPLACE "-O3" "-O2" CMAKE_C_FLAGS_RELEASE "${CMAKE_C_FLAGS_RELEASE}")
  string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
  # Designated initialisers leave fields out on purpose.
  set(options -Wall -Wextra -Wpedantic -Wshadow -Wvla -Wno-missing-field-initializers -Wno-psabi
    -ffunction-sections -fdata-sections)
  set(warnings_as_errors -Werror)
endif()
if(OARLOCK_WARNINGS_AS_ERRORS)
  list(APPEND options ${warnings_as_errors})
endif()
if(OARLOCK_SANITIZE STREQUAL "threads")
  list(APPEND options -O1 -g1 -fsanitize=thread)
  add_link_options(-fsanitize=thread)
elseif(OARLOCK_SANITIZE)
  list(APPEND options -O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()
if(OARLOCK_FUZZ)
  # The fuzzer carries on after a report. It mutates whole fields, so tracing comparisons would only slow it down.
  list(APPEND options -fsanitize-recover=all -fno-sanitize=vptr,function -D_GLIBCXX_ASSERTIONS
    -fsanitize-coverage=inline-8bit-counters,pc-table)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:${options}>")

# Links the C++ runtime into `target`, so that it loads whichever version its host has.
function(oarlock_link_cxx_runtime_statically target)
  if(MINGW)
    target_link_options(${target} PRIVATE -static)
  elseif(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND NOT OARLOCK_SANITIZE AND NOT OARLOCK_ZIG) # zig always does
    target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc LINKER:--exclude-libs,ALL)
  endif()
endfunction()
