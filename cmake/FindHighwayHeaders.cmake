# Highway::headers is Highway without libhwy: each compilation has one instruction set, and the engine dispatches.
find_path(HighwayHeaders_INCLUDE_DIR hwy/highway.h)

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(HighwayHeaders REQUIRED_VARS HighwayHeaders_INCLUDE_DIR)

if(HighwayHeaders_FOUND AND NOT TARGET Highway::headers)
  add_library(Highway::headers INTERFACE IMPORTED)
  target_include_directories(Highway::headers INTERFACE "${HighwayHeaders_INCLUDE_DIR}")
  # Highway turns AVX2 off on 32-bit x86 unless it is told that it works.
  target_compile_definitions(Highway::headers INTERFACE HWY_HEADER_ONLY HWY_COMPILE_ONLY_STATIC HWY_BROKEN_32BIT=0)
  # A namespace of our own, so that the static library's inline functions are never merged with those of a host's copy.
  target_compile_definitions(Highway::headers INTERFACE hwy=oarlock_hwy)
endif()
