# The oneDNN module is a project of its own, since it shares only table.h with the library. `./dev onednn` builds it.
cmake_minimum_required(VERSION 3.25)
project(oarlock_onednn LANGUAGES CXX)

include(GenerateExportHeader)
# It must have been built with DNNL_CPU_RUNTIME=THREADPOOL.
find_package(dnnl 3.10 CONFIG REQUIRED)

add_library(oarlock_onednn MODULE module.cc)
generate_export_header(oarlock_onednn)
target_compile_features(oarlock_onednn PRIVATE cxx_std_20)
target_include_directories(oarlock_onednn PRIVATE ../../../.. "${PROJECT_BINARY_DIR}")
target_link_libraries(oarlock_onednn PRIVATE DNNL::dnnl)
set_target_properties(oarlock_onednn PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON INSTALL_RPATH "$ORIGIN")
if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  target_compile_options(oarlock_onednn PRIVATE -Wall -Wextra)
  file(WRITE "${PROJECT_BINARY_DIR}/exports.map" "{ global: oarlock_onednn_table; local: *; };")
  target_link_options(oarlock_onednn PRIVATE "LINKER:--version-script=${PROJECT_BINARY_DIR}/exports.map")
endif()
install(TARGETS oarlock_onednn LIBRARY DESTINATION lib)
