# Each folder of companions/ is a shared library that is a client of the C API, with a C API of its own.

# Makes the library `target` from the .cc files of the current folder, and its public headers from include/.
#   CONTAINS_ENGINE  links the engine in, hidden, so that the library is one file. Otherwise it needs the main library.
#   LINKS            are the other libraries that the sources include.
# The sources are in the object library TARGET_objects, which the tests of tests/FOLDER link.
function(oarlock_add_companion target)
  cmake_parse_arguments(PARSE_ARGV 1 companion "CONTAINS_ENGINE" "" "LINKS")
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME folder)
  set(include "${CMAKE_CURRENT_SOURCE_DIR}/include")

  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
  add_library(${target}_objects OBJECT ${sources})
  target_include_directories(${target}_objects PUBLIC "${include}")
  target_link_libraries(${target}_objects PUBLIC oarlock_headers PRIVATE oarlock_internal ${companion_LINKS})
  add_library(Companion::${folder} ALIAS ${target}_objects)

  add_library(${target} SHARED)
  target_include_directories(${target} INTERFACE "${include}")
  target_link_libraries(${target} PRIVATE ${target}_objects INTERFACE oarlock_headers)
  oarlock_seal_shared_library(${target} ${target})
  if(companion_CONTAINS_ENGINE)
    target_link_libraries(${target} PRIVATE ${engine_parts} ${CMAKE_DL_LIBS})
    set(package_needs "")
    set(pkg_config_needs "")
  else()
    target_link_libraries(${target} PUBLIC paddle_capi_shared)
    set_target_properties(${target} PROPERTIES
      BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>")
    set(package_needs Oarlock::shared)
    set(pkg_config_needs oarlock)
  endif()

  set_property(GLOBAL APPEND_STRING PROPERTY OARLOCK_PACKAGE_COMPANIONS
    "_oarlock_import(${folder} ${target} ${package_needs})\n")
  set(pkg_config "${PROJECT_BINARY_DIR}/package/oarlock-${folder}.pc")
  configure_file("${PROJECT_SOURCE_DIR}/cmake/package/companion.pc.in" "${pkg_config}" @ONLY)
  install(FILES "${pkg_config}" DESTINATION lib/pkgconfig COMPONENT libraries)
  install(DIRECTORY "${include}/" DESTINATION include COMPONENT libraries)
  install(FILES "${PROJECT_SOURCE_DIR}/exports/${target}.g.cs" DESTINATION share/oarlock COMPONENT libraries)
endfunction()

file(GLOB companions CONFIGURE_DEPENDS companions/*/CMakeLists.txt)
foreach(script IN LISTS companions)
  cmake_path(GET script PARENT_PATH folder)
  add_subdirectory("${folder}")
endforeach()
