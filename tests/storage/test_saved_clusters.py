"""Clusters, offsets and counts in saved fits."""

import json
from pathlib import Path

import h5py
import numpy as np
import pytest

import bayesreg as br
from tests.fixtures.write import cases

FOLDER = Path(__file__).parents[1] / "fixtures" / "format-2"

ONE_BLOCK = {"prior": {"kind": "normal", "scale": 1.0}, "name": "rest", "columns": None, "is_scaled": True}


@pytest.mark.parametrize("name", ["clusters", "poisson", "negative-binomial", "weighted-classes"])
def test_a_loaded_fit_has_the_same_model_and_rows(name, tmp_path):
    formula, table, options = cases()[2][name]
    fit = br.fit(formula, table, chains=2, draws=20, seed=1, check=False, **options)
    loaded = br.load(fit.save(tmp_path / "fit.nc", rows=True))
    assert loaded.idata.identical(fit.idata)
    assert (loaded.family, loaded.usage) == (fit.family, fit.usage)
    assert loaded._regression.effect_blocks == fit._regression.effect_blocks
    before, after = (each._regression.design.data for each in (fit, loaded))
    assert after.encoder == before.encoder
    for part in ("net_y", "link_offset", "clusters", "weights"):
        np.testing.assert_array_equal(getattr(after, part), getattr(before, part))
    new = table.assign(code=table.code.replace(7, 8))
    offset = options.get("offset")
    np.testing.assert_allclose(loaded.predict(new, offset=offset), fit.predict(new, offset=offset))


@pytest.mark.parametrize(
    ("formula", "factors"), [("y ~ dose + (1 | site)", {"dose": 0}), ("y ~ (1 | site)", None)]
)
def test_a_fit_with_nothing_to_penalise_loads(formula, factors, tmp_path):
    table = cases()[2]["clusters"][1]
    fit = br.fit(formula, table, penalty_factor=factors, chains=2, draws=20, seed=1, check=False)
    assert br.load(fit.save(tmp_path / "fit.nc", rows=True)).summary().equals(fit.summary())


def setting(*keys, to):
    def change(file):
        settings = part = json.loads(file.attrs["bayesreg_settings"])
        for key in keys[:-1]:
            part = part[key]
        part[keys[-1]] = to
        file.attrs["bayesreg_settings"] = json.dumps(settings)

    return change


def first_of(name, *, to):
    def change(file):
        file[name][0] = to

    return change


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (setting("blocks", to=[ONE_BLOCK]), "one scale for each"),
        (setting("blocks", to=[ONE_BLOCK, {"scale": None}]), "one scale for each"),
        (setting("blocks", to=[ONE_BLOCK, {"scale": -1.0}]), "cluster_scale must be"),
        (setting("blocks", to=[ONE_BLOCK, {"scale": 1.0}]), "fixed, and yet has draws"),
        (setting("family", "dispersion", to=None), "neither a number nor a hyperprior"),
        (setting("family", "dispersion", to=2.0), "fixed, and yet has draws"),
        (setting("encoder", "offsets", to=[]), "offset or clusters are not the model's"),
        (setting("encoder", "clusterings", to=[]), "offset or clusters are not the model's"),
        (setting("encoder", "clusterings", 0, 1, to=[["7", "7", "117"]]), "not distinct"),
        (setting("encoder", "clusterings", 0, 1, to=[["20", "7", "117"]]), "clusters are not the model's"),
        (first_of("bayesreg_data/clusters", to=3), "not among the levels"),
        (first_of("bayesreg_data/clusters", to=-1), "not among the levels"),
        (first_of("bayesreg_data/row_offset", to=np.inf), "row_offset should hold finite"),
        (first_of("bayesreg_data/y", to=0.5), "not a count"),
        (first_of("posterior/cluster_effect", to=np.nan), "cluster_effect should hold finite"),
    ],
)
def test_a_changed_file_is_refused(tmp_path, change, cause):
    (path := tmp_path / "fit.nc").write_bytes((FOLDER / "negative-binomial.nc").read_bytes())
    with h5py.File(path, "r+") as file:
        change(file)
    with pytest.raises(br.BayesregError, match=f"damaged.*{cause}"):
        br.load(path)
