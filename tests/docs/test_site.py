"""The checks that `make docs` makes can fail. CI runs them on the real site."""

import os
import subprocess
import sys

import pytest

from tests.docs.pages import ROOT

pytest.importorskip("sphinx")

PLANTED = """
bayesreg.Fit.r2.__doc__ = None
bayesreg.Gamma.__doc__ = "Gamma(shape: float, rate: float)"
bayesreg.Sampling.__doc__ = bayesreg.Sampling.__doc__.replace("thin", "")
"""
PAGE = r"""
# A page

[Absent](absent.md), `br.absent(x)`, `fit.gone`, `br.load(path)` and $\sigma^2$.

```{eval-rst}
.. autofunction:: bayesreg.load
```
"""


@pytest.mark.slow
def test_the_build_fails_on_broken_links_and_undocumented_names(tmp_path):
    (tmp_path / "conf.py").write_text((ROOT / "docs" / "conf.py").read_text(encoding="utf-8") + PLANTED)
    (tmp_path / "index.md").write_text(PAGE)
    done = subprocess.run(
        [sys.executable, "-m", "sphinx", "--quiet", "--fail-on-warning", tmp_path, tmp_path / "site"],
        env=os.environ | {"PYTHONPATH": str(ROOT / "docs" / "_extensions")},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    for fault in (
        "absent.md",
        "not found: bayesreg.absent",
        "not found: bayesreg.Fit.gone",
        "bayesreg.plots.forest is not in the reference",
        "bayesreg.Fit.r2 has no docstring",
        "bayesreg.Gamma has no docstring",
        "bayesreg.Sampling.thin is not described",
    ):
        assert fault in done.stderr
    assert "bayesreg.load" not in done.stderr
    assert "<msup>" in (tmp_path / "site" / "index.html").read_text(encoding="utf-8")
