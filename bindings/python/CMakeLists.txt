# The Python package. For a wheel, scikit-build-core builds this folder alone, against an installed library.
cmake_minimum_required(VERSION 3.25)
project(OarlockPython LANGUAGES CXX)

get_filename_component(repository ../.. ABSOLUTE)
if(SKBUILD)
  include("${repository}/cmake/CompilerSettings.cmake")
  file(TO_CMAKE_PATH "$ENV{OARLOCK_ROOT}" installed)
  find_package(Oarlock REQUIRED PATHS "${installed}" NO_DEFAULT_PATH)
  add_library(paddle_capi_shared ALIAS Oarlock::shared)
endif()
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 3 REQUIRED)

pybind11_add_module(oarlock_python MODULE NO_EXTRAS src/module.cc)
target_include_directories(oarlock_python PRIVATE "${repository}")
target_link_libraries(oarlock_python PRIVATE paddle_capi_shared)
set_target_properties(oarlock_python PROPERTIES
  OUTPUT_NAME _native BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN/lib")
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  # Python ends daemon threads through the system's unwinder, which aborts on meeting a private copy of libgcc.
  target_link_options(oarlock_python PRIVATE -static-libstdc++ LINKER:--exclude-libs,ALL LINKER:--gc-sections)
else()
  oarlock_link_cxx_runtime_statically(oarlock_python)
endif()

if(SKBUILD)
  install(TARGETS oarlock_python LIBRARY DESTINATION .)
  install(DIRECTORY "${installed}/include" DESTINATION .)
  install(FILES "$<TARGET_FILE:Oarlock::shared>" "$<TARGET_LINKER_FILE:Oarlock::shared>" DESTINATION lib)
  # The command, and the JPEG decoder that it needs, if the installation has them.
  install(PROGRAMS "${installed}/bin/oarlock${CMAKE_EXECUTABLE_SUFFIX}" DESTINATION bin OPTIONAL)
  install(FILES _oarlock_command.py DESTINATION "${SKBUILD_PLATLIB_DIR}")
  install(FILES "${installed}/bin/turbojpeg.dll" DESTINATION bin OPTIONAL)
  install(DIRECTORY "${installed}/lib/oarlock" DESTINATION lib OPTIONAL)
  install(FILES "${installed}/THIRD_PARTY_NOTICES.txt" DESTINATION . OPTIONAL)
else()
  # In the main build, python/oarlock is laid out as in the wheel but made of links.
  set(package "${CMAKE_BINARY_DIR}/python/oarlock")
  set_target_properties(oarlock_python PROPERTIES LIBRARY_OUTPUT_DIRECTORY "$<1:${package}>")
  file(MAKE_DIRECTORY "${package}")
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/_oarlock_command.py" "${package}/../_oarlock_command.py" SYMBOLIC)
  file(GLOB modules CONFIGURE_DEPENDS oarlock/*.py oarlock/*.pyi oarlock/py.typed)
  foreach(source IN LISTS modules ITEMS
      "${repository}/capi/include" "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}" "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
    cmake_path(GET source FILENAME name)
    file(CREATE_LINK "${source}" "${package}/${name}" SYMBOLIC)
  endforeach()
endif()
