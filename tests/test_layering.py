"""Includes point one way: base <- graph <- {import, passes, runtime} <- backends <- capi <- its clients."""

import pytest

from tools.dev import sources
from tools.dev.paths import ROOT

MIDDLE = {"core/import", "core/passes", "core/runtime"}
ENGINE = {"core/base", "core/graph", *MIDDLE, "core/backends", "core/image", "core/inspect"}
MAY_INCLUDE = {
    "core/base": set(),
    "core/graph": {"core/base"},
    **{layer: {"core/base", "core/graph"} for layer in MIDDLE},
    "core/backends": ENGINE - {"core/image", "core/inspect"},
    "core/inspect": ENGINE - {"core/image"},
    "core/image": {"core/base", "core/backends"},  # For the choice of instruction set.
    "capi": ENGINE | {"paddle"},
    **{client: {"paddle"} for client in ("cli", "bindings", "companions", "samples")},
}


def layer_of(name):
    """The layer of an included name, or None for a system or third-party header."""
    return next((layer for layer in (*MAY_INCLUDE, "paddle", "tests") if name.startswith(f"{layer}/")), None)


def points_the_wrong_way(layer, name):
    return ".." in name or layer_of(name) not in {None, layer, *MAY_INCLUDE[layer]}


@pytest.mark.parametrize("layer", MAY_INCLUDE)
def test_layer_includes_only_what_lies_below_it(layer):
    files = [file for file in (ROOT / layer).rglob("*") if file.suffix in sources.C_FAMILY]
    wrong = [
        f"{file.relative_to(ROOT)} includes {name}"
        for file in files
        for name in sources.includes(file)
        if points_the_wrong_way(layer, name)
    ]
    assert wrong == []


def test_every_folder_of_core_has_a_layer():
    assert {f"core/{folder.name}" for folder in (ROOT / "core").iterdir() if folder.is_dir()} <= ENGINE


@pytest.mark.parametrize(
    ("layer", "name"),
    [("core/base", "core/graph/graph.h"), ("core/runtime", "paddle/capi.h"), ("cli", "core/base/tensor.h")],
)
def test_a_wrong_include_is_caught(layer, name):
    assert points_the_wrong_way(layer, name)
