"""The OCR sample, built by itself against each target's install tree."""

from tests.ocr import toys
from tools.dev.paths import ROOT


def test_the_ocr_sample_reads_a_bitmap(tree, tmp_path):
    models = tmp_path / "模型 folder"
    models.mkdir()
    toys.write(models)
    (models / "slanted.bmp").write_bytes(toys.bitmap(toys.rotated(toys.page(), 184)))
    tree.build_with_cmake(ROOT / "samples" / "ocr", tmp_path / "build")
    program = tmp_path / "build" / ("read_text.exe" if tree.target.is_windows else "read_text")

    def read(picture):
        files = (f"{models.name}/{name}" for name in (picture, "det.onnx", "cls.onnx", "rec.onnx", "dict.txt"))
        return [row.split("\t")[2] for row in tree.run(tmp_path, program, *files).stdout.decode().splitlines()]

    assert read("page.bmp") == toys.PAGE_TEXT
    assert sorted(read("slanted.bmp")) == sorted(toys.PAGE_TEXT)
