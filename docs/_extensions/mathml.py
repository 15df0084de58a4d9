"""Typesets mathematics as MathML when the site is built, so that a page needs no script and no network."""

import re

from docutils import nodes
from docutils.utils.math.latex2mathml import tex2mathml
from sphinx.application import Sphinx
from sphinx.writers.html5 import HTML5Translator

# Browsers put a space on each side of these, and TeX does not.
TIGHT_OPERATOR = re.compile(r"<mo([^>]*>[|‖/]</mo>)")
# And they put none after the name of a function, as in log p.
BEFORE_ARGUMENT = re.compile(r"<mo>(?=&ApplyFunction;</mo>\s*<m(i|sub))")


def typeset(node: nodes.Element, *, as_block: bool) -> str:
    markup = TIGHT_OPERATOR.sub(r'<mo lspace="0" rspace="0"\1', tex2mathml(node.astext(), as_block))
    return BEFORE_ARGUMENT.sub('<mo rspace="0.17em">', markup)


def inline(translator: HTML5Translator, node: nodes.math) -> None:
    translator.body.append(typeset(node, as_block=False))
    raise nodes.SkipNode


def block(translator: HTML5Translator, node: nodes.math_block) -> None:
    translator.body.append(f'<div class="math">{typeset(node, as_block=True)}</div>')
    raise nodes.SkipNode


def setup(app: Sphinx) -> None:
    app.add_html_math_renderer("mathml", (inline, None), (block, None))
