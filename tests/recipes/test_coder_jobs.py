"""What the Coder's tools run inside the sandbox."""

import io
import random

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

import nissl
from nissl.recipes.harness import looking, signatures, stand_ins
from nissl.recipes.imports import documented
from tests.samples import resting_raw


@pytest.mark.parametrize("separator", [",", "\t", ";"])
def test_a_stand_in_keeps_the_columns_and_loses_every_link_between_them(tmp_path, separator):
    group = np.arange(2000) % 2
    real = pd.DataFrame({"id": np.arange(2000), "group": group, "hit": group, "rate": 5.25 + group})
    real.to_csv(file := tmp_path / "real.csv", index=False, sep=separator)
    for seed, keeps_range in enumerate([True, False]):
        made = pd.read_csv(
            io.BytesIO(stand_ins.stand_in(file, random.Random(seed), keeps_range)), sep=separator
        )
        assert made.dtypes.equals(real.dtypes) and sorted(made.id) == list(real.id)
        assert np.abs(made.corr().to_numpy() - np.eye(4)).max() < 0.1
        assert (
            made.rate.between(*((5.25, 6.25) if keeps_range else (0, 1))).all() and made.rate.nunique() > 1000
        )


@pytest.mark.slow
def test_a_peek_gives_the_layout_of_each_format_and_no_value(tmp_path, monkeypatch, capsys):
    values = np.full((3, 4), 0.987654)
    np.save(tmp_path / "a.npy", values)
    np.savez(tmp_path / "a.npz", rates=values)
    savemat(tmp_path / "a.mat", {"rates": values})
    with h5py.File(tmp_path / "a.nwb", "w") as root:
        root["units/rates"] = values
    pd.DataFrame(values, columns=list("wxyz")).to_excel(tmp_path / "a.xlsx", index=False)
    resting_raw(1, seconds=2).save(tmp_path / "a_raw.fif", verbose="error")
    (tmp_path / "a.json").write_text("[0.987654")
    monkeypatch.setenv("NISSL_DATA", str(tmp_path))
    expected = {".xlsx": "3 rows", ".fif": "samples at", ".json": "could not be parsed"}
    for file in tmp_path.iterdir():
        looking.peek(["NISSL_DATA"], [str(tmp_path)], f"NISSL_DATA/{file.name}", with_values=False)
        text = capsys.readouterr().out
        assert expected.get(file.suffix, "(3, 4)") in text and "9876" not in text


def test_a_single_file_is_listed_without_its_neighbours(tmp_path, monkeypatch):
    for name in ("a.vhdr", "a.eeg", "other.csv"):
        (tmp_path / name).touch()
    monkeypatch.setenv("NISSL_DATA", str(tmp_path / "a.vhdr"))
    mounts = [str(tmp_path / "a.vhdr"), str(tmp_path / "a.eeg")]
    assert list(looking.named_files(["NISSL_DATA"], mounts)) == ["NISSL_DATA/a.eeg", "NISSL_DATA/a.vhdr"]


@pytest.mark.slow
def test_every_documented_name_can_be_looked_up_and_a_result_lists_its_fields():
    assert [name for name in documented.NAMES if "was not found" in signatures.entry(name)] == []
    assert "\n.balanced_accuracy" in signatures.entry("nissl.stats.decode")
    assert "\n.table(" in signatures.entry("nissl.Dataset")
    assert signatures.entry("scipy.signal.welch").startswith("scipy.signal.welch(x, fs=1.0")
    assert "nissl.stats.decode" in signatures.entry("nissl.stats.decoder")


def test_a_stand_in_keeps_its_gaps_and_its_time_axis_and_still_no_link(tmp_path):
    rng = np.random.default_rng(0)
    real = pd.DataFrame({"time_s": 0.6 * np.arange(1000), "a": np.linspace(0, 1, 1000)})
    real["b"], real["c"] = real.a.to_numpy() + rng.normal(0, 0.01, (2, 1000))
    real.loc[rng.random(1000) < 0.3, ["a", "b"]] = np.nan
    real.to_csv(file := tmp_path / "real.csv", index=False, na_rep="NA")
    file.write_bytes(stand_ins.stand_in(file, random.Random(0), keeps_range=True))
    made = pd.read_csv(file)
    assert made.isna().equals(real.isna()) and np.allclose(made.time_s, real.time_s)
    assert np.abs(made.corr().to_numpy() - np.eye(4)).max() < 0.15
    assert list(nissl.open(file).trace_set().names) == ["a", "b", "c"]
