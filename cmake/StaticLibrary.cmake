# paddle_capi_whole: the engine and Protobuf in one archive. Sets static_dependencies to what its users must also link.

list(TRANSFORM engine_parts REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE objects)

if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND NOT OARLOCK_SANITIZE)
  # One object that holds the C++ runtime too, in which only the C API is global. Nothing can collide with a host's
  # symbols, and the host needs neither a C++ compiler nor a C++ runtime as new as ours.
  set(cxx_runtime ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
  list(FILTER cxx_runtime INCLUDE REGEX "/lib(c\\+\\+|c\\+\\+abi|unwind)\\.a$") # zig's
  if(NOT cxx_runtime)
    execute_process(COMMAND "${CMAKE_CXX_COMPILER}" -print-file-name=libstdc++.a
      OUTPUT_VARIABLE cxx_runtime OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  endif()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${exports}/paddle_capi.def")
  file(STRINGS "${exports}/paddle_capi.def" roots REGEX "^  paddle_")
  list(TRANSFORM roots REPLACE "^  " "--undefined=")
  set(protobuf "$<TARGET_FILE:OarlockProtobuf::text>" "$<TARGET_FILE:OarlockProtobuf::lite>")
  add_custom_command(OUTPUT oarlock.o
    COMMAND "${CMAKE_LINKER}" -r --force-group-allocation --gc-sections --strip-debug -z noexecstack ${roots}
      ${objects} --start-group ${protobuf} ${cxx_runtime} --end-group
      -o prelinked.o
    # GCC's "unique" symbols must become weak before they can become local.
    COMMAND "${CMAKE_OBJCOPY}" --wildcard "--weaken-symbol=_Z*" prelinked.o
    COMMAND "${CMAKE_OBJCOPY}" --wildcard "--keep-global-symbol=paddle_*" prelinked.o oarlock.o
    DEPENDS ${engine_parts} ${objects} ${protobuf}
    COMMAND_EXPAND_LISTS VERBATIM)
  add_library(paddle_capi_whole STATIC "${PROJECT_BINARY_DIR}/oarlock.o")
  set_target_properties(paddle_capi_whole PROPERTIES LINKER_LANGUAGE C)
  set(static_dependencies pthread dl m)
else()
  # Other linkers cannot make symbols local, so here the third-party code relies on its renamed namespaces.
  add_library(paddle_capi_whole STATIC ${objects} "$<TARGET_OBJECTS:OarlockProtobuf::objects>")
  if(TARGET oarlock_import_text)
    target_sources(paddle_capi_whole PRIVATE "$<TARGET_OBJECTS:OarlockProtobuf::text_objects>")
  endif()
  set_target_properties(paddle_capi_whole PROPERTIES LINKER_LANGUAGE CXX)
  if(MINGW)
    set(static_dependencies stdc++ pthread)
  elseif(ANDROID)
    set(static_dependencies c++_static c++abi log dl m)
  elseif(APPLE)
    set(static_dependencies c++)
  endif()
endif()
target_link_libraries(paddle_capi_whole INTERFACE oarlock_headers ${static_dependencies})

# Legacy link lines name paddle_capi_layers, whose layers registered themselves, and then paddle_capi_engine. Here the
# engine is installed as a copy of the whole, so the layers are empty.
add_library(paddle_capi_layers STATIC "${empty}")
