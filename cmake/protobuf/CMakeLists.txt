# Oarlock's private copy of the Protobuf 3.21.12 runtime: static, position-independent, hidden, and in a namespace of
# its own, so that it never meets a host's copy. Installs the CMake package OarlockProtobuf, with the libraries `lite`
# and `text`, which adds the part of the full runtime that TextFormat needs.
cmake_minimum_required(VERSION 3.25)
project(OarlockProtobuf LANGUAGES CXX)

set(PROTOBUF_SOURCE_DIR "" CACHE PATH "The folder that holds Protobuf's google/ tree")
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE MinSizeRel)
endif()

# The objects are installed too, because no portable command merges one static library into another.
function(add_runtime library objects)
  list(TRANSFORM ARGN REPLACE ".+" "${PROTOBUF_SOURCE_DIR}/google/protobuf/\\0.cc" OUTPUT_VARIABLE sources)
  add_library(${objects} OBJECT ${sources})
  add_library(${library} STATIC)
  target_link_libraries(${library} PUBLIC ${objects})
  set_target_properties(${library} PROPERTIES OUTPUT_NAME oarlock_protobuf_${library})
  set_target_properties(${objects} PROPERTIES
    CXX_STANDARD 20
    CXX_VISIBILITY_PRESET hidden
    POSITION_INDEPENDENT_CODE ON
    VISIBILITY_INLINES_HIDDEN ON)
  target_include_directories(${objects} PUBLIC "$<BUILD_INTERFACE:${PROTOBUF_SOURCE_DIR}>" "$<INSTALL_INTERFACE:include>")
  target_compile_definitions(${objects} PUBLIC google=oarlock_google)
  if(MSVC)
    target_compile_options(${objects} PRIVATE /w /Gy /utf-8)
  else()
    target_compile_options(${objects} PRIVATE -w -ffunction-sections -fdata-sections)
  endif()
  install(TARGETS ${library} ${objects} EXPORT package ARCHIVE DESTINATION lib OBJECTS DESTINATION lib)
endfunction()

add_runtime(lite objects
  any_lite arena arenastring arenaz_sampler extension_set generated_enum_util generated_message_tctable_lite
  generated_message_util implicit_weak_message inlined_string_field map message_lite parse_context repeated_field
  repeated_ptr_field wire_format_lite
  io/coded_stream io/io_win32 io/strtod io/zero_copy_stream io/zero_copy_stream_impl io/zero_copy_stream_impl_lite
  stubs/common stubs/int128 stubs/status stubs/stringpiece stubs/stringprintf stubs/structurally_valid stubs/strutil)

add_runtime(text text_objects
  any descriptor_database dynamic_message extension_set_heavy generated_message_reflection map_field message
  reflection_ops text_format unknown_field_set wire_format io/tokenizer stubs/substitute)
target_link_libraries(text PUBLIC lite)
# These globals lie outside the namespace.
foreach(prefix TableStruct descriptor_table)
  set(name ${prefix}_google_2fprotobuf_2fdescriptor_2eproto)
  target_compile_definitions(text_objects PUBLIC ${name}=oarlock_${name})
endforeach()
set(name descriptor_table_google_2fprotobuf_2fdescriptor_2eproto_getter)
target_compile_definitions(text_objects PRIVATE ${name}=oarlock_${name})
# descriptor.proto registers itself when it is first needed, so the copy leaves out its registration at load time.
file(READ "${PROTOBUF_SOURCE_DIR}/google/protobuf/descriptor.pb.cc" code)
string(REGEX REPLACE "[^\n]*AddDescriptorsRunner[^\n]*" "" code "${code}")
file(WRITE "${PROJECT_BINARY_DIR}/descriptor.pb.cc" "${code}")
# A DescriptorPool would lose a new block if its list of blocks could not grow, so the block gets an owner first.
file(READ "${PROTOBUF_SOURCE_DIR}/google/protobuf/descriptor.cc" code)
string(REPLACE "misc_allocs_.emplace_back(sizep)" "*sizep = size; misc_allocs_.push_back({sizep, {}})" code "${code}")
string(REPLACE "flat_allocs_.emplace_back(res)" "flat_allocs_.push_back({res, {}})" code "${code}")
# This hint about a faulty schema is the one use of streams, which would bring in 400 KB of locales.
string(REPLACE " SuggestFieldNumbers(result, proto);" "" code "${code}")
file(WRITE "${PROJECT_BINARY_DIR}/descriptor.cc" "${code}")
target_sources(text_objects PRIVATE "${PROJECT_BINARY_DIR}/descriptor.pb.cc" "${PROJECT_BINARY_DIR}/descriptor.cc")

install(DIRECTORY "${PROTOBUF_SOURCE_DIR}/google" DESTINATION include
  FILES_MATCHING PATTERN "*.h" PATTERN "*.inc" PATTERN compiler EXCLUDE)
install(EXPORT package NAMESPACE OarlockProtobuf:: FILE OarlockProtobufConfig.cmake DESTINATION lib/cmake/OarlockProtobuf)
