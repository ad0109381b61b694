import re

import pytest

from exports import generator
from exports.generator.libraries import LIBRARIES
from tests.audit import binaries
from tests.audit.tree import PROGRAMS, output_of

API = set(generator.read_api().names)

each_library = pytest.mark.parametrize("library", LIBRARIES, ids=lambda library: library.name)


@each_library
def test_exports_are_exactly_the_api(tree, library):
    assert binaries.exports(tree.library(library.name)) == set(library.read_api().names)


@each_library
def test_only_system_libraries_and_the_main_one_are_needed(tree, library):
    assert binaries.foreign_dependencies(tree.library(library.name)) <= {tree.shared.name}


@pytest.mark.on("linux")
@each_library
def test_glibc_2_28_suffices(tree, library):
    assert binaries.newest_glibc(tree.library(library.name)) <= (2, 28)


@pytest.mark.on("linux")
@each_library
def test_the_only_folder_searched_is_a_companions_own(tree, library):
    file = tree.library(library.name)
    assert binaries.search_paths(file) == (["$ORIGIN"] if binaries.foreign_dependencies(file) else [])


@pytest.mark.on("linux")
def test_static_library_defines_exactly_the_api(tree):
    assert binaries.defined_globals(tree.lib / "libpaddle_capi_whole.a") == API


@pytest.mark.on("windows")
def test_static_library_defines_no_third_party_name(tree):
    """Besides our own names it may hold only the standard library's templates, which are made to be merged."""
    names = binaries.defined_globals(tree.lib / "libpaddle_capi_whole.a")
    api = {f"_{name}" for name in API} if tree.target.name == "windows-x86" else API
    assert api <= names
    standard = re.compile(
        r"_?_Z(T[VIST]|GV)?Z*N?K?(S[tasiod]|9__gnu_cxx|10__cxxabiv1)|_?_Z(n[wa]|d[la])|\.(refptr|weak)\."
    )
    assert {name for name in names - api if "oarlock" not in name and not standard.match(name)} == set()


def test_a_leaky_library_is_caught(tree, tmp_path):
    library = tmp_path / f"leaky{tree.shared.suffix}"
    output_of(tree.gnu("g++"), "-shared", "-fPIC", "-pthread", PROGRAMS / "leaky.cc", "-o", library)
    assert any("leaked" in name for name in binaries.exports(library) - API)
    assert any("stdc++" in name for name in binaries.foreign_dependencies(library))
    if not tree.target.is_windows:
        assert binaries.newest_glibc(library) > (2, 28)
