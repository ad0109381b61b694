# This folder also builds by itself:  cmake -B build -DCMAKE_PREFIX_PATH=OARLOCK_INSTALL_FOLDER && cmake --build build
cmake_minimum_required(VERSION 3.25)
project(ReadText LANGUAGES C)

if(PROJECT_IS_TOP_LEVEL)
  find_package(Oarlock REQUIRED)
  add_library(paddle_ocr ALIAS Oarlock::ocr)
endif()

add_executable(read_text read_text.c)
target_link_libraries(read_text PRIVATE paddle_ocr)
if(MINGW)
  target_link_options(read_text PRIVATE -municode)
endif()
