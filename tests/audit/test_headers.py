import pytest

from exports.generator.libraries import LIBRARIES, MAIN
from tests.audit.tree import PROGRAMS, output_of

HEADERS = [header for library in LIBRARIES for header in library.read_headers()]
STANDARDS = ["c99", "c11", "c++11", "c++14", "c++17", "c++20"]
STRICT = ["-fsyntax-only", "-Werror", "-Wall", "-Wextra", "-pedantic", "-Wundef", "-Wshadow", "-Wconversion"]
MACROS = "#define min(a, b) ((a) < (b) ? (a) : (b))\n#define max(a, b) ((a) > (b) ? (a) : (b))\n"
WINDOWS = "#include <windows.h>\n"


def compile_each(tree, folder, standard, texts, compiler=None):
    is_cxx = "++" in standard
    files = [folder / f"{index}.{'cc' if is_cxx else 'c'}" for index in range(len(texts))]
    for file, text in zip(files, texts, strict=True):
        file.write_text(text)
    options = [*STRICT, f"-std={standard}", "-Wold-style-cast" if is_cxx else "-Wstrict-prototypes"]
    output_of(compiler or tree.gnu("g++" if is_cxx else "gcc"), *options, f"-I{tree.include}", f"-I{folder}", *files)


def including(header):
    return f"#include <{header}>\n"


@pytest.mark.parametrize("standard", STANDARDS)
def test_each_header_compiles_alone_and_under_min_and_max_macros(tree, tmp_path, standard):
    compile_each(tree, tmp_path, standard, [before + including(h) for h in HEADERS for before in ("", MACROS)])


@pytest.mark.on("linux-x64")
@pytest.mark.parametrize("standard", STANDARDS)
def test_each_header_compiles_with_clang(tree, tmp_path, standard):
    compile_each(tree, tmp_path, standard, [including(header) for header in HEADERS], "clang")


@pytest.mark.on("windows")
@pytest.mark.parametrize("standard", STANDARDS)
def test_headers_compile_before_and_after_windows_h(tree, tmp_path, standard):
    # windows.h is slow to read, so past the first standard capi.h, which includes every header, stands for them.
    headers = [including(header) for header in (HEADERS if standard == STANDARDS[0] else ["paddle/capi.h"])]
    compile_each(tree, tmp_path, standard, [text for h in headers for text in (WINDOWS + h, h + WINDOWS)])


@pytest.mark.parametrize("standard", ["c++11", "c++20"])
def test_the_cxx_wrapper_compiles_with_all_its_templates_in_use(tree, work, standard):
    client = f'#include "{PROGRAMS / "client.cc"}"\n'
    # libstdc++ undefines min and max, so it is read before them. MinGW's windows.h, unlike Microsoft's, has them
    # only for C.
    library = "".join(map(including, ("chrono", "functional", "stdexcept", "string", "vector")))
    macros = WINDOWS + MACROS if tree.target.is_windows else MACROS
    texts = [including("paddle/oarlock.hpp"), f"{library}{macros}{client}#ifndef max\n#error\n#endif\n"]
    compile_each(tree, work, standard, texts)
    if tree.target.name == "linux-x64":
        compile_each(tree, work, standard, texts, "clang")


@pytest.mark.on("linux-x64")
@pytest.mark.parametrize("compiler", [None, "clang"])
def test_an_old_program_may_define_its_own_paddle_error_string(tree, tmp_path, compiler):
    own = 'static const char* paddle_error_string(paddle_error) { return "own"; }\n'
    use = "const char* text() { return paddle_error_string(kPD_NULLPTR); }\n"
    wrapped = f'extern "C" {{\n{including("paddle/capi.h")}}}\n'
    compile_each(tree, tmp_path, "c++11", [including("paddle/capi.h") + own + use, wrapped + use], compiler)


def test_capi_h_includes_every_header(tree):
    text = (tree.include / "paddle" / "capi.h").read_text(encoding="utf-8")
    names = [header.removeprefix("paddle/") for header in MAIN.read_headers()]
    assert [name for name in names if f'#include "{name}"' not in text] == ["capi.h"]
