"""docs/operators.md lists what the importers read."""

from onnx import defs

from tools.dev.commands import operators
from tools.dev.paths import ROOT

OUT_OF_SCOPE = {
    "DequantizePacked",
    "ImageDecoder",
    "RegexFullMatch",
    "StringConcat",
    "StringNormalizer",
    "StringSplit",
    "TfIdfVectorizer",
}


def test_page_is_fresh():
    assert operators.PAGE.read_text(encoding="utf-8") == operators.page(), "run ./dev operators"


def test_every_standard_onnx_operator_in_scope_is_listed():
    listed = {name for names in operators.operators(ROOT / "core/import/onnx").values() for name in names}
    standard = {schema.name for schema in defs.get_all_schemas() if not schema.domain}
    assert standard - listed == OUT_OF_SCOPE
