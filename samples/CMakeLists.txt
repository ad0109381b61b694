add_subdirectory(classify)
add_subdirectory(faces)
add_subdirectory(ocr)
add_subdirectory(phone)
add_subdirectory(legacy)

add_custom_target(demo
  COMMAND classify samples/classify/digit.png
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
  USES_TERMINAL VERBATIM)
