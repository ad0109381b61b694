# The libraries that are made from the engine's parts.

get_property(engine_parts GLOBAL PROPERTY OARLOCK_ENGINE_PARTS)
set(core_parts ${engine_parts})
list(REMOVE_ITEM core_parts oarlock_capi)
set(exports "${PROJECT_SOURCE_DIR}/exports")
file(CONFIGURE OUTPUT empty.cc CONTENT "extern int oarlock_unused;\n")
set(empty "${PROJECT_BINARY_DIR}/empty.cc")

# Everything below the C API, with its C++ interface, for the tests. It is not installed.
add_library(oarlock_core STATIC EXCLUDE_FROM_ALL)
target_link_libraries(oarlock_core PRIVATE ${core_parts} PUBLIC oarlock_internal OarlockProtobuf::lite ${CMAKE_DL_LIBS})

add_library(paddle_capi_shared SHARED)
target_link_libraries(paddle_capi_shared PRIVATE ${engine_parts} ${CMAKE_DL_LIBS} INTERFACE oarlock_headers)
oarlock_link_cxx_runtime_statically(paddle_capi_shared)
if(WIN32)
  target_sources(paddle_capi_shared PRIVATE "${exports}/paddle_capi.def")
  set_target_properties(paddle_capi_shared PROPERTIES PREFIX "")
elseif(APPLE)
  target_link_options(paddle_capi_shared PRIVATE
    "LINKER:-exported_symbols_list,${exports}/paddle_capi.apple.txt" LINKER:-dead_strip)
  set_target_properties(paddle_capi_shared PROPERTIES LINK_DEPENDS "${exports}/paddle_capi.apple.txt")
else()
  target_link_options(paddle_capi_shared PRIVATE
    "LINKER:--version-script,${exports}/paddle_capi.map" LINKER:--no-undefined LINKER:-z,relro,-z,now)
  set_target_properties(paddle_capi_shared PROPERTIES LINK_DEPENDS "${exports}/paddle_capi.map")
endif()
if(NOT MSVC AND NOT APPLE)
  target_link_options(paddle_capi_shared PRIVATE LINKER:--gc-sections)
endif()

# The import library that MinGW writes is for MinGW alone. This one is for Microsoft's linker.
if(MINGW)
  find_program(OARLOCK_LLVM_DLLTOOL llvm-dlltool REQUIRED)
  set(msvc_import_library "${PROJECT_BINARY_DIR}/lib/paddle_capi_shared.lib")
  add_custom_command(TARGET paddle_capi_shared POST_BUILD
    COMMAND "${OARLOCK_LLVM_DLLTOOL}" -m "$<IF:$<EQUAL:${CMAKE_SIZEOF_VOID_P},8>,i386:x86-64,i386>"
      -d "${exports}/paddle_capi.def" -l "${msvc_import_library}"
    BYPRODUCTS "${msvc_import_library}"
    VERBATIM)
endif()

include(StaticLibrary)
