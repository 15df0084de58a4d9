import pytest

import bayesreg as br

FIT = "fit data.csv --target y --seed 1 --prior spike-and-slab"


@pytest.mark.parametrize(
    ("flags", "prior"),
    [
        ("", br.SpikeAndSlab()),
        ("--slab conjugate-normal --lam 2 --inclusion 0.2", br.SpikeAndSlab(br.ConjugateNormal(2), 0.2)),
        (
            "--groups a=pair b=pair --inclusion 'Beta(1, 3)'",
            br.SpikeAndSlab(br.GroupLasso(groups={"a": "pair", "b": "pair"}), br.Beta(1, 3)),
        ),
    ],
)
def test_the_flags_give_the_librarys_fit(run, table, flags, prior):
    printed = run(f"{FIT} {flags} --format csv").frame()
    expected = br.fit(table, "y", prior=prior, seed=1).compare()
    assert list(printed) == list(expected)
    assert printed["inclusion"].tolist() == pytest.approx(expected["inclusion"].tolist())


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{FIT} --slab horseshoe", "Choose among conjugate-normal, group-lasso and park-casella."),
        (f"{FIT} --slab park-casella --groups a=1", "--groups does not apply"),
        (f"{FIT} --inclusion 2", "(--inclusion) must be a probability"),
        (f"{FIT} --inclusion 'Gamma(1, 1)'", "(--inclusion) must be a probability"),
        (f"{FIT} --engine nuts", "--engine gibbs"),
        ("fit data.csv --target y --inclusion 0.1", "--inclusion does not apply to park-casella"),
    ],
)
def test_flags_that_cannot_apply_are_refused(run, table, line, message):
    assert message in run(line).refusal()


def test_the_terms_are_printed(run, table):
    expected = br.fit(table, "y", prior=br.SpikeAndSlab(), seed=1).terms()
    printed = run(f"{FIT} --format json").json()["terms"]
    assert [row["importance"] for row in printed] == pytest.approx(expected["importance"].tolist())
    assert "n_columns" in run(FIT).out


@pytest.mark.slow
def test_a_number_is_the_horseshoes_slab(run, table):
    line = "report data.csv --target y --prior spike-and-slab horseshoe --slab 2 --expected 1 --out q.html"
    fits = run(f"{line} --draws 200 --format json").json()
    assert "slab=2" in fits["horseshoe"]["prior"]
    assert "slab=GroupLasso" in fits["spike-and-slab"]["prior"]
