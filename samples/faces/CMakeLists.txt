# This folder also builds by itself:  cmake -B build -DCMAKE_PREFIX_PATH=OARLOCK_INSTALL_FOLDER && cmake --build build
cmake_minimum_required(VERSION 3.25)
project(Faces LANGUAGES C CXX)

if(PROJECT_IS_TOP_LEVEL)
  find_package(Oarlock REQUIRED)
  add_library(paddle_capi_shared ALIAS Oarlock::shared)
endif()
find_package(PNG REQUIRED)

add_executable(faces faces.cc)
set_target_properties(faces PROPERTIES CXX_STANDARD 11)
target_link_libraries(faces PRIVATE paddle_capi_shared PNG::PNG)
