"""Audits of the built binaries. `./dev audit` builds the targets, then runs each test on those that it applies to."""

import os

import pytest

from tests.audit import case
from tests.audit.tree import Tree
from tools.dev import targets


def pytest_configure(config):
    config.addinivalue_line("markers", "on(*prefixes): applies only to the targets whose names start so")


def pytest_generate_tests(metafunc):
    if "target" in metafunc.fixturenames:
        names = os.environ.get("OARLOCK_AUDIT_TARGETS", targets.NATIVE.name).split()
        metafunc.parametrize("target", names, indirect=True, scope="session")


def pytest_collection_modifyitems(config, items):
    def applies(item):
        return all(item.callspec.params["target"].startswith(mark.args) for mark in item.iter_markers("on"))

    config.hook.pytest_deselected(items=[item for item in items if not applies(item)])
    items[:] = filter(applies, items)


@pytest.fixture(scope="session")
def target(request):
    return targets.SHIPPED[request.param]


@pytest.fixture(scope="session")
def tree(target, tmp_path_factory):
    """The install tree, moved to a path with a space in it."""
    return Tree.copy_of(target, target.install_folder, tmp_path_factory.mktemp(target.name) / "moved tree")


@pytest.fixture
def work(tmp_path):
    """A folder that holds the model, its input and its expected output."""
    case.write(tmp_path)
    return tmp_path
