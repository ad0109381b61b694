# The CUDA module. The runtime is linked in, so loading it needs nothing but the driver.

# The driver runs the newest of these that the card can. Later cards than Hopper compile the PTX.
set(OARLOCK_CUDA_ARCHITECTURES "75-real;80-real;90a-real;90-virtual" CACHE STRING "What the CUDA module is compiled for")
set(CMAKE_CUDA_ARCHITECTURES ${OARLOCK_CUDA_ARCHITECTURES})
set(CMAKE_CUDA_HOST_COMPILER "${CMAKE_CXX_COMPILER}")
set(CMAKE_CUDA_COMPILER_LAUNCHER ${CMAKE_CXX_COMPILER_LAUNCHER})
enable_language(CUDA)
find_package(CUDAToolkit 13 REQUIRED)
set(CMAKE_CUDA_STANDARD 20)
# It is linked by its path below. By name it is not found when the host compiler has a space in its path.
set(CMAKE_CUDA_RUNTIME_LIBRARY None)
set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
set(CMAKE_CUDA_FLAGS_RELEASE "-O2 -DNDEBUG")

file(GLOB sources CONFIGURE_DEPENDS *.cc kernels/*.cu)
list(FILTER sources EXCLUDE REGEX "entry\\.cc$")
add_library(oarlock_cuda_kernels OBJECT ${sources})
target_link_libraries(oarlock_cuda_kernels PUBLIC oarlock_internal CUDA::cudart_static)
target_compile_options(oarlock_cuda_kernels PUBLIC "$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;--compress-mode=size>")

file(GLOB library_sources CONFIGURE_DEPENDS libraries/*.cc)
add_library(oarlock_cuda MODULE entry.cc ${library_sources})
target_link_libraries(oarlock_cuda PRIVATE oarlock_cuda_kernels ${CMAKE_DL_LIBS})
oarlock_link_cxx_runtime_statically(oarlock_cuda)
if(NOT WIN32)
  file(CONFIGURE OUTPUT exports.map CONTENT "{ global: oarlock_cuda_module; local: *; };\n")
  target_link_options(oarlock_cuda PRIVATE
    "LINKER:--version-script,${CMAKE_CURRENT_BINARY_DIR}/exports.map" LINKER:--gc-sections LINKER:--no-undefined)
endif()
install(TARGETS oarlock_cuda LIBRARY DESTINATION "$<IF:$<BOOL:${WIN32}>,bin,lib>" COMPONENT cuda)

add_executable(cuda_tilings EXCLUDE_FROM_ALL "${PROJECT_SOURCE_DIR}/bench/cuda/tilings.cu")
target_link_libraries(cuda_tilings PRIVATE oarlock_cuda_kernels)
oarlock_link_cxx_runtime_statically(cuda_tilings)
