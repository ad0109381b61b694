# Microsoft's compiler, from a Native Tools command prompt of the wanted width.
set(CMAKE_C_COMPILER cl)
set(CMAKE_CXX_COMPILER cl)
