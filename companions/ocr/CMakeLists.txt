oarlock_add_companion(paddle_ocr LINKS Highway::headers)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(arm|ARM|aarch64)")
  target_compile_definitions(paddle_ocr_objects PRIVATE HWY_BASELINE_TARGETS=HWY_NEON_WITHOUT_AES)
endif()
