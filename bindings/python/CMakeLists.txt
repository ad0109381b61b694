# The Python package. In the build folder it is python/oarlock, laid out as in the wheel but made of links.

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 3 REQUIRED)

set(package "${PROJECT_BINARY_DIR}/python/oarlock")

pybind11_add_module(oarlock_python MODULE NO_EXTRAS src/module.cc)
target_include_directories(oarlock_python PRIVATE "${PROJECT_SOURCE_DIR}")
target_link_libraries(oarlock_python PRIVATE paddle_capi_shared)
oarlock_link_cxx_runtime_statically(oarlock_python)
set_target_properties(oarlock_python PROPERTIES
  OUTPUT_NAME _native
  LIBRARY_OUTPUT_DIRECTORY "$<1:${package}>"
  BUILD_WITH_INSTALL_RPATH ON
  INSTALL_RPATH "$ORIGIN/lib")

file(GLOB modules CONFIGURE_DEPENDS oarlock/*.py oarlock/*.pyi oarlock/py.typed)
if(NOT SKBUILD)
  file(MAKE_DIRECTORY "${package}")
  foreach(source IN LISTS modules ITEMS
      "${PROJECT_SOURCE_DIR}/capi/include" "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}" "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
    cmake_path(GET source FILENAME name)
    file(CREATE_LINK "${source}" "${package}/${name}" SYMBOLIC)
  endforeach()
endif()
