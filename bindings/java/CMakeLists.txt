# The JNI library and the jar, built against an installed Oarlock. `./dev jar` runs this.
cmake_minimum_required(VERSION 3.25)
project(OarlockJava LANGUAGES C)

find_package(Oarlock REQUIRED)
find_package(SWIG 4 REQUIRED)
find_package(Java REQUIRED COMPONENTS Development)
find_package(JNI REQUIRED OPTIONAL_COMPONENTS JVM)

get_target_property(headers Oarlock::shared INTERFACE_INCLUDE_DIRECTORIES)
file(GLOB header_files "${headers}/paddle/*.h")
set(generated "${PROJECT_BINARY_DIR}/generated")
set(generated_java "${generated}/Capi.java" "${generated}/CapiJNI.java" "${generated}/CapiConstants.java")
file(MAKE_DIRECTORY "${generated}")
add_custom_command(OUTPUT "${generated}/wrapper.c" ${generated_java}
  COMMAND "${SWIG_EXECUTABLE}" -java -noproxy -package org.oarlock "-I${headers}" "-DOARLOCK_VERSION=\"${Oarlock_VERSION}\""
    -o "${generated}/wrapper.c" "${PROJECT_SOURCE_DIR}/oarlock.i"
  DEPENDS oarlock.i flat.h callbacks.h ${header_files}
  VERBATIM)

add_library(oarlock_jni SHARED "${generated}/wrapper.c")
target_include_directories(oarlock_jni PRIVATE "${PROJECT_SOURCE_DIR}")
target_link_libraries(oarlock_jni PRIVATE Oarlock::shared JNI::JNI)
add_library(oarlock_ocr_jni SHARED ocr.c)
target_link_libraries(oarlock_ocr_jni PRIVATE Oarlock::ocr JNI::JNI)
set_target_properties(oarlock_jni oarlock_ocr_jni PROPERTIES
  C_STANDARD 99 C_VISIBILITY_PRESET hidden BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN")
if(ANDROID)
  target_link_options(oarlock_jni PRIVATE LINKER:-z,max-page-size=16384)
  target_link_options(oarlock_ocr_jni PRIVATE LINKER:-z,max-page-size=16384)
elseif(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  # Bound lazily, it loads beside a library of any version, and can then say which that is.
  target_link_options(oarlock_jni PRIVATE LINKER:-z,lazy)
endif()

# Library.java spells the platform in the same way.
string(TOLOWER "${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR}" platform)
string(REPLACE x86_64 amd64 platform "${platform}")
set(contents "${PROJECT_BINARY_DIR}/contents")
set(native "${contents}/org/oarlock/native/${platform}")
set(libraries "$<TARGET_FILE:oarlock_jni>" "$<TARGET_FILE:Oarlock::shared>"
  "$<TARGET_FILE:oarlock_ocr_jni>" "$<TARGET_FILE:Oarlock::ocr>")
set(licences "${PROJECT_SOURCE_DIR}/../../LICENSE" ${OARLOCK_NOTICES})
file(GLOB sources CONFIGURE_DEPENDS src/org/oarlock/*.java)
add_custom_command(OUTPUT oarlock.jar
  COMMAND "${CMAKE_COMMAND}" -E rm -rf "${contents}"
  COMMAND "${CMAKE_COMMAND}" -E make_directory "${native}" "${contents}/META-INF"
  COMMAND "${CMAKE_COMMAND}" -E copy ${libraries} "${native}"
  COMMAND "${CMAKE_COMMAND}" -E copy ${licences} "${contents}/META-INF"
  COMMAND "${Java_JAVAC_EXECUTABLE}" --release 8 -encoding UTF-8 -Xlint:all,-options -Werror -d "${contents}"
    ${sources} ${generated_java}
  COMMAND "${Java_JAR_EXECUTABLE}" --create --file oarlock.jar -C "${contents}" .
  DEPENDS ${sources} ${generated_java} ${libraries} ${licences}
  VERBATIM)
add_custom_target(jar ALL DEPENDS oarlock.jar)
