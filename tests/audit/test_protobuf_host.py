"""A host's own Protobuf never meets ours: neither a much newer one, nor one whose every name would be the same."""

import os
import sys

import pytest

from tests.audit.tree import PROGRAMS, output_of
from tools.dev import conda
from tools.dev.paths import DEPS, ENV

pytestmark = pytest.mark.on("linux-x64")


@pytest.fixture(scope="session", params=["3.21.12", "7.35.1"])
def host(request, tmp_path_factory):
    """The prefix of a Protobuf, and the host compiled against it."""
    prefix = ENV
    if request.param != "3.21.12":
        prefix = DEPS / "host-protobuf"
        conda.provision(prefix, [f"libprotobuf={request.param}"])
    compiled = tmp_path_factory.mktemp("host") / "host.o"
    output_of(os.environ["CXX"], "-c", f"-I{prefix / 'include'}", PROGRAMS / "protobuf_host.cc", "-o", compiled)
    return prefix, compiled


@pytest.mark.parametrize("ours_first", [True, False], ids=["ours-first", "theirs-first"])
@pytest.mark.parametrize("library", ["libpaddle_capi_shared.so", "libpaddle_capi_whole.a"])
def test_linked_together(tree, work, host, library, ours_first):
    prefix, compiled = host
    libraries = [tree.lib / library, prefix / "lib" / "libprotobuf.so"][:: 1 if ours_first else -1]
    # Debian's gcc is older than the one that built the host, so the C++ runtime is the prefix's.
    runtime = [prefix / "lib" / "libstdc++.so.6", f"-Wl,-rpath,{prefix / 'lib'}", "-Wl,--copy-dt-needed-entries"]
    tree.run(work, tree.build(work, "client.c", "-DHOSTED", compiled, *runtime, *libraries, *tree.static_dependencies))


@pytest.mark.parametrize("ours_first", [True, False], ids=["ours-first", "theirs-first"])
def test_loaded_together_at_run_time(tree, work, host, ours_first):
    libraries = [tree.shared, host[0] / "lib" / "libprotobuf.so"][:: 1 if ours_first else -1]
    script = (
        "import ctypes, runpy, sys\n"
        "for library in sys.argv[3:]: ctypes.CDLL(library, ctypes.RTLD_GLOBAL)\n"
        "runpy.run_path(sys.argv[2])"
    )
    tree.run(work, sys.executable, "-I", "-c", script, tree.shared, PROGRAMS / "client.py", *libraries)
