"""The C sample."""

import json

from tests.bindings import programs


def test_the_c_sample_and_the_command_read_the_demo_digit():
    assert "shows a 7" in programs.output_of("classify", programs.DEMO_PICTURE)
    report = json.loads(programs.output_of("oarlock", "run", programs.DEMO_MODEL, programs.DEMO_PICTURE, "--json"))
    assert report["outputs"][0]["top"][0][0]["class"] == 7
