"""The moment methods and their tests against R's dr, ldr, itdr and pls."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

import suffice
from support import assert_close, sine


def peers(*names):
    return pytest.mark.parametrize("peer", names, indirect=True)


def assert_directions(model, expected):
    expected = np.array(expected)[:, : model.n_components_]
    unit = model.components_.T / np.linalg.norm(model.components_, axis=1)
    assert_close(unit * np.sign(np.sum(unit * expected, axis=0)), expected, 1e-7)


def assert_tests(result, values, prefix, pvalue="p"):
    count = len(values[f"{prefix}_stat"])
    assert_close(result.statistic[:count], values[f"{prefix}_stat"], 1e-8)
    if pvalue == "p":
        assert list(result.df[:count]) == values[f"{prefix}_df"]
    if pvalue is not None:
        np.testing.assert_allclose(
            result.pvalue[:count], values[f"{prefix}_{pvalue}"], rtol=0, atol=1e-7
        )


def fit_sliced(peer, method):
    """The packages' slices differ from ours, so theirs are passed as classes."""
    extra = {"sample_weight": peer.settings.get("weights")}
    if "group" in peer.settings:
        extra["groups"] = peer.data[peer.settings["group"]]
    y, count = peer.settings["slices"], np.shape(peer.values["directions"])[1]
    model = method(count, response="categorical").fit(peer.X, y, **extra)
    assert_close(
        model.eigenvalues_[: len(peer.values["eigenvalues"])], peer.values["eigenvalues"], 1e-8
    )
    assert_directions(model, peer.values["directions"])
    return (model, peer.X, y), extra


@peers("sir_ais", "sir_banknote", "sir_flea", "sir_mussels")
def test_sir(peer):
    call, _ = fit_sliced(peer, suffice.SIR)
    assert_tests(suffice.dimension_test(*call, method="chi-square"), peer.values, "dim")
    for name in ("general", "constrained"):
        assert_tests(suffice.coordinate_test(*call, method=name), peer.values, "coord", f"p_{name}")
        if "coord_given_2_stat" in peer.values:
            result = suffice.coordinate_test(*call, method=name, dimension=2)
            assert_tests(result, peer.values, "coord_given_2", f"p_{name}")


@peers("sir_weighted_ais")
def test_weighted_sir(peer):
    (model, *_), _ = fit_sliced(peer, suffice.SIR)
    assert model.n_samples_ == sum(peer.settings["weights"])


@peers("partial_sir_ais")
def test_partial_sir(peer):
    call, extra = fit_sliced(peer, suffice.SIR)
    assert_tests(suffice.dimension_test(*call, method="chi-square", **extra), peer.values, "dim")
    assert_tests(suffice.coordinate_test(*call, **extra), peer.values, "coord", None)


@peers("save_ais", "save_banknote", "save_flea", "save_mussels", "partial_save_ais")
def test_save(peer):
    call, extra = fit_sliced(peer, suffice.SAVE)
    assert_tests(suffice.dimension_test(*call, method="chi-square", **extra), peer.values, "dim")
    assert_tests(
        suffice.coordinate_test(*call, method="constrained", **extra), peer.values, "coord"
    )
    if "groups" not in extra:
        result = suffice.dimension_test(*call, method="weighted-chi-square")
        assert_tests(result, peer.values, "dim", "p_general")
        assert_tests(suffice.coordinate_test(*call), peer.values, "coord", "p_general")


@peers("dr_ais", "dr_banknote", "dr_mussels")
def test_dr(peer):
    basis = np.array(peer.values["nested_basis"])
    model = suffice.DR(basis.shape[1]).fit(peer.X, peer.settings["slices"])
    assert_close(
        model.eigenvalues_[: len(peer.values["eigenvalues"])], peer.values["eigenvalues"], 1e-8
    )
    for d in range(1, basis.shape[1] + 1):
        assert sine(model.components_[:d].T, basis[:, :d]) < 1e-7


@peers("phdres_ais", "phdres_mussels", "phdy_ais", "phdy_mussels")
def test_phd(peer):
    values, residual = peer.values, "independence_p" in peer.values
    model = suffice.PHD(
        np.shape(values["directions"])[1], kind="residual" if residual else "response"
    )
    call = model.fit(peer.X, peer.y), peer.X, peer.y
    # dr leaves y in its own units.
    assert_close(model.eigenvalues_ * np.std(peer.y), values["eigenvalues"], 1e-8)
    assert_directions(model, values["directions"])
    assert_tests(suffice.dimension_test(*call, method="chi-square"), values, "dim")
    if residual:
        assert_tests(
            suffice.dimension_test(*call, method="weighted-chi-square"), values, "dim", "p_general"
        )
        pvalue = suffice.dimension_test(*call, method="independence").pvalue[0]
        assert pvalue == pytest.approx(values["independence_p"], abs=1e-7)


@peers("iht_ais", "iht_mussels")
def test_iht(peer):
    model = suffice.IHT(3, scale_columns=True).fit(peer.X, peer.y)
    assert_close(model.eigenvalues_, peer.values["eigenvalues"], 1e-8)
    assert_directions(model, peer.values["directions"])


@peers("ire_ais", "ire_mussels", "ire_reweighted_ais")
def test_ire(peer):
    values, y = peer.values, peer.settings["slices"]
    model = suffice.IRE(n_reweightings=peer.settings["reweighting_steps"])
    for d in range(1, peer.settings["max_dim"] + 1):
        model.set_params(n_components=d).fit(peer.X, y)
        assert sine(model.components_.T, values["basis"][d]) < 1e-4
    test = suffice.dimension_test(model, peer.X, y)
    np.testing.assert_allclose(test.statistic[:4], values["dim_stat"], rtol=1e-4)
    np.testing.assert_allclose(test.pvalue[:4], values["dim_p"], rtol=0, atol=1e-4)
    assert list(test.df[:4]) == values["dim_df"]
    test = suffice.coordinate_test(model, peer.X, y)
    np.testing.assert_allclose(test.statistic, values["coord_stat"], rtol=1e-3)
    assert_close(test.pvalue, values["coord_p"], 1e-3)
    assert list(test.df) == values["coord_df"]


@peers("pcr_wheatprotein")
def test_principal_component_regression(peer):
    for d in range(1, peer.settings["max_dim"] + 1):
        model = suffice.PC(d).fit(peer.X)
        fit = LinearRegression().fit(model.transform(peer.X), peer.y)
        beta = (fit.coef_ @ model.components_).T
        assert_close(beta, peer.values["beta"][d], 1e-8)
        assert_close(fit.intercept_ - model.mean_ @ beta, peer.values["intercept"][d], 1e-8)


@peers("pfc_structure_test_bigmac", "pfc_structure_test_flea")
def test_covariance_structure(peer):
    model = suffice.PFC(peer.settings["dim"], basis="precomputed")
    test = suffice.structure_test(model, peer.X, peer.settings["fy"])
    assert_close(test.statistic, peer.values["stat"], 1e-8)
    assert list(test.df) == peer.values["df"]
    np.testing.assert_allclose(test.pvalue, peer.values["p"], rtol=0, atol=5e-5)
