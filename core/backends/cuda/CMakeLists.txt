# The half of the CUDA back end that is in every build of the library. It needs no toolkit.
oarlock_add_part(oarlock_cuda_host .)
# It only plans and launches, so size matters more than speed.
target_compile_options(oarlock_cuda_host PRIVATE "$<$<NOT:$<BOOL:${MSVC}>>:-Os>")
