"""LAD, CORE and envelopes against the best optima known on the data of R's ldr and Renvlp."""

import numpy as np
import pytest

import suffice
from support import assert_close, quietly, sine


def peers(*names):
    return pytest.mark.parametrize("peer", names, indirect=True)


def check_path(values, fit, basis="components_", constant=0.0, extra_parameters=0):
    """Each dimension reaches the best likelihood known, at the same subspace."""
    models = {}
    for d, target in enumerate(values["loglik"]):
        with quietly():
            models[d] = model = fit(d)
        assert model.loglik_ + constant == pytest.approx(target, abs=1e-6)
        assert model.n_params_ == values["n_params"][d] + extra_parameters
        if d > 0:
            assert sine(getattr(model, basis).T, values["basis"][d]) < 1e-4
    return models


def check_tests(values, *call):
    test = suffice.dimension_test(*call, method="lrt")
    assert_close(test.statistic, values["lrt_stat"], 1e-8)
    assert list(test.df) == values["lrt_df"]
    np.testing.assert_allclose(test.pvalue, values["lrt_p"], rtol=0, atol=1e-7)
    for name in ("aic", "bic"):
        criterion = suffice.dimension_test(*call, method=name).criterion
        assert_close(np.diff(criterion), np.diff(values[name]), 1e-7)


@peers("lad_ais", "lad_banknote", "lad_flea", "lad_mussels")
def test_lad(peer):
    check_path(peer.values, lambda d: suffice.LAD(d).fit(peer.X, peer.settings["slices"]))
    check_tests(peer.values, suffice.LAD(), peer.X, peer.settings["slices"])


@peers("core_flea", "core_snakes")
def test_core(peer):
    groups, sizes = (
        [rows for _, rows in peer.X.groupby(peer.y, sort=False)],
        peer.settings["group_weights"],
    )
    if "n" not in peer.data:
        groups = [rows.cov() for _, rows in peer.X.groupby(peer.y)]
    # ldr leaves out the constant of the normal density.
    constant = sum(sizes) * peer.X.shape[1] * (1 + np.log(2 * np.pi)) / 2
    check_path(
        peer.values, lambda d: suffice.CORE(d).fit_covariances(groups, sizes), constant=constant
    )
    check_tests(peer.values, suffice.CORE(), groups, sizes)


@peers("pfc_unstr2_bigmac_poly", "pfc_unstr2_flea_categorical")
def test_envelope_pfc(peer):
    def fit(d):
        return suffice.EnvelopePFC(d, envelope_dim=d, basis="precomputed").fit(
            peer.X, peer.settings["fy"]
        )

    models = check_path(peer.values, fit)
    assert_close(models[peer.settings["max_dim"]].covariance_, peer.values["delta"], 1e-4)


@peers("env_fiberpaper", "env_wheatprotein", "xenv_fiberpaper", "xenv_wheatprotein")
def test_envelope_regressions(peer, request):
    values, of_predictors = peer.values, "xenv" in request.node.name
    method = suffice.PredictorEnvelope if of_predictors else suffice.ResponseEnvelope
    # Renvlp does not count the means of X.
    means = peer.X.shape[1] * of_predictors
    models = check_path(values, lambda u: method(u).fit(peer.X, peer.y), extra_parameters=means)
    for u in peer.settings["fit_dims"]:
        beta, errors = (np.array(values[f"{name}_u{u}"]) for name in ("beta", "asy_se"))
        assert_close(models[u].coef_, beta.T if of_predictors else beta, 1e-4)
        assert_close(models[u].intercept_, values[f"intercept_u{u}"], 1e-4)
        assert_close(
            models[u].coef_se_ * np.sqrt(len(peer.X)), errors.T if of_predictors else errors, 1e-4
        )
    for name in ("aic", "bic", "lrt"):
        test = suffice.dimension_test(
            method(), peer.X, peer.y, method=name, level=peer.settings["alpha"]
        )
        assert test.dimension == values[f"u_{name}"]
