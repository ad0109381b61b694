from exports.generator.libraries import LIBRARIES
from tests.audit.tree import Tree, output_of
from tools.dev import sdk


def test_the_archive_is_enough_to_build_a_client(target, work):
    output_of("cmake", "-E", "tar", "xf", sdk.pack(target, work), cwd=work)
    [root] = work.glob(f"oarlock-*-{target.name}")
    tree = Tree(target, root)
    tree.run(work, tree.build(work, "client.c"))
    for library in LIBRARIES:
        assert tree.library(library.name).exists()
        assert all((tree.include / header).exists() for header in library.read_headers())
    assert list((root / "samples").rglob("*.c"))
    notices = (root / "THIRD_PARTY_NOTICES.txt").read_text(encoding="utf-8")
    assert all(name in notices for name in ("Protobuf", "Highway", "Eigen", "Mozilla Public License"))
