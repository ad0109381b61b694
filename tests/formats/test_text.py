"""A text graph reads the same however it was saved, and wherever it is read."""

import os
import shutil
import subprocess
import sys

import numpy as np
import oarlock
import pytest

from tests.bindings import programs
from tests.support import paddle_json

# Both multiply x by 1.25.
GRAPHS = {
    "caffe": """input: "x"
layer {
  name: "y" type: "Power" bottom: "x" top: "y"
  power_param { scale: 1.25 }
}
""",
    "tensorflow": """node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
node {
  name: "k" op: "Const"
  attr { key: "value" value { tensor { dtype: DT_FLOAT float_val: 1.25 } } }
}
node { name: "y" op: "Mul" input: "x" input: "k" }
""",
}

SAVINGS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "bom": lambda text: "\ufeff" + text,
    "blank": lambda text: "\n\n\n" + text,
    "comments": lambda text: "# 网络 {\n" * 1000 + text.replace("\n", ' # a "note"\n') + "# the end",
    "all": lambda text: "\ufeff#\r\n\t" + text.replace("\n", "#\r\n"),
}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("name", GRAPHS)
def test_as_saved(name, saving):
    model = oarlock.Model(SAVINGS[saving](GRAPHS[name]).encode())
    assert model.run({"x": np.float32([4])})["y"] == 5


@pytest.mark.parametrize("name", GRAPHS)
def test_utf_16_is_named(name):
    with pytest.raises(oarlock.InvalidModelError, match="UTF-16"):
        oarlock.Model(GRAPHS[name].encode("utf-16"))


def test_under_a_locale_with_a_decimal_comma(tmp_path):
    if not shutil.which("localedef"):
        pytest.skip("there is no localedef to make a locale with")
    characters = "".join(f"<U{code:04X}> /x{code:02x}\n" for code in range(128))
    (tmp_path / "ascii").write_text(f"<code_set_name> ASCII\n<escape_char> /\nCHARMAP\n{characters}END CHARMAP\n")
    (tmp_path / "numbers").write_text('LC_NUMERIC\ndecimal_point ","\nthousands_sep ""\ngrouping -1\nEND LC_NUMERIC\n')
    # It complains of the categories that are left out.
    subprocess.run(
        ["localedef", "-c", "-f", "./ascii", "-i", "./numbers", "./comma"], cwd=tmp_path, capture_output=True
    )
    script = """import locale, sys, numpy, oarlock
locale.setlocale(locale.LC_NUMERIC, "comma")
models = [oarlock.Model(text.encode()) for text in sys.argv[1:]]
print(locale.str(0.5), *(model.run({"x": numpy.float32([4])})["y"][0] for model in models))"""
    operators = [
        paddle_json.operator("1.data", [], 1, [1], name="x"),
        paddle_json.operator("1.full", [], 2, [1], shape=[1], value=1.25),
        paddle_json.operator("1.multiply", [1, 2], 3, [1]),
        paddle_json.operator("1.fetch", [3], 4, [1], name="y", col=0),
    ]
    graphs = [*GRAPHS.values(), paddle_json.document(operators).decode()]
    env = {**os.environ, "LOCPATH": str(tmp_path)}
    assert programs.output_of(sys.executable, "-c", script, *graphs, env=env) == "0,5 5.0 5.0 5.0\n"
