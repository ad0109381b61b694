# The engine is a set of object libraries, compiled once for the shared library, the static one and the tests.

# The public C headers.
add_library(oarlock_headers INTERFACE)
target_include_directories(oarlock_headers INTERFACE "${PROJECT_SOURCE_DIR}/capi/include")

# What code that includes the engine's own headers needs.
add_library(oarlock_internal INTERFACE)
target_include_directories(oarlock_internal INTERFACE "${PROJECT_SOURCE_DIR}")
target_include_directories(oarlock_internal SYSTEM INTERFACE "${PROJECT_BINARY_DIR}/generated")
target_link_libraries(oarlock_internal INTERFACE Threads::Threads)
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/generated")
if(WIN32)
  target_compile_definitions(oarlock_internal INTERFACE NOMINMAX WIN32_LEAN_AND_MEAN _CRT_SECURE_NO_WARNINGS)
endif()

# Every header that protoc writes.
add_custom_target(oarlock_schemas)

# Makes the object library `target` a part of the engine.
function(oarlock_add_to_engine target)
  target_link_libraries(${target} PRIVATE oarlock_internal)
  set_property(GLOBAL APPEND PROPERTY OARLOCK_ENGINE_PARTS ${target})
endfunction()

# Makes a part of the engine from the .cc and .proto files in `folder`.
#   RECURSE  takes subfolders too.
#   SMALL    optimises for size,
#   BUT      not in these files.
#   TEXT     gives each NAME.proto a header NAME.text.h for parse_text_protobuf(), and links what that needs.
#   DEFINES  are options that the sources see as macros, 0 or 1.
#   LINKS    are the libraries that the sources include.
function(oarlock_add_part target folder)
  cmake_parse_arguments(PARSE_ARGV 2 part "RECURSE;SMALL;TEXT" "" "BUT;DEFINES;LINKS")
  set(glob GLOB)
  if(part_RECURSE)
    set(glob GLOB_RECURSE)
  endif()
  file(${glob} sources CONFIGURE_DEPENDS "${folder}/*.cc")
  file(${glob} schemas CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" "${folder}/*.proto")

  add_library(${target} OBJECT ${sources})
  target_link_libraries(${target} PRIVATE ${part_LINKS})
  foreach(option IN LISTS part_DEFINES)
    target_compile_definitions(${target} PRIVATE "${option}=$<BOOL:${${option}}>")
  endforeach()
  foreach(schema IN LISTS schemas)
    _oarlock_add_schema(${target} "${schema}")
    if(part_TEXT)
      _oarlock_add_text_schema("${schema}")
    endif()
  endforeach()
  if(part_SMALL AND NOT MSVC AND NOT OARLOCK_SANITIZE)
    target_compile_options(${target} PRIVATE -Os)
    set_property(SOURCE ${part_BUT} PROPERTY COMPILE_OPTIONS -O2)
  endif()
  if(part_TEXT AND NOT TARGET oarlock_import_text)
    oarlock_add_part(oarlock_import_text core/import/text SMALL LINKS OarlockProtobuf::text)
  endif()
  add_dependencies(${target} oarlock_schemas)
  oarlock_add_to_engine(${target})
endfunction()

function(_oarlock_add_schema target schema)
  string(REGEX REPLACE "\\.proto$" ".pb" stem "${PROJECT_BINARY_DIR}/generated/${schema}")
  add_custom_command(OUTPUT "${stem}.cc" "${stem}.h"
    COMMAND Protoc::protoc "--cpp_out=lite:${PROJECT_BINARY_DIR}/generated" "${schema}"
    DEPENDS "${PROJECT_SOURCE_DIR}/${schema}"
    WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
    VERBATIM)
  target_sources(oarlock_schemas PRIVATE "${stem}.h")
  target_sources(${target} PRIVATE "${stem}.cc")
  set_source_files_properties("${stem}.cc" PROPERTIES COMPILE_OPTIONS "-w;$<$<NOT:$<BOOL:${MSVC}>>:-Os>")
  target_link_libraries(${target} PRIVATE OarlockProtobuf::lite)
endfunction()

function(_oarlock_add_text_schema schema)
  string(REGEX REPLACE "\\.proto$" ".text" stem "${PROJECT_BINARY_DIR}/generated/${schema}")
  set(script "${PROJECT_SOURCE_DIR}/cmake/embed_schema.cmake")
  add_custom_command(OUTPUT "${stem}.h"
    COMMAND Protoc::protoc --include_imports "--descriptor_set_out=${stem}.bin" "${schema}"
    COMMAND "${CMAKE_COMMAND}" "-DSTEM=${stem}" -P "${script}"
    DEPENDS "${PROJECT_SOURCE_DIR}/${schema}" "${script}"
    WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
    VERBATIM)
  target_sources(oarlock_schemas PRIVATE "${stem}.h")
endfunction()
