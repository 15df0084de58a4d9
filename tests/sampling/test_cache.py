import importlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import bayesreg as br
from bayesreg._numba.compiled import _SOURCES

CONSTANT = """
from bayesreg._numba.compiled import compiled

@compiled
def constant():
    return {}
"""
CALLER = """
from bayesreg._numba.compiled import bind, compiled
from bayesreg.priors import constants

@compiled
def kernel(x):
    return x + constants.constant()

print(bind(kernel, 1)(1))
"""


@pytest.mark.slow
def test_a_kernel_is_cached_until_compiled_code_that_it_calls_changes(tmp_path):
    def run():
        environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
        command = [sys.executable, "-B", "-c", "import caller"]
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=True
        )
        return int(done.stdout), "compiling" in done.stderr

    package = tmp_path / "bayesreg"
    shutil.copytree(Path(br.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    (tmp_path / "caller.py").write_text(CALLER)
    (package / "priors" / "constants.py").write_text(CONSTANT.format(1))
    assert run() == (2, True)
    (package / "encoding" / "unrelated.py").write_text("VALUE = 1")
    assert run() == (2, False)
    (package / "priors" / "constants.py").write_text(CONSTANT.format(5))
    assert run() == (6, True)


TINY = """
from bayesreg._numba.compiled import bind, compiled, inlined

@compiled
def one():
    return 1

@inlined
def apply(function, x):
    return x + function()

@compiled
def kernel(x):
    return apply(one, x)

def main(x):
    print(bind(kernel, x)(x))
"""
# The imports come first, as Python's own files may be out of an unprivileged user's reach.
AS_NOBODY = """
import os, tiny
from bayesreg._numba import compiled
compiled.bind(lambda x: x, 1)
compiled._announcer.announced = False
print("ready", file=sys.stderr)
if os.geteuid() == 0:
    os.setgid(65534), os.setuid(65534)
"""
SMALL_FILES = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))"


@pytest.fixture
def folder():
    """Not pytest's own, which only its owner may enter."""
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o755)
        Path(name, "tiny.py").write_text(TINY)
        yield Path(name)


def run_tiny(folder, before="", x=1, **variables):
    """What the run said on stderr, once it has given the right answer."""
    environment = {name: each for name, each in os.environ.items() if not name.startswith(("NUMBA_", "XDG_"))}
    environment |= {
        "HOME": str(folder / "home"),
        "PYTHONPATH": str(Path(br.__file__).parents[1]),
        **variables,
    }
    command = [sys.executable, "-B", "-c", f"import sys\n{before}\nimport tiny; tiny.main({x})"]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.stdout == f"{x + 1}\n", done.stderr
    return done.stderr.rpartition("ready")[2]


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["nbc", "nbi"])
def test_a_truncated_file_costs_one_compilation(folder, suffix):
    run_tiny(folder)
    (file,) = folder.rglob(f"*.{suffix}")
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    assert "compiling" in run_tiny(folder)
    assert "compiling" not in run_tiny(folder)


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="needs POSIX limits")
def test_a_cache_that_cannot_be_written_is_reported_and_misleads_no_later_run(folder):
    run_tiny(folder, x=0.5)
    next(folder.rglob("*.nbi")).unlink()  # so the next index names the file that holds the code for floats
    assert "could not be kept (File too large)" in run_tiny(folder, SMALL_FILES)
    assert list((folder / "__pycache__").glob("*.nbi"))
    assert "compiling" in run_tiny(folder)


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
@pytest.mark.parametrize("is_named", [False, True], ids=["beside the code", "NUMBA_CACHE_DIR"])
def test_a_warmed_cache_serves_when_it_is_read_only(folder, is_named):
    variables = {"NUMBA_CACHE_DIR": str(folder / "cache")} if is_named else {}
    assert "compiling" in run_tiny(folder, **variables)
    for each in [folder, *folder.rglob("*")]:
        each.chmod(0o555)
    assert "compiling" not in run_tiny(folder, AS_NOBODY, **variables)


@pytest.mark.slow
def test_kernels_are_compiled_even_where_numba_is_disabled(folder):
    check = "import atexit, numba; atexit.register(lambda: print(numba.config.DISABLE_JIT, file=sys.stderr))"
    assert run_tiny(folder, check, NUMBA_DISABLE_JIT="1").endswith("1\n")


def test_nuts_is_refused_where_numba_is_disabled(monkeypatch):
    importlib.import_module("bayesreg.sampling.nuts")  # while its libraries can still compile
    monkeypatch.setattr("numba.config.DISABLE_JIT", 1)
    with pytest.raises(br.BayesregError, match="NUMBA_DISABLE_JIT"):
        br.fit([[0.0], [1.0], [3.0], [4.0]], [1.0, 0.0, 4.0, 3.0], engine="nuts")


def test_all_compiled_code_is_in_the_files_that_the_cache_watches():
    package = Path(br.__file__).parent
    files = [file for file in package.rglob("*.py") if "\n@compiled" in file.read_text("utf-8")]
    assert files
    assert set(files) <= {file for pattern in _SOURCES for file in package.glob(pattern)}
