"""The package as a user gets it: installed outside the checkout. Its dependencies are this environment's."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.skipif(os.name != "posix", reason="written for POSIX")]
ROOT = Path(__file__).parents[2]
COMPILING = "compiling the sampler"
# Cached as the real kernels are, and compiled in a moment. Importing those makes each look for a cache.
TINY_KERNEL = """
import bayesreg.sampling.gibbs.run
from bayesreg._numba.compiled import bind, compiled

@compiled
def successor(x):
    return x + 1

print(bind(successor, 1)(1))
"""


def call(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A new repository of the checkout's files as they stand, so that uncommitted work is tested too."""
    if not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    folder = tmp_path_factory.mktemp("repository")
    for name in call(
        "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT
    ).stdout.split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    author = ("-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false")
    for step in (("init",), ("add", "."), (*author, "commit", "--message", "Everything")):
        call("git", *step, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    """Built from the source distribution, which is thereby tested."""
    folder = tmp_path_factory.mktemp("dist")
    call(sys.executable, "-m", "build", "--outdir", folder, repository)
    (wheel,) = folder.glob("*.whl")
    return wheel


class Installation:
    def __init__(self, source, folder):
        self.site, self.work = folder / "site", folder / "work"
        self.work.mkdir()
        self.move_home(folder / "home")
        call(sys.executable, "-m", "pip", "install", "--no-deps", "--target", self.site, source)
        where = self.run(sys.executable, "-c", "import bayesreg; print(bayesreg.__file__)").stdout
        assert Path(where.strip()).is_relative_to(self.site)

    def move_home(self, folder):
        self.home = folder
        folder.mkdir()

    def run(self, *command):
        inherited = {
            name: value for name, value in os.environ.items() if not name.startswith(("NUMBA_", "XDG_"))
        }
        environment = inherited | {"PYTHONPATH": str(self.site), "HOME": str(self.home)}
        return call(*command, cwd=self.work, env=environment)

    def bayesreg(self, line):
        return self.run(self.site / "bin" / "bayesreg", *line.split())

    def lock(self, folder):
        """Make a folder unwritable. Root ignores permissions, so for root a file blocks each cache."""
        for each in [folder, *(path for path in folder.rglob("*") if path.is_dir())]:
            if each.name == "__pycache__":
                continue
            if os.geteuid() == 0:
                blocked = each / (".cache" if folder == self.home else "__pycache__")
                shutil.rmtree(blocked, ignore_errors=True)
                blocked.touch()
        call("chmod", "-R", "a-w", folder)


def test_the_wheel_holds_the_whole_package_and_nothing_else(wheel, repository):
    names = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    files = (path for path in (repository / "bayesreg").rglob("*") if path.is_file())
    assert names == {path.relative_to(repository).as_posix() for path in files}
    assert {"bayesreg/__init__.pyi", "bayesreg/py.typed"} <= names
    assert any(name.startswith("bayesreg/report/") and ".html" in name for name in names)
    assert not any("__pycache__" in name for name in names)


@pytest.mark.parametrize(
    ("options", "fits"),
    [
        ("--prior conjugate-normal", ["conjugate-normal"]),  # whose kernel is the quickest to compile
        pytest.param("", ["lasso", "ridge"], marks=pytest.mark.exhaustive),
    ],
    ids=["ridge", "default"],
)
def test_from_a_git_url_it_reports_and_compiles_once(repository, tmp_path, options, fits):
    installation = Installation(f"git+{repository.as_uri()}", tmp_path)
    done = installation.bayesreg(f"report diabetes {options} --out report.html")
    assert done.stdout.count("penalized") == done.stdout.count("\nbmi ") == len(fits)
    assert re.findall("== (.*) ==", done.stdout) == fits
    assert "bmi" in (installation.work / "report.html").read_text(encoding="utf-8")
    assert done.stderr.count(COMPILING) == 1
    assert COMPILING not in installation.bayesreg(f"fit diabetes {options}").stderr


@pytest.fixture(scope="module")
def locked(wheel, tmp_path_factory):
    installation = Installation(wheel, tmp_path_factory.mktemp("locked"))
    (installation.site / "bayesreg" / "tiny_kernel.py").write_text(TINY_KERNEL)
    installation.lock(installation.site)
    yield installation
    call("chmod", "-R", "u+w", installation.site)


@pytest.fixture
def read_only(locked, tmp_path):
    locked.move_home(tmp_path / "home")
    yield locked
    call("chmod", "-R", "u+w", locked.home)


def compiles_tiny_kernel(installation):
    done = installation.run(sys.executable, "-c", "import bayesreg.tiny_kernel")
    assert done.stdout == "2\n"
    return COMPILING in done.stderr


def test_from_a_wheel_and_read_only_it_caches_in_the_home_folder(read_only):
    before = set(read_only.site.rglob("*"))
    assert compiles_tiny_kernel(read_only)
    assert not compiles_tiny_kernel(read_only)
    assert set(read_only.site.rglob("*")) == before
    assert list(read_only.home.rglob("*.nbi"))


def test_it_runs_with_nowhere_to_keep_a_cache(read_only):
    read_only.lock(read_only.home)
    assert "report" in read_only.bayesreg("--help").stdout
    assert compiles_tiny_kernel(read_only)
    assert not [*read_only.site.parent.rglob("*.nbi"), *read_only.home.rglob("*.nbi")]
