# This folder also builds by itself:  cmake -B build -DCMAKE_PREFIX_PATH=OARLOCK_INSTALL_FOLDER && cmake --build build
cmake_minimum_required(VERSION 3.25)
project(Classify LANGUAGES C)

if(PROJECT_IS_TOP_LEVEL)
  find_package(Oarlock REQUIRED)
  add_library(paddle_capi_shared ALIAS Oarlock::shared)
endif()
find_package(PNG REQUIRED)

file(READ digits.merged bytes HEX)
string(REGEX REPLACE "(..)" "0x\\1,\n" bytes "${bytes}")
file(CONFIGURE OUTPUT digits.inc CONTENT "${bytes}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS digits.merged)

add_executable(classify classify.c)
target_include_directories(classify PRIVATE "${PROJECT_BINARY_DIR}")
target_link_libraries(classify PRIVATE paddle_capi_shared PNG::PNG)
