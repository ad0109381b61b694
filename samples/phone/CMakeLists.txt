add_executable(phone phone.c)
target_link_libraries(phone PRIVATE paddle_capi_shared)
