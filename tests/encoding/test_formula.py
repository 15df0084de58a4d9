"""What formulas mean, what they refuse, and that neither they nor a saved encoding can run code."""

import json
import re

import formulaic
import numpy as np
import pandas as pd
import pytest

from bayesreg import BayesregError, BayesregWarning
from bayesreg.encoding.dataset import make_dataset
from bayesreg.storage.encoding import encoder_from_dict, encoder_to_dict, usage_from_dict, usage_to_dict

AWKWARD = ["b-foo", "fixed acidity", "CO(GT)", "1377", "km/h", "σ²", "$a$", "chain", "sigma", "log", "class"]


@pytest.fixture
def table():
    rng = np.random.default_rng(1)
    table = pd.DataFrame(rng.uniform(1, 2, (60, 4)), columns=["a", "b", "c", "y"])
    return table.assign(g=rng.choice(list("pqr"), 60), s=rng.choice(["f", "m"], 60), k=rng.integers(1, 4, 60))


def through_json(coder):
    return encoder_from_dict(json.loads(json.dumps(encoder_to_dict(coder), allow_nan=False)))


@pytest.mark.parametrize(
    ("formula", "names", "intercept"),
    [
        ("y ~ . - g - k", "a b c s[m]", True),
        ("log(y) ~ . - g - s", "a b c k", True),
        ("y ~ a - 1", "a", False),
        ("y ~ 0 + s", "s[f] s[m]", False),
        ("y ~ a * s", "a s[m] a:s[m]", True),
        ("y ~ a:s", "a:s[f] a:s[m]", True),
        ("y ~ (a + b + c)**2 - b:a", "a b c a:c b:c", True),
        ("y ~ s / a", "s[m] s[f]:a s[m]:a", True),
        ("y ~ C(k)", "C(k)[1] C(k)[2] C(k)[3]", True),
        ("y ~ C(g, reference='q')", "C(g)[p] C(g)[r]", True),
        ("I(y - a) ~ a", "a", True),
        ("Y ~ A", "a", True),
    ],
)
def test_terms(table, formula, names, intercept):
    coder = make_dataset(formula, table).encoder
    assert (coder.names, coder.intercept) == (tuple(names.split()), intercept)


@pytest.mark.parametrize(
    "terms",
    [
        "log(a) + np.sqrt(b) + I(a**2 - b / 3) + I(c > 1.5)",
        "center(a) + scale(b)",
        "poly(a, 3) + poly(b, degree=2, raw=True)",
        "bs(a, df=5):b",
        "cr(a, df=4)",
        "g * a",
        "s * g",
        "s:g + a",
        "g / a + s:b",
        "(a + s + C(k))**2",
    ],
)
def test_columns_span_what_formulaic_builds(table, terms):
    data = make_dataset(f"y ~ {terms}", table)
    ours = np.column_stack([np.ones(len(table)), data.X])
    theirs = formulaic.model_matrix(terms, table).to_numpy(float)
    assert len({np.linalg.matrix_rank(each) for each in (ours, theirs, np.hstack([ours, theirs]))}) == 1
    # What was learned from all the rows is reused for two of them.
    np.testing.assert_allclose(through_json(data.encoder).transform(table[3:5]), data.X[3:5], atol=1e-13)


def test_values(table):
    data = make_dataset("log(y) ~ I(-a**2 + 1) + scale(b) + c:g", table)
    slopes = [table.c * (table.g == level) for level in "pqr"]
    expected = [1 - table.a**2, (table.b - table.b.mean()) / table.b.std(), *slopes]
    np.testing.assert_allclose(data.X, np.column_stack(expected), atol=1e-14)
    np.testing.assert_array_equal(data.y, np.log(table.y))


def test_names_are_never_code():
    table = pd.DataFrame(np.random.default_rng(2).uniform(1, 2, (5, len(AWKWARD))), columns=AWKWARD)
    spelled = " + ".join(f"`{name}`" for name in AWKWARD)
    for arguments in [
        (table.assign(y=1.0), "y"),
        *((f, table.assign(y=1.0)) for f in ("y ~ .", f"y ~ {spelled}")),
    ]:
        data = make_dataset(*arguments)
        assert through_json(data.encoder).names == tuple(AWKWARD)
        np.testing.assert_array_equal(data.X, table)
    for name in AWKWARD:
        data = make_dataset(f"y ~ log(`{name}`)", table.assign(y=1.0))
        np.testing.assert_array_equal(through_json(data.encoder).transform(table)[:, 0], np.log(table[name]))


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ aa", "Did you mean 'a'?"),
        ("y ~ . - zz", "no column 'zz'"),
        ("y ~ fixed acidity", "backticks: `fixed acidity`"),
        ("~ a", "needs a response"),
        ("y + a ~ b", "one column or one expression"),
        ("y ~ 0", "no predictors"),
        ("y ~ (a + b", "cannot be read"),
        ("y ~ a | g", "needs brackets"),
        ("y ~ a**2", "write I(a**2)"),
        ("y ~ I(a^2)", "with **, not ^"),
        ("y ~ 2 * a", "2 is not a term"),
        ("y ~ y", "would predict itself"),
        ("log(y) ~ a + y", "would predict itself"),
        ("y ~ a + I(y * 2)", "would predict itself"),
        ("y ~ log(a - 5)", "not a finite number in row 0"),
        ("y ~ log(g)", "which is not a number"),
        ("y ~ log(a, b)", "takes 1 argument"),
        ("y ~ poly(k, 3)", "less than the number of distinct values, 3"),
        ("y ~ poly(a, 1000000)", "up to 100"),
        ("y ~ log(poly(a, 2))", "cannot be the argument"),
        ("poly(y, 2) ~ a", "must be one column"),
        ("y ~ C(g, reference='z')", "the levels are 'p', 'q' and 'r'"),
        ("y ~ I(9**9**9 * a)", "not a finite number"),
        (f"y ~ I({' + '.join(['a'] * 200)})", "nests more than 100"),
    ],
    ids=lambda text: text[:30],
)
def test_refusals(table, formula, message):
    with pytest.raises(BayesregError, match=re.escape(message)):
        make_dataset(formula, table.assign(**{"fixed acidity": 1.0}))


@pytest.mark.parametrize(
    "code",
    [
        "open('ran', 'w')",
        "I(a + open('ran', 'w').write('x'))",
        "{__import__('pathlib').Path('ran').touch()}",
        "np.save('ran', a)",
        "a.to_csv('ran')",
        "I([open('ran', 'w') for _ in a])",
        "I((lambda: open('ran', 'w'))())",
        "poly(a, degree=open('ran', 'w'))",
        "C(g, reference=open('ran', 'w'))",
    ],
)
def test_a_formula_runs_no_code(table, code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(BayesregError):
        make_dataset(f"y ~ {code}", table)
    assert list(tmp_path.iterdir()) == []


def test_a_saved_encoding_runs_no_code(table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved = json.dumps(encoder_to_dict(make_dataset("y ~ log(a)", table).encoder))
    for function in ("eval", "save", "__import__", "Q", "hashed"):
        with pytest.raises(BayesregError, match=f"cannot use {function}"):
            encoder_from_dict(json.loads(saved.replace('"log"', f'"{function}"')))
    relabeled = encoder_from_dict(json.loads(saved.replace("log(a)", "open('ran', 'w')")))
    np.testing.assert_array_equal(relabeled.transform(table)[:, 0], np.log(table.a))
    assert list(tmp_path.iterdir()) == []


def damaged(saved):
    """Every copy of some JSON data in which one part is replaced or taken out."""
    yield from (None, "x", -1, 10**400, float("nan"), [], {}, [["x"]])
    if isinstance(saved, dict):
        for key, value in saved.items():
            yield {name: each for name, each in saved.items() if name != key}
            yield from (saved | {key: other} for other in damaged(value))
    elif isinstance(saved, list):
        for j, value in enumerate(saved[:4]):
            yield saved[:j] + saved[j + 1 :]
            yield from ([*saved[:j], other, *saved[j + 1 :]] for other in damaged(value))


@pytest.mark.slow
def test_a_damaged_encoding_is_refused_or_gives_finite_numbers(table):
    table.loc[0, "c"] = np.nan
    formula = "log(y) ~ s + poly(a, 2) + bs(b, df=4) + cr(b, df=3) + scale(c)"
    coder, new, refused = make_dataset(formula, table, missing="impute").encoder, table[:2], 0
    for saved in damaged(encoder_to_dict(coder)):
        try:
            loaded = encoder_from_dict(saved)
            matrix = loaded.transform(new)
        except BayesregError:
            refused += 1
        else:
            assert matrix.shape == (2, len(loaded.names))
            assert np.isfinite(matrix).all()
    assert refused > 500


def test_lost_state_is_not_learned_again_from_the_new_rows(table):
    saved = encoder_to_dict(make_dataset("y ~ center(a)", table).encoder)
    saved["expressions"][0][1][3] = {}
    with pytest.raises(BayesregError, match="damaged"):
        encoder_from_dict(saved).transform(table[:2])


def test_usage_survives_saving(table):
    table.loc[0, "c"] = np.nan
    usage = make_dataset(table, "y", missing="drop").usage
    assert usage_from_dict(json.loads(json.dumps(usage_to_dict(usage)))) == usage
    with pytest.raises(BayesregError, match="damaged"):
        usage_from_dict(usage_to_dict(usage) | {"imputed": 3})


@pytest.mark.parametrize("term", ["poly(x, 0)", "poly(x, True)", "bs(x, knots=[2, [3]])", "cr(x, knots=3)"])
def test_an_option_that_gives_no_basis_is_refused(term):
    table = pd.DataFrame({"x": np.arange(9.0), "y": np.arange(9.0) ** 2})
    with pytest.raises(BayesregError, match=r"must be a (whole number|list of numbers)"):
        make_dataset(f"y ~ {term}", table)


@pytest.mark.parametrize(
    ("term", "least"),
    [
        ("bs(x, df=0)", 3),
        ("bs(x, 0)", 3),
        ("bs(x, df=2)", 3),
        ("bs(x, df=0, degree=1)", 1),
        ("bs(x, df=0, degree=0)", 1),
        ("bs(x, degree=0)", 1),
        ("cr(x, df=0)", 3),
        ("cr(x, df=2)", 3),
    ],
)
def test_a_spline_with_too_few_degrees_of_freedom_is_refused(term, least):
    table = pd.DataFrame({"x": np.sqrt(np.arange(12)), "y": np.arange(12) % 5})
    with pytest.raises(BayesregError, match=rf"(at least|equal to) {least}\b"):
        make_dataset(f"y ~ {term}", table)


@pytest.mark.parametrize(("term", "width"), [("bs(x, df=3)", 3), ("bs(x, knots=[2], degree=0)", 1)])
def test_the_smallest_splines(term, width):
    table = pd.DataFrame({"x": np.sqrt(np.arange(12)), "y": np.arange(12) % 5})
    assert make_dataset(f"y ~ {term}", table).X.shape == (12, width)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("term", ["bs(a, df=4)", "bs(a, df=6, degree=2)", "bs(a, knots=[1.5], degree=1)"])
def test_a_b_spline_follows_its_tangents_beyond_the_training_rows(table, term):
    coder = through_json(make_dataset(f"y ~ {term}", table).encoder)
    for end, outward in ((table["a"].min(), -1), (table["a"].max(), 1)):
        steps = np.array([-1e-7, 0, 0.01, 0.5])
        before, at, *beyond = coder.transform(pd.DataFrame({"a": end + outward * steps}))
        np.testing.assert_allclose(beyond, at + np.outer(steps[2:], (at - before) / 1e-7), atol=1e-5)


@pytest.mark.parametrize("pile", [np.maximum, np.minimum])
def test_a_b_spline_continues_where_its_knots_repeat_at_a_bound(table, pile):
    table["a"] = pile(table["a"], 1.5)
    coder = make_dataset("y ~ bs(a, df=7)", table).encoder
    for end, outward in ((table["a"].min(), -1), (table["a"].max(), 1)):
        steps = np.array([-2e-8, -1e-8, 0, 0.1])
        inner, outer, at, beyond = coder.transform(pd.DataFrame({"a": end + outward * steps}))
        np.testing.assert_allclose(beyond, at + 0.1 * (outer - inner) / 1e-8, atol=1e-4)


def test_a_b_spline_far_from_the_training_rows(table):
    far = pd.DataFrame({"a": [table["a"].max(), 15]})
    with pytest.warns(BayesregWarning, match="15 lies far outside"):
        make_dataset("y ~ bs(a, df=4)", table).encoder.transform(far)
    for term in ("bs(a, df=2, degree=0)", "bs(a, df=4, extrapolation='clip')"):
        np.testing.assert_array_equal(*make_dataset(f"y ~ {term}", table).encoder.transform(far))
    with pytest.raises(BayesregError, match="beyond upper and/or lower bounds"):
        make_dataset("y ~ bs(a, df=4, extrapolation='raise')", table).encoder.transform(far)
