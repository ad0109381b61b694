# Tools and libraries that ./dev installs. Write each as name=version.
channels:
  - conda-forge
dependencies:
  - gxx_linux-64=14.4.0
  - sysroot_linux-64=2.28
  - cmake=4.4.4
  - ninja=1.13.2
  - ccache=4.14
  - patchelf=0.19.2
  - libhwy=1.4.0
  - eigen=5.0.1
  - libprotobuf=3.21.12 # for protoc only: the runtime is built from source
  - catch2=3.16.0
  - nlohmann_json=3.12.0
  - cli11=2.7.2
  - libpng=1.6.59
  - libjpeg-turbo=3.2.0
  - zlib=1.3.2
  - python=3.12.15
  - pip=26.2.1
  - numpy=2.5.4
  - pytest=9.1.1
  - pybind11=3.1.0
  - scikit-build-core=1.1.1
  - clang-tools=22.1.0
  - clang-22=22.1.0 # the built-in headers that clang-tidy needs
  - ruff=0.16.9
