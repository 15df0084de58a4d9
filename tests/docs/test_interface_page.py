import inspect
import re
from dataclasses import fields, is_dataclass
from pathlib import Path

import bayesreg as br
from bayesreg.families.base import Family
from bayesreg.priors.base import Prior

PAGE = (Path(__file__).parents[2] / "docs" / "interface.md").read_text(encoding="utf-8")
FIRST_CELLS = " ".join(re.findall(r"^\| (`.*?) \|", PAGE.partition("## The saved file")[0], re.MULTILINE))
ENTRIES = dict(re.findall(r"`([\w.]+)(?:\((.*?)\))?`", FIRST_CELLS))
INTERNAL = {*dir(Prior), *dir(Family)}  # the extension points, which are not promised


def test_the_page_lists_exactly_the_public_names():
    members = {f"fit.{name}" for name in dir(br.Fit) if not name.startswith("_")}
    assert set(ENTRIES) == set(br.__all__) | members


def test_the_page_names_every_member_of_a_description_or_result():
    named = set(re.findall(r"\w+", " ".join(re.findall(r"`(.*?)`", PAGE))))
    classes = [each for name in br.__all__ if is_dataclass(each := getattr(br, name))]
    members = {
        f"{each.__name__}.{name}"
        for each in classes
        for name in (*dir(each), *(field.name for field in fields(each)))
        if not name.startswith("_") and name not in named and name not in INTERNAL
    }
    assert br.Mode in classes
    assert members <= {"Usage.to_dict", "Usage.from_dict"}  # for saved files, and not promised


def test_the_arguments_on_the_page_exist():
    for name, shown in ENTRIES.items():
        target = getattr(br.Fit, name[4:]) if name.startswith("fit.") else getattr(br, name)
        if shown:
            actual = set(inspect.signature(target).parameters) - {"self"}
            listed = set(re.findall(r"\w+", shown))
            assert listed <= actual if "..." in shown else listed == actual, name


def test_the_page_explains_every_option_of_fit():
    options = ", ".join(re.findall(r"^\| ([a-z_, ]+) \|.*\|.*\|$", PAGE, re.MULTILINE)).split(", ")
    assert set(options) - {"option"} == set(inspect.signature(br.fit).parameters) - {"X", "y"}
