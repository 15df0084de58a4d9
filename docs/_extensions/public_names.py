"""Ties the site to the public names: each has a description, and each mention of one links to it."""

import inspect
import re
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from typing import Any

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment
from sphinx.util import logging

import bayesreg
from bayesreg.families.base import Family
from bayesreg.priors.base import Prior

MENTION = re.compile(r"br\.(?P<name>(?:plots\.)?\w+)|[Ff]it\.(?P<member>\w+)")
LITERAL_OR_BAR = re.compile(r"(`[^`]*`)|\|")
logger = logging.getLogger(__name__)


def public_members(kind: type) -> list[str]:
    """The other members of a prior or a family are for those who add one."""
    if issubclass(kind, Prior):
        return ["penalty", "from_penalty"] if _has_mode(kind) else []
    if issubclass(kind, Family):
        return []
    own = (base for base in kind.__mro__ if base.__module__.startswith("bayesreg"))
    members = {name: each for base in own for name, each in vars(base).items() if not name.startswith("_")}
    return [
        name
        for name, each in members.items()
        if isinstance(each, property | classmethod) or inspect.isfunction(each)
    ]


def _has_mode(kind: type[Prior]) -> bool:
    return kind is not bayesreg.Informative and kind().mode_obstacle is None


def public_objects() -> Iterator[tuple[str, Any]]:
    for module in bayesreg, bayesreg.plots:
        for name in module.__all__:
            path, each = f"{module.__name__}.{name}", getattr(module, name)
            yield path, each
            for member in public_members(each) if isinstance(each, type) else ():
                yield f"{path}.{member}", getattr(each, member)


def faults(path: str, each: Any, listed: bool) -> Iterator[str]:
    # A dataclass that has no docstring is given its signature for one.
    text = (each.__doc__ if isinstance(each, type) else inspect.getdoc(each)) or ""
    if not listed:
        yield f"{path} is not in the reference"
    if not text or text.startswith(f"{path.rpartition('.')[2]}("):
        yield f"{path} has no docstring"
    elif isinstance(each, property) and ":" in text.splitlines()[0]:
        yield f"{path} has a colon in its first line, and Sphinx would take what precedes it for a type"
    elif isinstance(each, type) and is_dataclass(each) and "\nAttributes\n" in inspect.cleandoc(text):
        described = " ".join(inspect.getdoc(base) or "" for base in each.__mro__)
        for name in (field.name for field in fields(each) if not field.name.startswith("_")):
            if not re.search(rf"(?m)^(\w+, )*{name}\b", described):
                yield f"{path}.{name} is not described"


def check_reference(app: Sphinx, env: BuildEnvironment) -> None:
    for path, each in public_objects():
        for fault in faults(path, each, listed=path in env.domains.python_domain.objects):
            logger.warning(fault)


def link_mentions(app: Sphinx, tree: nodes.document) -> None:
    """A mention of a name that does not exist is then a broken link."""
    for code in list(tree.findall(nodes.literal)):
        mention = MENTION.match(code.astext())
        if mention and not isinstance(code.parent, addnodes.pending_xref | nodes.reference):
            target = f"bayesreg.{mention['name'] or 'Fit.' + mention['member']}"
            link = addnodes.pending_xref(refdomain="py", reftype="obj", reftarget=target, refwarn=True)
            link.source, link.line = code.source, code.line
            code.replace_self(link)
            link += code


def escape_bars(app: Sphinx, what: str, name: str, each: Any, options: Any, lines: list[str]) -> None:
    """Docstrings write |b| for an absolute value, which reStructuredText would take for a substitution."""
    lines[:] = [LITERAL_OR_BAR.sub(lambda found: found[1] or r"\|", line) for line in lines]


def setup(app: Sphinx) -> None:
    classes = {each.__name__: each for _, each in public_objects() if isinstance(each, type)}
    members = {name: public_members(kind) for name, kind in classes.items()}  # for the template of a class
    app.config.autosummary_context = {"public_members": members}
    app.connect("autodoc-process-docstring", escape_bars)
    app.connect("doctree-read", link_mentions)
    app.connect("env-check-consistency", check_reference)
