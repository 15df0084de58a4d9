"""Redraw the figures of the README and the manual: `python docs/images/draw.py`. It needs Chromium."""

import contextlib
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import matplotlib
from sklearn.datasets import load_diabetes

import bayesreg as br

FOLDER = Path(__file__).resolve().parent
# The image that each page's examples save.
PAGES = {"../README.md": "posterior.png", "tutorial.md": "forest.png", "how-to/survival.md": "survival.png"}


def main():
    for page, image in PAGES.items():
        code = "".join(re.findall(r"```python\n([^`]*)", (FOLDER.parent / page).read_text(encoding="utf-8")))
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            with matplotlib.rc_context({"savefig.dpi": 150}):
                exec(code, {})
            shutil.copy(image, FOLDER)

    table = load_diabetes(as_frame=True, scaled=False).frame
    with tempfile.TemporaryDirectory() as folder:
        page = br.fit("log(target) ~ .", table, seed=1).report(
            Path(folder, "report.html"), title="Diabetes progression", source="the diabetes data"
        )
        flags = ["--headless", "--no-sandbox", "--hide-scrollbars", "--window-size=1150,640"]
        target = f"--screenshot={FOLDER / 'report.png'}"
        subprocess.run(["chromium", *flags, target, page.as_uri()], check=True, capture_output=True)


if __name__ == "__main__":
    main()
