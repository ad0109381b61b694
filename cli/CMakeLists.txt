find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(libjpeg-turbo 3 REQUIRED)

# Static where there is a choice, so that the command needs as little as possible beside it.
set(ZLIB_USE_STATIC_LIBS ON)
find_library(PNG_LIBRARY NAMES libpng16.a libpng16_static png16)
find_package(PNG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
file(GLOB commands CONFIGURE_DEPENDS commands/*.cc)
add_executable(oarlock_cli ${sources} ${commands})
target_include_directories(oarlock_cli PRIVATE "${PROJECT_SOURCE_DIR}")
target_link_libraries(oarlock_cli PRIVATE
  paddle_capi_shared paddle_ocr Threads::Threads CLI11::CLI11 nlohmann_json::nlohmann_json
  PNG::PNG ZLIB::ZLIB libjpeg-turbo::turbojpeg)
oarlock_link_cxx_runtime_statically(oarlock_cli)
set_target_properties(oarlock_cli PROPERTIES OUTPUT_NAME oarlock INSTALL_RPATH "$ORIGIN/../lib;$ORIGIN/../lib/oarlock")
if(NOT MSVC)
  # These are nearly all templates from CLI11 and the JSON library, which take far longer to optimise than to run.
  set_source_files_properties(${commands} main.cc report.cc PROPERTIES COMPILE_OPTIONS -O0)
  target_link_options(oarlock_cli PRIVATE LINKER:--gc-sections)
endif()

install(TARGETS oarlock_cli RUNTIME DESTINATION bin COMPONENT cli)
if(WIN32)
  install(FILES "$<TARGET_FILE:libjpeg-turbo::turbojpeg>" DESTINATION bin COMPONENT cli)
else()
  install(FILES "$<TARGET_FILE:libjpeg-turbo::turbojpeg>" DESTINATION lib/oarlock COMPONENT cli
    RENAME "$<TARGET_SONAME_FILE_NAME:libjpeg-turbo::turbojpeg>")
endif()
