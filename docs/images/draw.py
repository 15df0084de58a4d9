"""Redraw the figures of the README and the manual: `python docs/images/draw.py`. It needs Chromium."""

import contextlib
import re
import subprocess
import tempfile
from pathlib import Path

from sklearn.datasets import load_diabetes

import bayesreg as br

FOLDER = Path(__file__).parent


def save(figure, name):
    figure.savefig(FOLDER / f"{name}.png", dpi=150, pil_kwargs={"optimize": True})


def main():
    X, y = load_diabetes(return_X_y=True, as_frame=True)
    lasso = br.fit(X, y, seed=1)
    save(br.plots.forest(lasso), "forest")
    save(br.plots.paths(lasso, width=8), "paths")

    train = load_diabetes(as_frame=True, scaled=False).frame[:400]
    train = train.assign(decade=train["age"] // 10)
    curved = br.fit("target ~ C(decade) + sex + bs(bmi, df=4) + bp + s2 + s3 + s5", train, seed=1)
    save(br.plots.terms(curved), "terms")

    manual = (FOLDER.parent / "survival.md").read_text(encoding="utf-8")
    with contextlib.chdir(FOLDER):  # where its example saves the curves
        exec("".join(re.findall(r"```python\n([^`]*)", manual)), {})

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
