"""The outputs that the manual shows are true. `python -m tests.docs.pages` rewrites them."""

import re

import numpy as np
import pytest

from tests.docs.pages import PAGES, examples, outputs

NUMBER = re.compile(r"(?<![\w.])-?\d+(?:,\d{3})*(?:\.\d+)?(?:e[+-]\d+)?")
SEEDS = range(2, 12)
MOST_SDS = 8  # by Student's t, a true number is so far from the mean of ten others 3 times in 100,000


def words(output):
    return NUMBER.sub(" # ", output).split()


def numbers(output):
    return np.array([float(number.replace(",", "")) for number in NUMBER.findall(output)])


def require_true(shown, runs):
    """The words are those of the runs, and each number is within their Monte Carlo error and its rounding."""
    for run in runs:
        assert words(shown) == words(run)
    found = np.array([numbers(run) for run in runs])
    last_digit = np.array([10.0 ** -len(number.partition(".")[2]) for number in NUMBER.findall(shown)])
    allowed = MOST_SDS * found.std(axis=0, ddof=1) + 1.01 * last_digit
    untrue = np.abs(numbers(shown) - found.mean(axis=0)) > allowed
    assert not untrue.any(), f"{numbers(shown)[untrue]} should be about {found.mean(axis=0)[untrue]}"


@pytest.mark.slow
@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.stem)
def test_other_seeds_print_what_a_page_shows(page):
    runs = [outputs(page, seed) for seed in SEEDS]
    for example, *printed in zip(examples(page), *runs, strict=True):
        require_true(example["output"], printed)


@pytest.mark.parametrize("stale", ["s1 -5.40 1,000", "s1 5.01 1,000", "s2 -5.01 1,000", "s1 -5.01 2,000"])
def test_a_stale_output_fails(stale):
    runs = [f"s1 -5.0{digit} 1,000" for digit in range(4)]
    require_true("s1  -5.05  1,000", runs)
    with pytest.raises(AssertionError):
        require_true(stale, runs)
