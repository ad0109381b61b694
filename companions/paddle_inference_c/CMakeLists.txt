# Its users replace one file, so it cannot count on finding a second one.
oarlock_add_companion(paddle_inference_c CONTAINS_ENGINE)
