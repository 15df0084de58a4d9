import gc
import signal
import threading
import time

import numpy as np
import pytest

import bayesreg as br
from bayesreg.design.design import Design
from bayesreg.encoding.dataset import make_dataset
from bayesreg.model import Regression
from bayesreg.sampling import threads as pool
from bayesreg.sampling.gibbs.chain import Chain
from bayesreg.sampling.gibbs.pilot import candidates
from bayesreg.sampling.gibbs.state import Draws


@pytest.mark.parametrize("terminal", [True, False])
@pytest.mark.parametrize("progress", [True, False])
def test_a_long_run_shows_a_bar_on_a_terminal_only(data, fit, monkeypatch, capsys, progress, terminal):
    monkeypatch.setattr("bayesreg._util.progress.QUIET_SECONDS", 0.0)
    monkeypatch.setattr("sys.stderr.isatty", lambda: terminal)
    fit(*data(40, 4), progress=progress)
    out, err = capsys.readouterr()
    assert not out
    assert ("Sampling" in err) == (progress and terminal)


def test_waiting_for_the_compiler_brings_no_bar(monkeypatch, capsys):
    clock = [1000.0]
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    monkeypatch.setattr("tqdm.std.time", lambda: clock[0])
    with pool.ChainPool(1, progress=True) as team:
        clock[0] += 20
        team.tick(0)
        team.tick(60)
        assert not capsys.readouterr().err
        clock[0] += 3
        team.tick(60)
        assert "120 sweeps" in capsys.readouterr().err


@pytest.fixture
def interruptible():
    """A shell starts its background jobs with SIGINT ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("interruptible")
@pytest.mark.parametrize("cores", [1, 2])
def test_ctrl_c_stops_every_chain(data, fit, monkeypatch, cores):
    tick, ticks, threads = pool.ChainPool.tick, [], set()

    def interrupting(self, sweeps):
        ticks.append(sweeps)
        threads.add(threading.current_thread())
        if len(ticks) == 10:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        assert len(ticks) < 500, "the chains went on"
        tick(self, sweeps)

    monkeypatch.setattr(pool.ChainPool, "tick", interrupting)
    with pytest.raises(KeyboardInterrupt):
        fit(*data(40, 4), thin=10**7, cores=cores)
    assert len(ticks) < 500
    assert not any(thread.is_alive() for thread in threads - {threading.main_thread()})


@pytest.mark.usefixtures("interruptible")
def test_ctrl_c_between_compiled_calls_is_always_an_interrupt():
    """With one sweep for each call, most of the time goes in passing the arguments."""
    X = np.random.default_rng(0).standard_normal((10, 2))
    design = Design.of(make_dataset(X, X[:, 0] ** 2))
    regression = Regression.of(design, br.ParkCasella(), None, br.StudentT())
    chain = Chain(candidates(regression, "block")[0], np.random.default_rng(0))
    draws = Draws.empty((1,), chain.state)

    def run_until_interrupted(delay):
        signal.setitimer(signal.ITIMER_REAL, delay)
        deadline = time.monotonic() + 30
        while time.monotonic() < deadline:
            chain.fill(draws, 1)

    before = signal.signal(signal.SIGALRM, lambda *_: signal.raise_signal(signal.SIGINT))
    gc.disable()  # Python drops an interrupt that lands in a collector's callback, and Hypothesis leaves one
    try:
        for delay in np.linspace(2e-4, 1e-3, 300):
            with pytest.raises(KeyboardInterrupt):
                run_until_interrupted(delay)
    finally:
        gc.enable()
        signal.signal(signal.SIGALRM, before)
