"""The report's layout and its download in headless Firefox."""

import shutil

import pandas as pd
import pytest

from tests.report.firefox import Firefox, wait_for
from tests.report.test_browser import BOXES, DESKTOP, EFFECTS_EDGE, OVERFLOW

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("needs firefox on PATH")
    firefox = Firefox(program, tmp_path_factory.mktemp("firefox"))
    try:
        firefox.start()
        yield firefox
    finally:
        firefox.close()


@pytest.mark.parametrize("width", [375, DESKTOP])
@pytest.mark.parametrize("page", ["pair_page", "awkward_page", "homes_page"])
def test_it_fits_the_screen(firefox, page, width, request):
    firefox.open(request.getfixturevalue(page), width)
    assert firefox.evaluate("innerWidth") == width
    assert firefox.evaluate(OVERFLOW) == 0
    assert firefox.evaluate(EFFECTS_EDGE) < width
    assert firefox.evaluate("Math.min(...[...document.images].map(it => it.naturalWidth && it.width))") >= 280
    charts = "[...document.querySelectorAll('.row > svg')].map(it => it.getBoundingClientRect())"
    assert firefox.evaluate(f"{charts}.every(it => it.height >= 20 && it.width >= 100)")
    if width == DESKTOP:
        assert max(firefox.evaluate(f"{BOXES}.map(it => it.scrollWidth - it.clientWidth)")) == 0


def test_the_download_saves_a_file(firefox, homes, homes_page):
    firefox.call("Navigate", url=homes_page.as_uri())
    (link,) = firefox.call("FindElement", using="css selector", value="a[download]")["value"].values()
    firefox.call("ElementClick", id=link)
    saved = firefox.folder / "homes-coefficients.csv"
    wait_for(lambda: saved.exists() and saved.stat().st_size)
    means = pd.read_csv(saved, index_col="coefficient")["mean"]
    assert means.to_dict() == pytest.approx(homes.mean().coef.to_dict(), rel=1e-5)
