# Builds the libraries where ./dev cannot run, with only CMake, Ninja and a compiler:
#
#     cmake -D PRESET=msvc-mt -P cmake/standalone.cmake
#
# It fetches the pinned dependencies into build/standalone, unless their folders are there already, and installs to
# build/install-PRESET. The project itself still downloads nothing.
cmake_minimum_required(VERSION 3.25)

get_filename_component(root "${CMAKE_CURRENT_LIST_DIR}/.." ABSOLUTE)
set(work "${root}/build/standalone")
set(toolchain "${root}/cmake/toolchains/${PRESET}.cmake")
if(NOT EXISTS "${toolchain}")
  message(FATAL_ERROR "Give -D PRESET=NAME before -P, where cmake/toolchains/NAME.cmake exists")
endif()

function(fetch folder url sha256)
  if(NOT EXISTS "${work}/${folder}")
    message(STATUS "Fetching ${url}")
    file(DOWNLOAD "${url}" "${work}/${folder}.tar.gz" EXPECTED_HASH SHA256=${sha256} TLS_VERIFY ON)
    file(ARCHIVE_EXTRACT INPUT "${work}/${folder}.tar.gz" DESTINATION "${work}")
  endif()
endfunction()

function(run_cmake)
  execute_process(COMMAND "${CMAKE_COMMAND}" ${ARGN} WORKING_DIRECTORY "${root}" COMMAND_ERROR_IS_FATAL ANY)
endfunction()

fetch(protobuf-21.12 https://github.com/protocolbuffers/protobuf/archive/v21.12/protobuf-v21.12.tar.gz
  22fdaf641b31655d4b2297f9981fa5203b2866f8332d3c6333f6b0107bb320de)
fetch(highway-1.4.0 https://github.com/google/highway/archive/refs/tags/1.4.0.tar.gz
  e72241ac9524bb653ae52ced768b508045d4438726a303f10181a38f764a453c)
fetch(eigen-5.0.1 https://gitlab.com/libeigen/eigen/-/archive/5.0.1/eigen-5.0.1.tar.gz
  e9c326dc8c05cd1e044c71f30f1b2e34a6161a3b6ecf445d56b53ff1669e3dec)

# protoc runs on this machine, so it is built without the toolchain file.
run_cmake(-G Ninja -S "${work}/protobuf-21.12" -B "${work}/protoc"
  -DCMAKE_BUILD_TYPE=Debug -Dprotobuf_BUILD_TESTS=OFF -Dprotobuf_WITH_ZLIB=OFF)
run_cmake(--build "${work}/protoc" --target protoc)
find_program(protoc protoc PATHS "${work}/protoc" NO_DEFAULT_PATH REQUIRED)

set(runtime "${work}/runtime-${PRESET}")
run_cmake(-G Ninja -S cmake/protobuf -B "${runtime}/build" --toolchain "${toolchain}" -DCMAKE_BUILD_TYPE=MinSizeRel
  "-DPROTOBUF_SOURCE_DIR=${work}/protobuf-21.12/src" "-DCMAKE_INSTALL_PREFIX=${runtime}")
run_cmake(--build "${runtime}/build" --target install)

# Eigen is only headers, and this is all that its own installation would add.
file(WRITE "${work}/eigen-package/Eigen3Config.cmake"
  "add_library(Eigen3::Eigen INTERFACE IMPORTED)\n"
  "target_include_directories(Eigen3::Eigen INTERFACE [[${work}/eigen-5.0.1]])\n")

run_cmake(--preset ${PRESET}
  "-DProtoc_EXECUTABLE=${protoc}"
  "-DOarlockProtobuf_DIR=${runtime}/lib/cmake/OarlockProtobuf"
  "-DHighwayHeaders_INCLUDE_DIR=${work}/highway-1.4.0"
  "-DEigen3_DIR=${work}/eigen-package")
run_cmake(--build "build/${PRESET}")
run_cmake(--install "build/${PRESET}" --prefix "${root}/build/install-${PRESET}")
