import contextlib
import json
import os
import pickle
import signal
import sys
import threading
import time

import h5py
import numpy as np
import pandas as pd
import pytest

import bayeslogit as bl
from tests.references import DATA


@pytest.fixture(scope="module")
def data(mixed):
    odd = mixed.f.map({"a": "<b>R&D</b>", "b": "$10k-$20k", "c": "Sales/EMEA"})
    return mixed.assign(
        **{"unit/région": odd, "y": mixed.y.map({1: "Left", 0: "Stayed"}), "secret": "hunter2"}
    ).set_axis([f"employee{i}" for i in mixed.index])


@pytest.fixture(scope="module")
def rich(data):
    formula = (
        "y | weights(w) ~ bs(z, df = 3) + mo(k) + `unit/région` + group_mean(x, g) + (1 + x | g) + (0 + "
        "scale(z) | g) + (1 | h:f)"
    )
    return bl.brm(formula, data, prior=bl.prior("exponential(2)", "sd"), success="Left", seed=1, refresh=0)


@pytest.mark.parametrize("how", ["file", "pickle"])
def test_a_stored_fit_is_whole_and_holds_nothing_else(rich, data, tmp_path, how):
    bl.save(rich, path := tmp_path / "fit.nc")
    stored = path.read_bytes() if how == "file" else pickle.dumps(rich)
    loaded = bl.load(path) if how == "file" else pickle.loads(stored)
    assert b"hunter2" not in stored and b"employee1" not in stored
    assert str(loaded) == str(rich)
    assert np.array_equal(bl.posterior_epred(loaded, data), bl.posterior_epred(rich, data))
    assert np.array_equal(bl.posterior_predict(loaded), bl.posterior_predict(rich))
    pd.testing.assert_frame_equal(bl.prior_summary(loaded), bl.prior_summary(rich))
    pd.testing.assert_frame_equal(loaded.data, rich.data.reset_index(drop=True))


def test_arviz_opens_the_file(rich, tmp_path):
    import arviz as az

    bl.save(rich, tmp_path / "fit.nc")
    assert az.from_netcdf(tmp_path / "fit.nc")["posterior"]["b_Intercept"].shape == (4, 1000)


def test_the_version_1_file_still_opens():
    fit, expected = bl.load(DATA / "fit_v1.nc"), json.loads((DATA / "fit_v1_expected.json").read_text())
    assert bl.fitted(fit, expected["newdata"])["Estimate"].tolist() == pytest.approx(
        expected["fitted"], rel=1e-9
    )
    assert bl.as_draws_df(fit).mean().to_dict() == pytest.approx(expected["means"], rel=1e-9)
    assert bl.prior_summary(fit)["prior"].tolist() == expected["priors"]


def test_bad_files_get_clear_errors(fit, tmp_path):
    bl.save(fit, path := tmp_path / "fit.nc")
    whole = path.read_bytes()
    at = whole.rindex(bl.as_draws_df(fit)["b_Intercept"].to_numpy().tobytes()[:16])
    for content, message in [
        (whole[: len(whole) // 2], "truncated"),
        (b"a,b\n1,2", "not a fit"),
        (whole[:at] + b"\0" * 8 + whole[at + 8 :], "damaged"),
    ]:
        path.write_bytes(content)
        with pytest.raises(bl.BayesLogitError, match=message):
            bl.load(path)
    path.write_bytes(whole)
    with h5py.File(path, "r+") as file:
        file.attrs["bayeslogit_format_version"] = 99
    with pytest.raises(bl.BayesLogitError, match="newer"):
        bl.load(path)


def test_a_failed_write_leaves_the_old_file(fit, tmp_path, monkeypatch):
    bl.save(fit, path := tmp_path / "fit.nc")
    before = path.read_bytes()

    def disk_full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", disk_full)
    with pytest.raises(bl.BayesLogitError, match="No space"):
        bl.save(fit, path)
    assert path.read_bytes() == before and list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    "change",
    [
        {"formula": "y ~ z"},
        {"prior": bl.prior("normal(0, 1)")},
        {"seed": 2},
        {"success": 0},
        {"data": "one value"},
    ],
)
def test_a_file_is_reused_only_for_the_same_request(mixed, tmp_path, change):
    request = {"formula": "y ~ x", "data": mixed, "seed": 1, "file": tmp_path / "fit.nc"}
    bl.brm(**request)
    written = request["file"].stat().st_ino
    bl.brm(**request | {"formula": "y~x", "data": mixed.assign(unused=1)})
    assert request["file"].stat().st_ino == written
    if "data" in change:
        change = {"data": mixed.assign(x=mixed.x.mask(mixed.index == 0, 0.123))}
    with pytest.warns(bl.BayesLogitWarning, match="refitted"):
        refit = bl.brm(**request | change)
    assert str(bl.load(request["file"])) == str(refit)


def test_other_files_are_never_overwritten(mixed, tmp_path):
    (path := tmp_path / "staff.csv").write_text("precious")
    with pytest.raises(bl.BayesLogitError, match="won't be overwritten"):
        bl.brm("y ~ x", mixed, file=path)
    assert path.read_text() == "precious"


def test_format_1_keeps_its_own_priors_when_saved_again(tmp_path):
    old = bl.load(DATA / "fit_v1_weights.nc")
    bl.save(old, tmp_path / "fit.nc")
    expected = json.loads((DATA / "fit_v1_weights_expected.json").read_text())
    for fit in (old, bl.load(tmp_path / "fit.nc")):
        assert bl.fitted(fit)["Estimate"].tolist() == pytest.approx(expected["fitted"], rel=1e-9)
        assert bl.prior_summary(fit)["prior"].tolist() == expected["priors"]
        assert "the 360 of 400 with" in str(bl.headline(fit, "gender", "Woman", "Man", force=True))
        # This refits, so it shows that the priors still mean what they did.
        assert bl.kfold(fit, 3, seed=1).elpd_kfold == pytest.approx(expected["elpd_kfold"], abs=0.5)
        assert "Raw rates are of complete records" in str(
            bl.impact_ratio(fit, "gender", favourable=1, force=True)
        )


def test_the_version_2_file_still_opens():
    fit, expected = bl.load(DATA / "fit_v2.nc"), json.loads((DATA / "fit_v2_expected.json").read_text())
    assert bl.fitted(fit)["Estimate"].tolist() == pytest.approx(expected["fitted"], rel=1e-9)
    assert bl.prior_summary(fit)["holds"].tolist() == expected["holds"]
    assert (
        bl.impact_ratio(fit, "gender", favourable=1, force=True).table["n"].to_dict() == expected["everybody"]
    )


def test_a_file_whose_transforms_differ_is_not_reused(tmp_path):
    old = bl.load(DATA / "fit_v1_weights.nc")
    (path := tmp_path / "fit.nc").write_bytes((DATA / "fit_v1_weights.nc").read_bytes())
    with pytest.warns(bl.BayesLogitWarning, match="differs in its design"):
        bl.brm(old.formula, old.data, file=path)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_a_full_disk_is_an_error_and_leaves_nothing(fit, tmp_path):
    import resource

    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, before[1]))
    try:
        with pytest.raises(bl.BayesLogitError, match="Can't write"):
            bl.save(fit, tmp_path / "fit.nc")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert not list(tmp_path.iterdir())


def test_ctrl_c_is_not_swallowed_while_saving(fit, tmp_path, monkeypatch):
    def swallowing(*_, **__):
        with contextlib.suppress(KeyboardInterrupt):
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            time.sleep(0.2)
        return b"half a file"

    monkeypatch.setattr("xarray.DataTree.to_netcdf", swallowing)
    with pytest.raises(KeyboardInterrupt):
        bl.save(fit, tmp_path / "fit.nc")
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions")
def test_overwriting_keeps_who_can_read(fit, tmp_path):
    bl.save(fit, path := tmp_path / "fit.nc")
    assert path.stat().st_mode & 0o777 == 0o600
    group = 12345 if os.geteuid() == 0 else os.getgroups()[-1]
    os.chown(path, -1, group)
    path.chmod(0o640)
    bl.save(fit, path)
    assert (path.stat().st_gid, path.stat().st_mode & 0o777) == (group, 0o640)


def test_the_version_3_file_still_opens():
    fit, expected = bl.load(DATA / "fit_v3.nc"), json.loads((DATA / "fit_v3_expected.json").read_text())
    assert bl.fitted(fit)["Estimate"].tolist() == pytest.approx(expected["fitted"], rel=1e-9)
    assert bl.predict(fit.ordered).mean().to_dict() == pytest.approx(expected["shares"], rel=1e-9)


def test_the_version_3_file_of_people_still_opens():
    fit = bl.load(DATA / "fit_v3_people.nc")
    expected = json.loads((DATA / "fit_v3_people_expected.json").read_text())
    assert bl.fitted(fit)["Estimate"].tolist() == pytest.approx(expected["fitted"], rel=1e-9)
    assert str(fit).splitlines()[5:8] == expected["rows"]
