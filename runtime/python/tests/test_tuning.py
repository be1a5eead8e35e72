"""Tuning and profiles."""

import json

import bamako
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from small_models import model

NEGATIVE = model("(float[64] x) => (float[64] y) { [flip] y = Neg(x) }")
X = np.arange(64, dtype=np.float32)


def test_tuning_draws_a_bar_and_its_file_is_used_later(tmp_path, capsys):
    file, steps = tmp_path / "tuning.txt", []
    assert_array_equal(bamako.load(NEGATIVE, tune="rapid", tuning=file, progress=True)(X)[0], -X)
    assert f"tuning [{'#' * 30}]" in capsys.readouterr().err

    again = bamako.load(NEGATIVE, tune="rapid", tuning=file, progress=lambda *step: steps.append(step))
    assert not steps
    assert again.notes == bamako.load(NEGATIVE, tuning=file).notes != []
    with pytest.warns(UserWarning, match="tuning"):
        bamako.load(model("(float[5] x) => (float[5] y) { y = Abs(x) }"), tuning=file)
    with pytest.raises(FileNotFoundError):
        bamako.load(NEGATIVE, tuning=tmp_path / "absent.txt")


def test_an_exception_in_the_callback_ends_the_search(capfd):
    def interrupt(done, total, task):
        assert done < total and task
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        bamako.load(NEGATIVE, tune="rapid", progress=interrupt)
    assert "panicked" not in capfd.readouterr().err


def test_a_profile_has_each_layer(tmp_path):
    profile = bamako.load(NEGATIVE).profile(X, runs=3)
    assert [(layer.name, layer.runs, layer.share) for layer in profile.layers] == [("flip", 3, 1)]
    assert "flip" in str(profile)
    profile.save_trace(tmp_path / "trace.json")
    assert "flip" in {event["name"] for event in json.loads((tmp_path / "trace.json").read_text())["traceEvents"]}
