# Oarlock's private copy of the Protobuf 3.21.12 lite runtime: static, position-independent, hidden, and in a namespace
# of its own, so that it never meets a host's copy. Installs the CMake package OarlockProtobuf.
cmake_minimum_required(VERSION 3.25)
project(OarlockProtobuf LANGUAGES CXX)

set(PROTOBUF_SOURCE_DIR "" CACHE PATH "The folder that holds Protobuf's google/ tree")
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE MinSizeRel)
endif()

set(sources
  any_lite arena arenastring arenaz_sampler extension_set generated_enum_util generated_message_tctable_lite
  generated_message_util implicit_weak_message inlined_string_field map message_lite parse_context repeated_field
  repeated_ptr_field wire_format_lite
  io/coded_stream io/io_win32 io/strtod io/zero_copy_stream io/zero_copy_stream_impl io/zero_copy_stream_impl_lite
  stubs/common stubs/int128 stubs/status stubs/stringpiece stubs/stringprintf stubs/structurally_valid stubs/strutil)
list(TRANSFORM sources PREPEND "${PROTOBUF_SOURCE_DIR}/google/protobuf/")
list(TRANSFORM sources APPEND ".cc")

# The objects are installed too, because no portable command merges one static library into another.
add_library(objects OBJECT ${sources})
add_library(lite STATIC)
target_link_libraries(lite PUBLIC objects)
set_target_properties(lite PROPERTIES OUTPUT_NAME oarlock_protobuf_lite)
set_target_properties(objects PROPERTIES
  CXX_STANDARD 20
  CXX_VISIBILITY_PRESET hidden
  POSITION_INDEPENDENT_CODE ON
  VISIBILITY_INLINES_HIDDEN ON)
target_include_directories(objects PUBLIC "$<BUILD_INTERFACE:${PROTOBUF_SOURCE_DIR}>" "$<INSTALL_INTERFACE:include>")
target_compile_definitions(objects PUBLIC google=oarlock_google)
if(MSVC)
  target_compile_options(objects PRIVATE /w /Gy /utf-8)
else()
  target_compile_options(objects PRIVATE -w -ffunction-sections -fdata-sections)
endif()

install(DIRECTORY "${PROTOBUF_SOURCE_DIR}/google" DESTINATION include
  FILES_MATCHING PATTERN "*.h" PATTERN "*.inc" PATTERN compiler EXCLUDE)
install(TARGETS lite objects EXPORT package ARCHIVE DESTINATION lib OBJECTS DESTINATION lib)
install(EXPORT package NAMESPACE OarlockProtobuf:: FILE OarlockProtobufConfig.cmake DESTINATION lib/cmake/OarlockProtobuf)
