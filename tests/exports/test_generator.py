import re

import pytest

from exports import generator
from exports.generator import baseline, csharp
from exports.generator.headers import parse
from exports.generator.libraries import LIBRARIES, ROOT

HEADER = """
#ifdef __cplusplus
extern "C" {
#endif
typedef int32_t paddle_kind;  // A comment; with a semicolon.
enum paddle_kind_values { PADDLE_KIND_A = 0, PADDLE_KIND_B = -1 };
typedef struct paddle_thing paddle_thing;
typedef struct paddle_options {
  uint32_t struct_size;
  float mean[3];
} paddle_options;
PD_API paddle_kind PD_CALL paddle_make(const char* const* names, uint64_t count,
                                       const paddle_options* options, paddle_thing** out);
typedef void(PD_CALL* paddle_listener)(int32_t level, void* user);
PD_API void PD_CALL paddle_reset(void);
#ifdef __cplusplus
}
#endif
"""

each_library = pytest.mark.parametrize("library", LIBRARIES, ids=lambda library: library.name)


@each_library
def test_checked_in_files_are_fresh(library):
    generated = generator.generate(library)
    stale = [file.name for file, text in generated.items() if file.read_text(encoding="utf-8") != text]
    assert stale == [], "run ./dev exports"


@each_library
def test_headers_keep_the_baseline(library):
    assert generator.broken_promises(library) == []


@each_library
def test_the_reference_has_every_name_and_comment(library):
    api, page = library.read_api(), library.reference.read_text(encoding="utf-8").replace("\\", "")
    names = [*api.names, *api.handles, *api.aliases, *api.structs, *api.enumerators, *api.callbacks, *api.strings]
    code = "".join(re.findall(r"```c\n(.*?)```", page, re.DOTALL))
    assert set(names) <= set(re.findall(r"\w+", code))
    for header in library.read_headers().values():
        assert all(line in page for line in re.findall(r"^// +(.*)\n(?=PD_API|typedef)", header, re.MULTILINE))


def test_project_version_is_that_of_the_headers():
    project = (ROOT / "CMakeLists.txt").read_text(encoding="utf-8")
    assert re.search(r"project\(Oarlock VERSION (\S+)", project)[1] == generator.read_api().strings["PADDLE_VERSION"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("uint64_t count", "uint32_t count"),
        ("PD_API void PD_CALL paddle_reset(void);", ""),
        ("PD_API void", "PD_API int"),
        ("int32_t level", "int64_t level"),
        ("B = -1", "B = 1"),
        ("typedef int32_t", "typedef int64_t"),
        ("mean[3]", "mean[4]"),
        ("  float mean", "  int32_t inserted;\n  float mean"),
    ],
)
def test_a_change_that_breaks_compiled_programs_is_caught_even_after_regenerating(old, new):
    changed = parse(HEADER.replace(old, new))
    assert baseline.broken(baseline.extended(baseline.extended("", parse(HEADER)), changed), changed)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("uint64_t count", "uint64_t size"),
        ("mean[3];", "mean[3];\n  int32_t appended;"),
        ("(void);", "(void);\nPD_API void PD_CALL paddle_more(void);"),
    ],
)
def test_a_compatible_change_is_allowed(old, new):
    assert baseline.broken(baseline.extended("", parse(HEADER)), parse(HEADER.replace(old, new))) == []


@pytest.mark.parametrize(
    "declaration",
    [
        "void paddle_unmarked(void);",
        "PD_API void PD_CALL unprefixed(void);",
        "PD_API void PD_CALL paddle_unnamed(int);",
        "enum paddle_values { PADDLE_IMPLICIT };",
    ],
)
def test_a_declaration_that_cannot_be_read_is_an_error(declaration):
    with pytest.raises(ValueError, match="public header"):
        parse(declaration)


def test_csharp_types():
    text = csharp.declarations(parse(HEADER), "main")
    assert "int paddle_make(byte** @names, ulong @count, paddle_options* @options, IntPtr* @out);" in text
    assert "public fixed float @mean[3];" in text
    assert "public const int PADDLE_KIND_B = -1;" in text


def test_a_companion_uses_the_types_of_the_main_library_without_declaring_them_again():
    api = parse("PD_API paddle_thing* PD_CALL paddle_more(paddle_options* options, paddle_listener listener);")
    api.base = parse(HEADER)
    text = csharp.declarations(api, "companion")
    assert 'DllImport("companion"' in text
    assert "IntPtr paddle_more(paddle_options* @options, IntPtr @listener);" in text
    assert "struct" not in text
