"""What only a separate process can show: imports, signals and pipes."""

import os
import select
import signal
import subprocess
import sys

import pytest

COMMAND = [sys.executable, "-m", "bayesreg"]
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and pipes")


def modules_after(*arguments):
    script = "import sys; from bayesreg.cli import main; print(main(sys.argv[1:]), *sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, text=True, check=True
    )
    status, *modules = done.stdout.splitlines()[-1].split()
    return int(status), set(modules)


@pytest.mark.parametrize(
    ("line", "expected"), [("", 0), ("--help", 0), ("--version", 0), ("report --help", 0), ("fit --oops", 2)]
)
def test_help_and_usage_errors_import_nothing_heavy(line, expected):
    status, modules = modules_after(*line.split())
    assert status == expected
    assert not modules & {"numpy", "pandas", "numba", "arviz"}


@pytest.mark.slow
def test_fitting_imports_no_modelling_or_plotting_library():
    status, modules = modules_after("fit", "diabetes")
    assert status == 0
    assert "numba" in modules
    assert not modules & {"pymc", "pytensor", "matplotlib", "arviz", "formulaic", "dask"}


@pytest.mark.slow
@posix
def test_a_closed_pipe_ends_quietly_and_the_file_is_saved(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    line = "experiment --repetitions 2 --p 3 --workers 1 --no-progress --save scores.csv"
    done = subprocess.run([*COMMAND, *line.split()], stdout=writer, stderr=subprocess.PIPE, cwd=tmp_path)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"Saved the scores to scores.csv.\n")
    assert (tmp_path / "scores.csv").exists()


@pytest.mark.slow
@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_disk_is_one_message():
    with open("/dev/full", "w") as full:
        line = "experiment --repetitions 2 --p 3 --workers 1 --no-progress"
        done = subprocess.run([*COMMAND, *line.split()], stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 2
    assert done.stderr == "bayesreg: error: The output could not be written: No space left on device.\n"


@pytest.mark.slow
@posix
@pytest.mark.parametrize(
    "line",
    ["fit diabetes --thin 1000000 --save fit.nc", "experiment --repetitions 5000 --p 100 --workers 2"],
)
def test_ctrl_c_stops_a_long_run(tmp_path, line):
    import termios

    screen, terminal = os.openpty()  # only a terminal gets the progress bar
    termios.tcsetwinsize(terminal, (24, 100))
    process = subprocess.Popen(
        [*COMMAND, *line.split()],
        stdout=subprocess.PIPE,
        stderr=terminal,
        cwd=tmp_path,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
    )
    try:
        err = b""
        while b"%" not in err:
            assert select.select([screen], [], [], 120)[0], err
            err += os.read(screen, 4096)
        os.killpg(process.pid, signal.SIGINT)  # as a terminal does
        out, _ = process.communicate(timeout=120)
        while select.select([screen], [], [], 0)[0]:
            err += os.read(screen, 4096)
    finally:
        process.kill()
        os.close(screen)
        os.close(terminal)
    assert (process.returncode, out) == (130, b"")
    assert b"bayesreg: interrupted." in err
    assert b"Traceback" not in err
    assert not list(tmp_path.iterdir())
