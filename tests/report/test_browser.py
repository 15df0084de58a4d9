"""The report in headless Chromium: offline, on a phone and in print."""

import base64
import io
import re
import shutil
import socket
import subprocess

import pandas as pd
import pytest

from tests.report.browser import Browser

PHONE, DESKTOP, PAPER = 320, 1280, 680  # CSS pixels; the last is A4 less the margins
OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"
BOXES = "[...document.querySelectorAll('.scroll')]"
EFFECTS_EDGE = "document.querySelector('[aria-label=Effects] th:nth-child(3)').getBoundingClientRect().right"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not (program := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    browser = Browser(program, tmp_path_factory.mktemp("profile"))
    try:
        browser.start()
        yield browser
    finally:
        browser.close()


@pytest.fixture(params=["pair_page", "awkward_page", "homes_page"])
def page(request, browser):
    return request.getfixturevalue(request.param)


def requests(browser):
    urls = [event["request"]["url"] for event in browser.happened("Network.requestWillBeSent")]
    return [url for url in urls if not url.startswith("data:")]


def test_the_tab_is_offline(browser, tmp_path):
    """Some versions of Chromium set `navigator.onLine` again for each new page, so that cannot show it."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        page = tmp_path / "online.html"
        page.write_text(f'<img src="http://127.0.0.1:{server.getsockname()[1]}/figure.png">')
        browser.open(page, DESKTOP)
    errors = [event["errorText"] for event in browser.happened("Network.loadingFailed")]
    assert errors == ["net::ERR_INTERNET_DISCONNECTED"]


@pytest.mark.slow
def test_it_needs_nothing_but_itself(browser, page):
    browser.open(page, DESKTOP)
    assert requests(browser) == [page.as_uri()]
    assert not browser.happened("Log.entryAdded")  # where a request that the page's policy blocked would show
    assert browser.evaluate("document.scripts.length") == 0
    widths = browser.evaluate("[...document.images].map(image => image.naturalWidth)")
    assert len(widths) >= 6
    assert min(widths) > 0
    assert browser.evaluate(
        "[...document.links].every(link => link.download || document.querySelector(link.hash))"
    )


@pytest.mark.parametrize("width", [PHONE, 768, DESKTOP])
def test_it_fits_the_screen(browser, page, width):
    browser.open(page, width)
    assert browser.evaluate("document.documentElement.clientWidth") >= width - 20  # less a scroll bar
    assert browser.evaluate("document.documentElement.scrollWidth") <= width
    assert browser.evaluate("Math.min(...[...document.images].map(image => image.width))") >= 280


def test_the_checks_catch_a_bad_page(browser, tmp_path):
    page = tmp_path / "bad.html"
    viewport = '<meta name="viewport" content="width=device-width, initial-scale=1">'
    page.write_text(f'{viewport}<img src="figure.png"><div style="width: 500px">wide</div>')
    browser.open(page, PHONE)
    assert (tmp_path / "figure.png").as_uri() in requests(browser)
    assert browser.evaluate("document.documentElement.scrollWidth") > PHONE


def test_names_show_as_text(browser, awkward_page):
    browser.open(awkward_page, DESKTOP)
    assert browser.evaluate("document.title") == "</title><b>R&D</b>"
    assert "<script>alert(1)</script>" in browser.evaluate("document.body.innerText")


def test_a_copied_table_pastes_as_numbers_and_its_names_as_text(browser, awkward, awkward_page):
    browser.open(awkward_page, DESKTOP)
    copied = browser.evaluate(
        "getSelection().selectAllChildren(document.querySelector('#coefficients table')); `${getSelection()}`"
    )
    pasted = pd.read_csv(io.StringIO(copied), sep="\t", index_col=0, quoting=3)
    assert len(pasted) == 9
    assert all(dtype.kind in "if" for dtype in pasted.dtypes)
    assert pasted["mean"].min() == pytest.approx(awkward.mean().coef.min(), rel=1e-3)
    assert {"'=A1+1", "x" * 90} <= set(pasted.index)


def test_the_download_saves_a_file(browser, homes, homes_page, tmp_path):
    browser.open(homes_page, DESKTOP)
    browser.call("Page.setDownloadBehavior", behavior="allow", downloadPath=str(tmp_path))
    browser.evaluate("document.querySelector('a[download]').click(); 0")
    while not any(each["state"] != "inProgress" for each in browser.happened("Page.downloadProgress")):
        browser.events.append(browser.receive())
    saved = pd.read_csv(tmp_path / "homes-coefficients.csv", index_col="coefficient")
    assert saved["mean"].to_dict() == pytest.approx(homes.mean().coef.to_dict(), rel=1e-5)


def test_a_phone_shows_each_interval_beside_its_name(browser, homes_page):
    browser.open(homes_page, 375)
    edge = "document.querySelector('#coefficients th:nth-child(4)').getBoundingClientRect().right"
    assert browser.evaluate("document.querySelector('#coefficients th:nth-child(4)').innerText") == "97.5%"
    assert browser.evaluate(edge) < 375


def test_a_phone_shows_each_effect_and_no_table_traps_a_swipe(browser, homes_page):
    browser.open(homes_page, 375)
    assert browser.evaluate(EFFECTS_EDGE) < 375
    assert max(browser.evaluate(f"{BOXES}.map(it => it.scrollHeight - it.clientHeight)")) == 0
    hinted = "it => it.previousElementSibling.matches('.on-phone')"
    assert browser.evaluate(f"{BOXES}.filter(it => it.scrollWidth > it.clientWidth).every({hinted})")


def test_no_table_is_clipped_on_a_desktop(browser, page):
    browser.open(page, DESKTOP)
    assert max(browser.evaluate(f"{BOXES}.map(it => it.scrollWidth - it.clientWidth)")) == 0


@pytest.mark.parametrize("width", [375, DESKTOP])
def test_a_long_name_breaks_only_between_its_words(browser, homes_page, width):
    browser.open(homes_page, width)
    lines = browser.evaluate(
        """[...document.querySelectorAll('.name, .numeric tbody th')].flatMap(it => [...it.childNodes])
        .filter(node => node.nodeType == 3 && /^\\S+$/.test(node.data)).map(node => {
            const range = new Range(); range.selectNode(node); return range.getClientRects().length })"""
    )
    assert set(lines) == {1}


def test_headers_and_navigation_stay_in_view(browser, pair_page):
    browser.open(pair_page, DESKTOP)
    tops = browser.evaluate(
        """const box = document.querySelector('#coefficients .scroll');
        box.style.maxHeight = '100px'; box.scrollIntoView(); box.scrollTop = 90;
        [document.querySelector('nav'), box.querySelector('thead th'), box]
        .map(it => it.getBoundingClientRect().top)"""
    )
    assert tops[0] == 0
    assert tops[1] == pytest.approx(tops[2], abs=1)


def test_it_follows_a_dark_theme(browser, pair_page):
    browser.open(pair_page, DESKTOP)
    paper = "Number(getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0])"
    assert browser.evaluate(paper) == 255
    browser.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": "dark"}])
    try:
        assert browser.evaluate(paper) < 50
    finally:
        browser.call("Emulation.setEmulatedMedia", features=[])


def test_nothing_is_cut_off_in_print(browser, page):
    browser.open(page, PAPER)
    browser.call("Emulation.setEmulatedMedia", media="print")
    try:
        assert browser.evaluate(OVERFLOW) == 0
        hidden = "[...document.querySelectorAll('.scroll, pre')].map(it => it.scrollWidth - it.clientWidth)"
        assert max(browser.evaluate(hidden)) == 0
    finally:
        browser.call("Emulation.setEmulatedMedia", media="")


@pytest.mark.parametrize(
    ("inches", "most"), [(11.69, 14), (5.0, 40)], ids=["A4", "shorter-than-the-findings"]
)
def test_it_prints(browser, pair_page, inches, most):
    browser.open(pair_page, DESKTOP)
    pdf = base64.b64decode(browser.call("Page.printToPDF", paperWidth=8.27, paperHeight=inches)["data"])
    assert 5 <= len(re.findall(rb"/Type /Page\b", pdf)) <= most
    if not shutil.which("pdftotext"):
        pytest.skip("reading the printed text needs pdftotext on PATH")
    text = subprocess.run(["pdftotext", "-", "-"], input=pdf, capture_output=True, check=True).stdout.decode()
    pages = text.split("\f")[:-1]
    assert "Bayesian regression of target" in pages[0]
    assert "have a clear effect" in " ".join(pages[0].split())
    assert "Every coefficient: ridge" in text
    assert all(each.strip() for each in pages)
