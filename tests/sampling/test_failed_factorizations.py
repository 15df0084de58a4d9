import pytest

import bayesreg as br
from bayesreg.sampling.gibbs.gaussian.cholesky import Cholesky
from bayesreg.sampling.gibbs.general.hamiltonian import Newton


def test_an_ordinary_fit_counts_none(data, fit):
    counts = fit(*data(40, 4)).idata["sample_stats"]["failed_factorizations"]
    assert counts.shape == (4, 1000)
    assert not counts.any()


def test_the_block_kernel_counts_them_and_the_count_is_saved(data, fit, monkeypatch, tmp_path):
    workspace = Cholesky.workspace

    def indefinite(kernel):
        normals = workspace(kernel)
        normals.gram[0, 0] = -1e6
        return normals

    monkeypatch.setattr(Cholesky, "workspace", indefinite)
    with pytest.warns(
        br.ConvergenceWarning, match="In 120 sweeps of the block kernel a factorisation failed"
    ):
        result = fit(
            *data(40, 4), prior=br.Laplace(1.0), sigma=1.0, kernel="block", draws=10, thin=3, check=True
        )
    assert (result.idata["sample_stats"]["failed_factorizations"] == 3).all()
    assert "factorisation failed" in br.load(result.save(tmp_path / "fit.nc")).diagnostics().message


def test_the_newton_kernel_counts_them(data, fit, monkeypatch):
    workspace = Newton.workspace

    def indefinite(kernel):
        parts = workspace(kernel)
        parts.trajectory.curvature.within[:, 0, 0] = -1e6
        return parts

    monkeypatch.setattr(Newton, "workspace", indefinite)
    X, y = data(40, 4, binary=True)
    with pytest.warns(br.ConvergenceWarning, match="of the newton kernel a factorisation failed"):
        fit(X, y, family=br.Bernoulli(), kernel="newton", draws=10, thin=1, check=True)
