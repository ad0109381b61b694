# Protoc::protoc is the build machine's protoc. It must be 3.21, as the runtime in cmake/protobuf is.
find_program(Protoc_EXECUTABLE protoc)
if(Protoc_EXECUTABLE)
  execute_process(COMMAND "${Protoc_EXECUTABLE}" --version OUTPUT_VARIABLE Protoc_VERSION)
  string(REGEX MATCH "[0-9.]+" Protoc_VERSION "${Protoc_VERSION}")
endif()

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(Protoc REQUIRED_VARS Protoc_EXECUTABLE VERSION_VAR Protoc_VERSION HANDLE_VERSION_RANGE)

if(Protoc_FOUND AND NOT TARGET Protoc::protoc)
  add_executable(Protoc::protoc IMPORTED)
  set_target_properties(Protoc::protoc PROPERTIES IMPORTED_LOCATION "${Protoc_EXECUTABLE}")
endif()
