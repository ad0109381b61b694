import shutil

import onnx
import pytest

from tests.bindings import models, programs
from tests.formats.test_tensorflow import CHAIN
from tests.ocr import toys


@pytest.fixture(scope="session")
def model_folder(tmp_path_factory):
    """Where the checks, the samples and the guides' snippets run."""
    folder = tmp_path_factory.mktemp("models")
    for name in ("dense", "identity", "slow", "appender", "counter"):
        onnx.save(getattr(models, name)(), folder / f"{name}.onnx")
    (folder / "sequences.pdmodel").write_bytes(models.sequences())
    (folder / "chain.pbtxt").write_text(CHAIN)
    shutil.copy(programs.DEMO_MODEL, folder)
    shutil.copy(programs.DEMO_PICTURE, folder)
    toys.write(folder)
    return folder


@pytest.fixture(
    params=[
        "Describes",
        "SharesMemory",
        "RefusesWrongArguments",
        "DisposesInAnyOrder",
        "DisposesDuringRuns",
        "SurvivesCollection",
        "FreesForgottenOutputs",
        "Cancels",
        "PassesLists",
        "PassesSequences",
        "TimesOut",
        "TakesOptions",
        "LogsAndTrims",
        "ReadsText",
    ]
)
def check(request):
    """The name of a method that Checks.cs and Checks.java both have."""
    return request.param
