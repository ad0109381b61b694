# A C project that finds the installed package.
cmake_minimum_required(VERSION 3.25)
project(Consumer LANGUAGES C)

find_package(Oarlock 0.1 REQUIRED)
foreach(kind shared static)
  add_executable(${kind} ../client.c)
  set_target_properties(${kind} PROPERTIES SUFFIX .exe)
  target_include_directories(${kind} PRIVATE "${PROJECT_BINARY_DIR}")
  target_link_libraries(${kind} PRIVATE Oarlock::${kind})
endforeach()
if(MINGW)
  target_link_options(static PRIVATE -static)
endif()
