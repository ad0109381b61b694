oarlock_add_part(oarlock_image .)
oarlock_add_simd_sources(oarlock_image_kernels kernels/rows.cc)
