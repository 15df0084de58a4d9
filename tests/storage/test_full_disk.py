"""A limit on the size of files fails a write part of the way through, as a full disk does."""

import os
import signal
from contextlib import contextmanager

import pytest

import bayesreg as br

resource = pytest.importorskip("resource")


@contextmanager
def room_for(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


@pytest.mark.parametrize("size", [0, 3_000, 40_000, 200_000])
def test_a_save_that_runs_out_of_room_loses_nothing(fit, tmp_path, size):
    path = tmp_path / "fit.nc"
    path.write_bytes(b"the old file")
    with pytest.raises(br.BayesregError, match="File too large"), room_for(size):
        fit.save(path, rows=True)
    assert path.read_bytes() == b"the old file"
    assert os.listdir(tmp_path) == ["fit.nc"]
    assert br.load(fit.save(path, rows=True)).idata.identical(fit.idata)


@pytest.mark.slow
def test_a_report_that_runs_out_of_room_loses_nothing(fit, tmp_path):
    before = fit.report(path := tmp_path / "report.html").read_bytes()
    with pytest.raises(br.BayesregError, match="File too large"), room_for(len(before) // 2):
        fit.report(path, title="Another")
    assert path.read_bytes() == before
    assert os.listdir(tmp_path) == ["report.html"]


@pytest.mark.parametrize("name", ["x" * 300, "x" * 300 + "/fit", "a\0b"], ids=["long", "long folder", "null"])
def test_an_impossible_name_is_refused(fit, tmp_path, name):
    for use in (fit.save, fit.report, br.load):
        with pytest.raises(br.BayesregError):
            use(tmp_path / name)
    assert not os.listdir(tmp_path)
