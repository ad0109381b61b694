# The libraries that are made from the engine's parts.

get_property(engine_parts GLOBAL PROPERTY OARLOCK_ENGINE_PARTS)
set(core_parts ${engine_parts})
list(REMOVE_ITEM core_parts oarlock_capi)
file(CONFIGURE OUTPUT empty.cc CONTENT "extern int oarlock_unused;\n")
set(empty "${PROJECT_BINARY_DIR}/empty.cc")

# Everything below the C API, with its C++ interface, for the tests. It is not installed.
add_library(oarlock_core STATIC EXCLUDE_FROM_ALL "${empty}")
target_link_libraries(oarlock_core PRIVATE ${core_parts} PUBLIC oarlock_internal OarlockProtobuf::lite ${CMAKE_DL_LIBS})

add_library(paddle_capi_shared SHARED "${empty}")
target_link_libraries(paddle_capi_shared PRIVATE ${engine_parts} ${CMAKE_DL_LIBS} INTERFACE oarlock_headers)
oarlock_link_cxx_runtime_statically(paddle_capi_shared)
file(CONFIGURE OUTPUT exports.map CONTENT "{ global: paddle_*; local: *; };\n")
target_link_options(paddle_capi_shared PRIVATE
  "LINKER:--version-script=${PROJECT_BINARY_DIR}/exports.map" LINKER:--gc-sections LINKER:--no-undefined)
install(TARGETS paddle_capi_shared LIBRARY DESTINATION lib)
