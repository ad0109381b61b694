# The install tree. Nothing in it names an absolute path, so it may be moved.

include(CMakePackageConfigHelpers)

# The component that `./dev sdk` packs.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME libraries)

install(DIRECTORY capi/include/paddle DESTINATION include)
install(TARGETS paddle_capi_whole paddle_capi_layers ARCHIVE DESTINATION lib)
install(FILES "$<TARGET_FILE:paddle_capi_whole>" DESTINATION lib
  RENAME "${CMAKE_STATIC_LIBRARY_PREFIX}paddle_capi_engine${CMAKE_STATIC_LIBRARY_SUFFIX}")
# Build scripts for the legacy library link these by name. Ours needs none of them, so they are empty.
if(UNIX)
  foreach(name gflags glog protobuf)
    install(FILES "$<TARGET_FILE:paddle_capi_layers>" DESTINATION third_party/${name}/lib RENAME lib${name}.a)
  endforeach()
endif()
install(FILES exports/NativeMethods.g.cs LICENSE DESTINATION share/oarlock)

get_property(package_companions GLOBAL PROPERTY OARLOCK_PACKAGE_COMPANIONS)
list(TRANSFORM static_dependencies PREPEND -l OUTPUT_VARIABLE static_flags)
list(JOIN static_flags " " static_flags)
foreach(file OarlockConfig.cmake oarlock.pc oarlock-static.pc)
  configure_file("cmake/package/${file}.in" "package/${file}" @ONLY)
endforeach()
set(package "${PROJECT_BINARY_DIR}/package")
write_basic_package_version_file("${package}/OarlockConfigVersion.cmake" COMPATIBILITY AnyNewerVersion)
install(FILES "${package}/OarlockConfig.cmake" "${package}/OarlockConfigVersion.cmake" DESTINATION lib/cmake/Oarlock)
install(FILES "${package}/oarlock.pc" "${package}/oarlock-static.pc" DESTINATION lib/pkgconfig)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME Unspecified)
