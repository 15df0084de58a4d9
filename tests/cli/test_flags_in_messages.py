"""One message serves Python and the command line, by naming an argument and then its flag: sep= (--sep)."""

import ast
import re
from pathlib import Path

import pytest

import bayesreg as br
from bayesreg.families import FAMILIES
from bayesreg.priors import PRIORS
from bayesreg.sampling.settings import kernel_names

FLAG = re.compile(r"(?<![\w-])--[a-z][a-z-]*")
ADVICE = re.compile(r"\((--[a-z-]+) ([a-z][\w-]*)\)")
# The command line has these, so advice to set one must give its flag.
ARGUMENT = re.compile(
    r'(?<![\w(])(engine|kernel|draws|chains|thin|standardize|missing|unseen|family)=(?:"\w*"|(?:br\.)?[\w{}()]*)'
)


def texts(node):
    """Each string but the docstrings, with {} for whatever is formatted into it."""
    if isinstance(node, ast.JoinedStr):
        yield "".join(part.value if isinstance(part, ast.Constant) else "{}" for part in node.values)
    elif isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
    elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
        for child in ast.iter_child_nodes(node):
            yield from texts(child)


@pytest.fixture(scope="module")
def messages():
    files = Path(br.__file__).parent.rglob("*.py")
    return [text for file in files for text in texts(ast.parse(file.read_text(encoding="utf-8")))]


@pytest.fixture
def help_text(run):
    return "".join(
        run(f"{command} --help").out
        for command in ("", "fit", "report", "predict", "cross-predict", "experiment")
    )


@pytest.mark.slow
def test_every_flag_is_real(messages, help_text):
    offered = set(re.findall(r"(?m)^  (?:-h, )?(--[a-z-]+)", help_text))
    named = {flag for message in messages for flag in FLAG.findall(message)}
    assert "--sep" in named
    assert named <= offered


def test_every_value_that_is_advised_is_a_choice(messages, help_text):
    choices = {flag: words.split(",") for flag, words in re.findall(r"(--[a-z-]+) \{(.*?)\}", help_text)}
    choices |= {"--prior": PRIORS, "--family": FAMILIES, "--kernel": ["auto", *kernel_names()]}
    advised = {pair for message in messages for pair in ADVICE.findall(message) if pair[0] in choices}
    assert ("--missing", "drop") in advised
    assert not {(flag, value) for flag, value in advised if value not in choices[flag]}


def test_an_argument_is_followed_by_its_flag(messages):
    found = [match for message in messages for match in ARGUMENT.finditer(message)]
    assert found
    assert not [each.string for each in found if not each.string.startswith(f" (--{each[1]}", each.end())]
