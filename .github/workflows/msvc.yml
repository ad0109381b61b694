# Builds the Win32 libraries with Microsoft's compiler and runs a C client against them. It has not been run yet.
name: MSVC
on: [push, pull_request, workflow_dispatch]
permissions:
  contents: read

jobs:
  win32:
    runs-on: windows-2022
    strategy:
      fail-fast: false
      matrix:
        preset: [msvc-mt, msvc-md]
    defaults:
      run:
        shell: cmd
    steps:
      - uses: actions/checkout@v4
      - name: Build, then run a client of each library
        env:
          PRESET: ${{ matrix.preset }}
        run: |
          for /f "delims=" %%i in ('vswhere -latest -property installationPath') do call "%%i\VC\Auxiliary\Build\vcvarsamd64_x86.bat"
          cmake -D PRESET=%PRESET% -P cmake/standalone.cmake || exit /b 1
          cmake -G Ninja -S tests/audit/programs/consumer -B build/consumer -DCMAKE_BUILD_TYPE=Release ^
            --toolchain "%CD%/cmake/toolchains/%PRESET%.cmake" "-DCMAKE_PREFIX_PATH=%CD%/build/install-%PRESET%" || exit /b 1
          python -m pip install numpy onnx || exit /b 1
          python -c "import pathlib, tests.audit.case as case; case.write(pathlib.Path('build/consumer'))" || exit /b 1
          cmake --build build/consumer || exit /b 1
          set "PATH=%CD%\build\install-%PRESET%\bin;%PATH%"
          cd build\consumer
          static.exe || exit /b 1
          shared.exe || exit /b 1
      - uses: actions/upload-artifact@v4
        with:
          name: oarlock-win32-${{ matrix.preset }}
          path: build/install-${{ matrix.preset }}
