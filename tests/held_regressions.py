"""A mode holds no rows, but its referees need them. So the tests note which regression each mode is of."""

from unittest import mock
from weakref import WeakKeyDictionary

import pytest

from bayesreg.estimates.estimate import Mode

_REGRESSIONS = WeakKeyDictionary()


def regression_of(mode):
    return _REGRESSIONS[mode]


@pytest.fixture(scope="session", autouse=True)
def note_regressions():
    make = Mode._at

    def noting(regression, *arguments, **details):
        mode = make(regression, *arguments, **details)
        _REGRESSIONS[mode] = regression
        return mode

    with mock.patch.object(Mode, "_at", noting):
        yield
