import pytest

import bayesreg as br


@pytest.mark.slow
def test_priors_by_term_and_signs_reach_the_fit(run, table):
    priors = '"a=Informative(2, sd=0.1)" group,w=flat "b*=Laplace(scale=HalfNormal(1))"'
    result = run(f"fit data.csv --target y --prior-for {priors} --signs b=-1 --save fit.nc --format json")
    assert result.json()["prior"]["a"] == "Informative(mean=2, sd=0.1)"
    fit = br.load("fit.nc")
    assert fit.prior == {
        "a": br.Informative(2, 0.1),
        "b*": br.Laplace(br.HalfNormal(1)),
        ("w", "group"): br.Flat(),
    }
    assert fit.penalty_factor.to_dict() == {"a": 1, "b": 1, "w": 0, "group[west]": 0}
    assert fit.idata.posterior["beta"].sel(coef="b").max() <= 0


@pytest.mark.slow
def test_the_rest_get_the_prior_that_is_named_and_one_sign(run, table):
    run("fit data.csv --target y --prior normal --prior-for a=laplace --signs -1 --save fit.nc")
    fit = br.load("fit.nc")
    assert isinstance(fit.prior["."], br.Normal)
    assert fit.idata.posterior["beta"].max() <= 0


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("a", "takes TERMS=PRIOR"),
        ("a=lasoo", "There is no prior 'lasoo'"),
        ("a=informative", "cannot read the prior"),
        ("'a=Normal(print(1))'", "There is no prior 'print'"),
        ("a=flat a=normal", "more than once"),
        (".=flat", "with --prior"),
    ],
)
def test_refusals(run, table, text, said):
    assert said in run(f"fit data.csv --target y --prior-for {text}").refusal()
