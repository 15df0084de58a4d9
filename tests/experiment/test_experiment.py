import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import Lasso, Ridge, lasso_path
from sklearn.model_selection import KFold
from statsmodels.stats.proportion import proportion_confint

from bayesreg import BayesregError
from bayesreg.experiment import Experiment, paths, run_experiment
from bayesreg.experiment.repetition import GRIDS, Repetition
from studies.experiment import p_value


@pytest.mark.parametrize(("n", "p"), [(560, 500), (560, 1), (100, 99), (100, 300)])
def test_the_lasso_path_is_optimal_at_every_penalty(n, p):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, p))
    y = X @ rng.laplace(0, 25, p) + rng.normal(0, 0.2 * p, n)
    X, y, grid = X - X.mean(axis=0), y - y.mean(), GRIDS["lasso"]

    path = paths.lasso_path(X.T @ X, X.T @ y, grid)

    gradient = X.T @ (y[:, None] - X @ path)
    violation = np.where(path == 0, np.abs(gradient) - grid, np.abs(gradient - grid * np.sign(path)))
    assert (violation / grid).max() < 1e-3  # the grid's step is 6e-2
    assert violation.max() < 1e-10 * np.abs(X.T @ y).max()


def test_a_repetition_equals_the_protocol_written_with_scikit_learn():
    repetition = Repetition(seed=1, p=60, number=0)
    X, responses, _ = repetition.draw()
    l1, l2 = np.logspace(4, -2, 250), np.logspace(4, -2, 50)

    def lasso_predictions(X, y, new):
        _, path, _ = lasso_path(X - X.mean(0), y - y.mean(), alphas=l1 / len(y), tol=1e-13)
        return y.mean() + (new - X.mean(0)) @ path

    def ridge_predictions(X, y, new):
        return Ridge(alpha=l2).fit(X, np.tile(y[:, None], 50)).predict(new)

    scores = repetition.run()
    assert len(scores) == 4
    for score in scores:
        y, is_lasso = responses[score.coefficients], score.method == "lasso"
        predictions = lasso_predictions if is_lasso else ridge_predictions
        errors = sum(
            np.sum((y[held, None] - predictions(X[kept], y[kept], X[held])) ** 2, axis=0)
            for kept, held in KFold(5).split(X[:700])
        )
        penalty = (l1 if is_lasso else l2)[np.argmin(errors)]
        model = (Lasso(penalty / 700, tol=1e-13) if is_lasso else Ridge(penalty)).fit(X[:700], y[:700])
        assert score.penalty == penalty
        assert score.rmse == pytest.approx(np.sqrt(np.mean((y[700:] - model.predict(X[700:])) ** 2)))


@pytest.mark.parametrize(("equal_variance", "scale"), [(False, 25), (True, 25 / np.sqrt(2))])
def test_the_data_follow_the_stated_distributions(equal_variance, scale):
    coefficients, residuals = [], []
    for number in range(20):
        X, responses, _ = Repetition(1, 100, number, equal_variance).draw()
        both = np.column_stack([responses["Normal"], responses["Laplace"]])
        coefficients.append(np.linalg.lstsq(X, both)[0])  # off by about 0.7, which is lost beside 25
        residuals.append(both - X @ coefficients[-1])
    coefficients, residuals = np.vstack(coefficients), np.vstack(residuals)

    assert X.shape == (1000, 100)
    assert stats.kstest(X.ravel(), stats.norm.cdf).pvalue > 0.001
    assert stats.kstest(coefficients[:, 0], stats.norm(0, 25).cdf).pvalue > 0.001
    assert stats.kstest(coefficients[:, 1], stats.laplace(0, scale).cdf).pvalue > 0.001
    assert np.abs(coefficients[:, 1]).mean() == pytest.approx(scale, rel=4 / np.sqrt(2000))
    np.testing.assert_allclose(residuals[:, 0], residuals[:, 1], atol=1e-9)
    assert residuals[:, 0].std() / np.sqrt(0.9) == pytest.approx(20, rel=4 / np.sqrt(2 * 18_000))


def test_the_summary_pairs_the_scores():
    lasso, ridge = np.array([10.0, 22, 33, 39, 54]), np.array([9.0, 20, 30, 40, 50])
    scores = pd.DataFrame(
        {"p": 5, "repetition": [*range(5)] * 2, "coefficients": "Normal"}
        | {"method": ["lasso"] * 5 + ["ridge"] * 5, "rmse": [*lasso, *ridge]}
    )
    experiment = Experiment(scores.sample(frac=1, random_state=0), 1, False)

    (row,) = experiment.summary().itertuples()

    assert (row.method, row.rival, row.wins, row.repetitions) == ("ridge", "lasso", 4, 5)
    assert (row.share_lower, row.share_upper) == pytest.approx(proportion_confint(4, 5, method="beta"))
    assert (row.rmse, row.rival_rmse, row.gain) == pytest.approx((29.8, 31.6, 1.8))
    assert (row.gain_lower, row.gain_upper) == pytest.approx(
        stats.ttest_rel(lasso, ridge).confidence_interval()
    )
    assert "4/5" in str(experiment)
    assert "4/5" in experiment._repr_html_()


def test_a_gain_that_rounds_to_zero_has_no_sign():
    scores = pd.DataFrame(
        {"p": 5, "repetition": [0, 1] * 2, "coefficients": "Normal"}
        | {"method": ["lasso"] * 2 + ["ridge"] * 2, "rmse": [99.0, 100.8, 100, 100]}
    )
    assert " 0 (-12 to 11)" in str(Experiment(scores, 1, False))


@pytest.mark.slow
def test_the_seed_alone_fixes_each_repetition():
    drawn = run_experiment(2, p=20, workers=1)
    sweep = run_experiment(3, p=[5, 20], seed=drawn.seed, workers=2).scores
    shared = sweep.query("p == 20 and repetition < 2").reset_index(drop=True)
    pd.testing.assert_frame_equal(shared, drawn.scores, check_exact=True)
    assert sweep["rmse"].is_unique
    assert not run_experiment(2, p=20, seed=drawn.seed + 1, workers=1).scores.equals(drawn.scores)


@pytest.mark.slow
def test_it_runs_on_an_active_dask_cluster():
    distributed = pytest.importorskip("distributed")
    expected = run_experiment(4, p=20, seed=1, workers=1).scores
    options = {"host": "127.0.0.1", "dashboard_address": None, "n_workers": 2, "threads_per_worker": 1}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:

        def executed():
            return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

        run_experiment(2, p=20, seed=1, workers=2)
        assert executed() == 0
        scores = run_experiment(4, p=20, seed=1).scores
        assert executed() > 0
    pd.testing.assert_frame_equal(scores, expected, check_exact=True)


def test_posterior_means_join_without_changing_the_others():
    plain = run_experiment(2, p=30, seed=1, workers=1)
    extended = run_experiment(2, p=30, seed=1, workers=1, posterior_means=True)

    rmse = extended.scores.pivot(index=["repetition", "coefficients"], columns="method", values="rmse")
    # With 23 rows to a column and little noise, every method is all but least squares.
    np.testing.assert_allclose(rmse["Bayesian lasso"], rmse["ridge"], rtol=0.01)
    np.testing.assert_allclose(rmse["Bayesian ridge"], rmse["ridge"], rtol=0.01)
    assert extended.scores["rmse"].is_unique
    summary = extended.summary()
    assert len(summary) == 6
    pd.testing.assert_frame_equal(summary.iloc[::3].reset_index(drop=True), plain.summary())


@pytest.mark.parametrize(
    "options",
    [
        {"repetitions": 1},
        {"repetitions": 2.5},
        {"repetitions": 10**9},
        {"p": 0},
        {"p": 5001},
        {"p": []},
        {"p": [5, 5]},
        {"p": "500"},
        {"seed": -1},
        {"workers": 0},
        {"equal_variance": "no"},
    ],
    ids=str,
)
def test_bad_options_are_refused_by_name(options):
    with pytest.raises(BayesregError, match=f"^{next(iter(options))} must be"):
        run_experiment(**options)


@pytest.mark.parametrize(("terminal", "progress"), [(True, True), (True, False), (False, True)])
def test_the_progress_bar_is_kept_out_of_a_log(monkeypatch, capsys, terminal, progress):
    monkeypatch.setattr("bayesreg._util.progress.QUIET_SECONDS", 0)
    monkeypatch.setattr("sys.stderr.isatty", lambda: terminal)
    run_experiment(2, p=3, seed=1, workers=1, progress=progress)
    assert ("Repetitions" in capsys.readouterr().err) == (terminal and progress)


@pytest.mark.slow
def test_a_few_repetitions_are_consistent_with_the_published_wins():
    """`studies/experiment.py` runs all hundred, which can also show that each gain is above zero."""
    for row in run_experiment(8, seed=1, workers=1, progress=False).summary().itertuples():
        assert p_value(row) > 0.01
        assert row.gain > 0


def test_an_interrupt_between_two_results_stops_the_workers(monkeypatch):
    seen = []

    def interrupted(progress, *, iterable, **options):
        seen.append(iterable)
        raise KeyboardInterrupt

    monkeypatch.setattr("bayesreg.experiment.run.progress_bar", interrupted)
    with pytest.raises(KeyboardInterrupt):
        run_experiment(50, p=3, workers=2, seed=1)
    assert list(seen[0]) == []
