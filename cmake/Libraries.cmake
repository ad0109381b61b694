# The libraries that are made from the engine's parts.

include(SharedLibrary)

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
oarlock_seal_shared_library(paddle_capi_shared paddle_capi)

include(StaticLibrary)
