"""A report's text, read back from its HTML."""

import html
import io
import re
from urllib.parse import unquote

import pandas as pd


def text(markup):
    markup = re.sub(r'<wbr>|</?(?:b|dfn)>|<span class="guard">.</span>', "", markup)
    return " ".join(html.unescape(re.sub(r"<style>.*?</style>|<[^>]+>", " ", markup, flags=re.S)).split())


def section(markup, name):
    return re.search(rf'<section id="{name}">.*?</section>', markup, flags=re.S)[0]


def value(cell):
    return float(cell.replace("−", "-").replace(",", ""))


def numbers(sentence):
    return [
        value(each) for each in re.findall(r"(?<![\w.])−?\d[\d,]*(?:\.\d+)?(?:e−?\d+)?(?![\w%])", sentence)
    ]


def tables(markup, label):
    """Each table of that label, as {row: {column: cell}}."""
    found = []
    for table in re.findall(rf'aria-label="{label}".*?</table>', markup, flags=re.S):
        header, *rows = (
            [text(cell) for cell in re.findall(r"<t[hd]\b[^>]*>(.*?)</t[hd]>", row)]
            for row in re.findall(r'<tr\b(?! class="in-print").*?</tr>', table)
        )
        found.append({name: dict(zip(header[1:], cells, strict=True)) for name, *cells in rows})
    return found


def chart_names(markup):
    return [text(each) for each in re.findall(r'<div class="name">(.*?)(?: <small>|</div>)', markup)]


def download(markup):
    address = html.unescape(re.search(r'download="[^"]*coefficients.csv" href="([^"]*)"', markup)[1])
    return pd.read_csv(io.BytesIO(unquote(address.partition(",")[2]).encode()))


def code(markup, package):
    blocks = re.findall(rf'<code data-package="{package}">(.*?)</code>', markup, flags=re.S)
    return list(map(html.unescape, blocks))
