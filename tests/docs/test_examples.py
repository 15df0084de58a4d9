"""The examples of the README and the manual run, and so do the notebooks."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.docs.pages import PAGES, ROOT, blocks

NOTEBOOKS = sorted(ROOT.glob("docs/notebooks/*.ipynb"))
# The first author and the year, as in "Zou (2006)", "(Polson et al. 2013)" or "(Liu and Sabatti 2000)".
CITATION = re.compile(
    r"([A-Z]\w+)(?:, [A-Z]\w+)*(?: and(?: van)?(?: [A-Z]\w+)+| et al\.)? \(?((?:19|20)\d\d)\)"
)


def run(command, folder):
    environment = {name: value for name, value in os.environ.items() if name != "BAYESREG_DATA"}
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{environment['PATH']}"
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def name_of(path):
    return path.relative_to(ROOT).as_posix()


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python").strip()], ids=name_of)
def test_the_python_on_a_page_runs(page, tmp_path):
    run([sys.executable, "-c", f"exec(compile({blocks(page, 'python')!r}, {str(page)!r}, 'exec'))"], tmp_path)


@pytest.mark.slow
def test_the_commands_on_the_command_line_page_run(tmp_path, monkeypatch, capsys):
    """In this process, since importing takes longer than most of them."""
    from bayesreg.cli import main

    page = ROOT / "docs" / "how-to" / "command-line.md"
    script = blocks(page, "sh")
    assert all(
        f"bayesreg {command} " in script
        for command in ("fit", "report", "predict", "cross-predict", "experiment")
    )
    monkeypatch.chdir(tmp_path)
    exec(blocks(page, "python"), {})  # which writes the example files
    for line in filter(None, script.splitlines()):
        program, *arguments = shlex.split(line.partition(" > ")[0], comments=True)
        status, printed = main(arguments), capsys.readouterr()
        assert (program, status) == ("bayesreg", 0), f"{line}\n{printed.err}"
        assert printed.out


def prose(page):
    text = page.read_text(encoding="utf-8")
    if page.suffix == ".md":
        return text
    cells = json.loads(text)["cells"]
    return "".join(line for cell in cells if cell["cell_type"] == "markdown" for line in cell["source"])


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


# `make docs` checks the links of the site, which has only a part of these pages.
@pytest.mark.parametrize("page", [ROOT / "README.md", ROOT / "models" / "README.md"], ids=name_of)
def test_links_lead_to_files_and_headings(page):
    for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{target.name} has no heading for #{anchor}"


def test_every_work_that_is_cited_is_among_the_references():
    listing = ROOT / "docs" / "references.md"
    listed = set(re.findall(r"(?m)^- (\w+),.*?\((\d{4})\)", prose(listing)))
    files = [
        *PAGES,
        *(file for name in ("bayesreg", "models", "studies") for file in ROOT.glob(f"{name}/**/*.py")),
    ]
    text = " ".join(" ".join(file.read_text("utf-8") for file in files if file != listing).split())
    cited = set(CITATION.findall(text))
    assert ("Park", "2008") in cited
    assert cited <= listed


# CI runs the one that extends the PyMC model, which the manual's examples do not.
@pytest.mark.parametrize(
    "path",
    [
        pytest.param(path, marks=pytest.mark.slow if "extending" in path.name else pytest.mark.exhaustive)
        for path in NOTEBOOKS
    ],
    ids=name_of,
)
def test_a_notebook_runs(path, tmp_path, monkeypatch):
    import nbformat
    from nbclient import NotebookClient

    monkeypatch.delenv("MPLBACKEND", raising=False)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    NotebookClient(nbformat.read(path, as_version=4), timeout=1200).execute(cwd=str(tmp_path))


@pytest.mark.parametrize("path", NOTEBOOKS, ids=name_of)
def test_a_notebook_is_stored_with_clean_outputs(path):
    """To refresh one, run `jupyter execute --inplace NOTEBOOK` once the samplers have been compiled."""
    text = path.read_text(encoding="utf-8")
    cells = [cell for cell in json.loads(text)["cells"] if cell["cell_type"] == "code"]
    outputs = [output for cell in cells for output in cell["outputs"]]

    assert [cell["execution_count"] for cell in cells] == list(range(1, len(cells) + 1))
    assert any("image/png" in output.get("data", {}) for output in outputs)
    assert not [
        output for output in outputs if output["output_type"] == "error" or output.get("name") == "stderr"
    ]
    words = json.dumps([output.get("text") or output["data"].get("text/plain") for output in outputs])
    assert not re.search(r"site-packages|/(tmp|home|Users|root)/", words), "a path of the machine"
    assert "\\r" not in words, "a progress bar"
    assert "widget" not in text
    assert len(text) < 1_000_000
