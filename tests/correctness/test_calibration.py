"""The calibration study's own machinery. `make calibration` runs it at full size."""

from collections import Counter

import numpy as np
import pytest

from studies import calibration, ranks
from tests.correctness.verdict import LEVEL, SEED


def result(values, *, planted=False, refused=0):
    kernels = Counter(block=len(values))
    return ranks.Ranks("model", "tall", planted, len(values) + refused, kernels, {"b": values})


def test_a_study_passes_only_if_the_control_alone_raises_an_alarm():
    even = np.arange(500) % (ranks.DRAWS + 1)
    right, control = result(even), result(even // 2, planted=True)
    assert right.coverage == 0.9
    assert ranks.passed([right, control])
    assert not ranks.passed([result(even // 2), control])
    assert not ranks.passed([right, result(even, planted=True)])
    assert not ranks.passed([result(even, refused=50), control])


@pytest.mark.slow
def test_a_small_study_is_calibrated():
    assert calibration.calibrate("ParkCasella", "tall", 100, SEED).worst[0] > LEVEL


@pytest.mark.slow
def test_the_command_rewrites_only_its_part_of_the_page(tmp_path, monkeypatch):
    few = {name: calibration.MODELS[name] for name in ("ElasticNet", "Bernoulli", "planted bug")}
    monkeypatch.setattr(calibration, "MODELS", few)
    page = tmp_path / "validation.md"
    page.write_text(f"before\n{ranks.START}\nstale\n{ranks.END}\nafter\n", "utf-8")
    status = calibration.main(["--datasets", "2", "--jobs", "1", "--docs", str(tmp_path)])
    assert status == 1, "two data sets cannot catch the control"
    lines = page.read_text("utf-8").splitlines()
    assert (lines[:2], lines[-2:]) == (["before", ranks.START], [ranks.END, "after"])
    assert "stale" not in lines
    assert sum(" | tall | " in line for line in lines) == len(calibration.MODELS)
    assert (tmp_path / "images" / "calibration.png").stat().st_size > 10_000
