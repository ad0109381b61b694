# Each folder of tests/ that holds .cc files becomes the Catch2 program test_FOLDER, which runs in the repository root.

find_package(Catch2 3 REQUIRED)
add_custom_target(tests)

# Tests spend longer compiling than running.
set(unoptimised "$<IF:$<BOOL:${MSVC}>,/Od,-O0>")

file(GLOB support_sources CONFIGURE_DEPENDS tests/support/*.cc)
add_library(oarlock_test_support STATIC EXCLUDE_FROM_ALL ${support_sources} "${empty}")
target_link_libraries(oarlock_test_support PUBLIC oarlock_core oarlock_headers Catch2::Catch2)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86|i.86|AMD64)")
  set(instruction_sets baseline avx2 avx512 avx512bf16)
  if(OARLOCK_SANITIZE STREQUAL "threads")
    set(instruction_sets avx2) # Work is divided among threads above the kernels, and TSan is slow.
  endif()
else()
  set(instruction_sets baseline)
endif()

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" tests/*.cc)
list(FILTER test_sources EXCLUDE REGEX "^tests/fuzz/libfuzzer/")
list(TRANSFORM test_sources REPLACE "^tests/([^/]+)/.*" "\\1" OUTPUT_VARIABLE test_folders)
list(REMOVE_DUPLICATES test_folders)
# The audits compile their own programs.
list(REMOVE_ITEM test_folders support audit)

foreach(folder IN LISTS test_folders)
  set(sources ${test_sources})
  list(FILTER sources INCLUDE REGEX "^tests/${folder}/")
  add_executable(test_${folder} EXCLUDE_FROM_ALL ${sources})
  target_compile_options(test_${folder} PRIVATE ${unoptimised})
  target_link_libraries(test_${folder} PRIVATE oarlock_test_support Catch2::Catch2WithMain)
  if(MINGW)
    oarlock_link_cxx_runtime_statically(test_${folder})
  endif()
  add_dependencies(tests test_${folder})
  if(folder STREQUAL "cuda")
    # The module's choice of tiles and its use of NVIDIA's libraries are plain C++, so testing them needs no toolkit.
    file(GLOB sources CONFIGURE_DEPENDS core/backends/cuda/module/libraries/*.cc)
    target_sources(test_cuda PRIVATE core/backends/cuda/module/tiling.cc core/backends/cuda/module/cost.cc ${sources})
    if(LINUX AND NOT CMAKE_CROSSCOMPILING)
      add_library(fake_cuda MODULE EXCLUDE_FROM_ALL tests/cuda/fake_module_entry.c)
      set_target_properties(fake_cuda PROPERTIES
        OUTPUT_NAME oarlock_cuda LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/fake-cuda" C_VISIBILITY_PRESET default)
      add_dependencies(test_cuda fake_cuda)
      set_property(SOURCE tests/cuda/fake_module.cc
        PROPERTY COMPILE_DEFINITIONS OARLOCK_FAKE_MODULE_FOLDER="${PROJECT_BINARY_DIR}/fake-cuda")
    endif()
  endif()
  if(folder MATCHES "^(capi|fuzz)$")
    target_link_libraries(test_${folder} PRIVATE paddle_capi_shared)
  elseif(TARGET Companion::${folder})
    target_link_libraries(test_${folder} PRIVATE Companion::${folder} paddle_capi_shared)
  endif()

  if(folder MATCHES "^(backends|image)$")
    foreach(isa IN LISTS instruction_sets)
      add_test(NAME ${folder}_${isa} COMMAND test_${folder} WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
      set_tests_properties(${folder}_${isa} PROPERTIES ENVIRONMENT OARLOCK_MAX_ISA=${isa})
    endforeach()
  else()
    add_test(NAME ${folder} COMMAND test_${folder} WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
  endif()
endforeach()

# Catch2 takes it for a failure if all of a program's tests are skipped.
set_tests_properties(fuzz PROPERTIES SKIP_REGULAR_EXPRESSION "test cases: 1 \\| 1 skipped")

add_test(NAME backends_small_cache COMMAND test_backends "[random]" WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
set_tests_properties(backends_small_cache PROPERTIES ENVIRONMENT OARLOCK_L2_KILOBYTES=48)

if(OARLOCK_FUZZ)
  file(GLOB sources CONFIGURE_DEPENDS tests/fuzz/*.cc tests/fuzz/libfuzzer/*.cc)
  list(FILTER sources EXCLUDE REGEX "/test_[^/]*$")
  add_executable(fuzz EXCLUDE_FROM_ALL ${sources})
  target_link_libraries(fuzz PRIVATE oarlock_capi oarlock_core oarlock_headers)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer LINKER:--gc-sections)
  # The fuzzer's own work is neither checked nor counted as coverage.
  list(FILTER sources INCLUDE REGEX "/(wire|mutator|main)\\.cc$")
  set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS
    "-O2;-fno-sanitize=all;-fno-sanitize-coverage=inline-8bit-counters,pc-table")
endif()
