import re
import zipfile
from pathlib import Path

import oarlock
import pytest

from tests.bindings import cases, programs
from tests.ocr import toys
from tools.dev import java
from tools.dev.paths import ROOT

SOURCES = sorted(Path(__file__).with_name("java").glob("*.java"))
SAMPLE = sorted((ROOT / "samples" / "java").glob("*.java"))


@pytest.fixture(scope="module")
def jar(tmp_path_factory):
    return java.pack(tmp_path_factory.mktemp("a jar"))


@pytest.fixture(scope="module")
def command(jar, tmp_path_factory):
    # The JVM then reports any misuse of JNI.
    return [*java.build_program(jar, tmp_path_factory.mktemp("classes"), [*SOURCES, *SAMPLE]), "-Xcheck:jni"]


def test_the_shared_table(command, tmp_path):
    unpacked = tmp_path / "unpacked"
    unpacked.mkdir()
    cases.check_driver([*command, f"-Djava.io.tmpdir={unpacked}", "Driver"], tmp_path)
    assert list(unpacked.iterdir()) == []


def test_check(command, check, model_folder):
    assert programs.output_of(*command, "Checks", check, cwd=model_folder) == ""


def test_another_version_of_the_library_is_reported(command, tmp_path):
    # It comes before the jar's own on the class path.
    folder = tmp_path / "org" / "oarlock" / "native" / "linux-amd64"
    folder.mkdir(parents=True)
    programs.library_of_another_version(folder)
    class_path = f"{tmp_path}:{command[command.index('-cp') + 1]}"
    message = programs.output_of(*command, "-cp", class_path, "Checks", "ReportsVersions")
    assert "99.0.0" in message and oarlock.__version__ in message


def test_the_sample(command, model_folder):
    lines = programs.output_of(*command, "Desktop", "digits.merged", "digit.png", cwd=model_folder).splitlines()
    assert len(lines) == 5 and lines[0].startswith("7 ")


def output_of_snippets(snippets, jar, model_folder, tmp_path):
    lines = "".join(snippets).splitlines()
    imports, body = ("\n".join(line for line in lines if line.startswith("import ") == kind) for kind in (True, False))
    (tmp_path / "Guide.java").write_text(f"{imports}\nclass Guide {{ void main() throws Exception {{\n{body}\n}} }}")
    guide = java.build_program(jar, tmp_path, [tmp_path / "Guide.java"])
    return programs.output_of(*guide, "-Dstdout.encoding=UTF-8", "Guide", cwd=model_folder)


def test_the_guide(jar, model_folder, tmp_path):
    printed = output_of_snippets(programs.snippets("java.md", "java"), jar, model_folder, tmp_path)
    assert printed == "".join(programs.snippets("java.md", "text"))


def test_the_ocr_guide(jar, model_folder, tmp_path):
    printed = output_of_snippets(programs.snippets("ocr.md", "java"), jar, model_folder, tmp_path)
    assert printed.splitlines() == toys.PAGE_TEXT


def test_the_jar_uses_only_classes_that_android_21_has(jar):
    allowed = re.compile(
        r"java\.lang\.([A-Z]\w+|ref\.(Phantom)?Reference(Queue)?)"
        r"|java\.net\.URL|java\.io\.(File|FileOutputStream|IOException|InputStream|OutputStream)"
        r"|java\.nio\.(\w*Buffer|ByteOrder|charset\.(Charset|StandardCharsets))"
        r"|java\.util\.(AbstractList|ArrayList|Arrays|Collections?|Iterator|LinkedHashMap|List|Locale|Map(\$Entry)?"
        r"|Objects|Set|UUID|concurrent\.(TimeUnit|atomic\.Atomic(IntegerFieldUpdater|Long)))"
    )
    used = set(re.findall(r"-> (java[\w$]*\.[\w.$]+) ", programs.output_of(java.HOME / "bin" / "jdeps", "-v", jar)))
    assert "java.nio.ByteBuffer" in used
    assert {name for name in used if not allowed.fullmatch(name)} == set()
    assert zipfile.ZipFile(jar).read("org/oarlock/Model.class")[7] == 52, "the class files must be those of Java 8"
