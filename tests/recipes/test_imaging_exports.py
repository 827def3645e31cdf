"""One recording, as each pipeline exports it: cells 1, 2 and 5 of six are accepted, and imaged at 8 Hz."""

import pickle
from datetime import UTC, datetime

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
from pynwb import NWBHDF5IO, NWBFile
from pynwb.ophys import Fluorescence, ImageSegmentation, OpticalChannel
from pytest import approx

import nissl
from nissl.data.sessions.curation import noise_units
from nissl.data.sessions.exports.pickled import pickled_number
from nissl.errors import Ambiguous, InputError
from nissl.traces.activity import find_source
from nissl.traces.fluorescence import scale_of
from nissl.traces.parameters import TraceChoice

KEPT = np.array([0, 1, 1, 0, 0, 1], dtype=bool)
ISCELL = np.c_[KEPT, np.full(6, 0.6)]


def transients(times):
    """Five a minute."""
    return np.exp(-((times - 3) % 12) / 0.7) * (times >= 3)


TIMES = np.arange(960) / 8
F = 200 + np.random.default_rng(0).normal(0, 2, (6, 960)) + 90 * np.outer(KEPT, transients(TIMES))


def suite2p(folder):
    np.save(folder / "F.npy", F)
    np.save(folder / "iscell.npy", ISCELL)
    np.save(folder / "ops.npy", {"tau": np.float64(1), "meanImg": np.ones((3, 3)), "fs": np.float64(8)})


def matlab(folder, name="day1.mat"):
    stat = np.array([{"npix": at, "lam": np.ones(at + 2)} for at in range(6)], dtype=object)
    scipy.io.savemat(
        folder / name, {"F": F, "Fneu": 0 * F + 50, "iscell": ISCELL, "ops": {"fs": 8}, "stat": stat}
    )


def matlab_in_a_plane(folder):
    (folder / "plane0").mkdir()
    matlab(folder / "plane0", "Fall.mat")


def own_arrays(folder):
    np.savez(folder / "mouse.npz", traces=F, iscell=ISCELL, fs=8)


def own_caiman_arrays(folder):
    np.savez(
        folder / "mouse.npz", C=F, idx_components=np.flatnonzero(KEPT), idx_components_bad=[0, 3, 4], fr=8
    )


def caiman(folder):
    with h5py.File(folder / "results.hdf5", "w") as file:
        file["estimates/C"] = 90 * np.outer(KEPT, transients(TIMES))
        file["estimates/YrA"] = F - 180 - file["estimates/C"][()]
        file["estimates/F_dff"], file["params/data/fr"] = "NoneType", 8
        file["estimates/idx_components"], file["estimates/idx_components_bad"] = [1, 2, 4], [0, 3, 5]
        file["estimates/accepted_list"], file["estimates/rejected_list"] = [5], [4]


def inscopix(folder):
    rows = [
        [" ", *(f"C{at}" for at in range(6))],
        ["Time(s)/Cell Status", *np.where(KEPT, "accepted", "rejected")],
    ]
    rows += np.c_[TIMES, F.T].astype(str).tolist()
    (folder / "cells.csv").write_text("\n".join(", ".join(row) for row in rows))


def table_of_statuses(folder):
    names = [f"C{at}" for at in range(6)]
    pd.DataFrame({"Time (s)": TIMES, **dict(zip(names, F, strict=True))}).to_csv(
        folder / "t.csv", index=False
    )
    statuses = pd.DataFrame({"Name": names, "Status": np.where(KEPT, "accepted", "rejected")})
    statuses[::-1].to_csv(folder / "t-props.csv", index=False)


def nwb(folder, columns, region=range(6), data=F.T, masks=(), **clock):
    file = NWBFile(
        session_description="a", identifier="b", session_start_time=datetime(2021, 1, 1, tzinfo=UTC)
    )
    plane = file.create_imaging_plane(
        name="plane",
        optical_channel=OpticalChannel(name="g", description="g", emission_lambda=500.0),
        description="p",
        device=file.create_device(name="scope"),
        excitation_lambda=900.0,
        imaging_rate=8.0,
        indicator="GCaMP",
        location="CA1",
    )
    module = file.create_processing_module(name="ophys", description="o")
    table = module.add(ImageSegmentation()).create_plane_segmentation(
        name="ROIs", description="r", imaging_plane=plane
    )
    for mask in masks or [[(0, 0, 1.0)] for _ in next(iter(columns.values()))]:
        table.add_roi(pixel_mask=mask)
    for name, values in columns.items():
        table.add_column(name=name, description=name, data=values)
    rois = table.create_roi_table_region(description="some", region=list(region))
    module.add(Fluorescence()).create_roi_response_series(
        name="raw", data=data, rois=rois, unit="a.u.", **(clock or {"rate": 8.0})
    )
    with NWBHDF5IO(folder / "a.nwb", "w") as io:
        io.write(file)


def nwb_with_frame_numbers(folder):
    nwb(folder, {"iscell": ISCELL}, timestamps=np.arange(960.0))


def nwb_with_a_subset(folder):
    accepted = np.r_[1, 1, KEPT[::-1]].astype(int)
    nwb(folder, {"Accepted": accepted, "Rejected": 1 - accepted}, region=range(7, 1, -1))


def nwb_of_caiman(folder):
    nwb(folder, {"keep": KEPT, "accepted": np.zeros(6, bool), "rejected": np.zeros(6, bool)})


def nwb_transposed(folder):
    with pytest.warns(UserWarning, match="dimension"):
        nwb(folder, {"status": np.where(KEPT, "accepted", "rejected").tolist()}, data=F)


@pytest.mark.parametrize(
    "export",
    [
        suite2p,
        matlab,
        matlab_in_a_plane,
        own_arrays,
        own_caiman_arrays,
        caiman,
        inscopix,
        table_of_statuses,
        nwb_with_frame_numbers,
        nwb_with_a_subset,
        nwb_of_caiman,
        nwb_transposed,
    ],
)
def test_the_verdict_and_the_rate_hold_in_every_export(run_recipe, tmp_path, export):
    (folder := tmp_path / "data").mkdir()
    export(folder)
    data = nissl.open(folder)
    assert not [each for each in nissl.describe(data).warnings if "read" in each]
    assert [name[-1] for name in find_source(data, TraceChoice()).names] == ["1", "2", "5"]
    result = run_recipe("calcium_events", data)
    assert (result.findings[0].name, result.findings[0].value) == ("events_per_minute", approx(5))
    assert [(each.count, each.unit) for each in result.exclusions] == [(3, "ROI")]
    kept = find_source(data, TraceChoice()).names[0]
    assert result.exclusions[0].who == tuple(kept[:-1] + at for at in "034")


def test_traces_named_alone_bring_their_verdict(tmp_path):
    suite2p(tmp_path)
    source = find_source(nissl.open(tmp_path / "F.npy"), TraceChoice())
    assert (source.names, source.rate) == (["1", "2", "5"], 8)


def test_a_rate_that_is_given_overrules_a_setting_and_says_so(run_recipe, tmp_path):
    suite2p(tmp_path)
    result = run_recipe("calcium_events", tmp_path, rate=16)
    assert result.findings[0].value == approx(10)
    assert "states 8 frames a second" in result.caveats[0]


def test_good_trials_are_no_verdict_on_cells(tmp_path):
    np.save(tmp_path / "traces.npy", F)
    pd.DataFrame({"n": range(6), "good": KEPT}).to_csv(tmp_path / "task.csv", index=False)
    assert len(find_source(nissl.open(tmp_path), TraceChoice()).names) == 6
    (tmp_path / "task.csv").rename(tmp_path / "rois.csv")
    assert len(find_source(nissl.open(tmp_path), TraceChoice()).names) == 3


@pytest.mark.parametrize("first", [0, 1])
def test_positions_of_all_rois_go_with_the_accepted_ones(tmp_path, first):
    suite2p(tmp_path)
    pd.DataFrame({"roi": np.arange(6) + first, "x": np.arange(6) * 1.5, "y": 0.5}).to_csv(
        tmp_path / "xy.csv", index=False
    )
    assert find_source(nissl.open(tmp_path), TraceChoice()).cells["x"].tolist() == [1.5, 3, 7.5]


def test_no_accepted_cell_is_said_plainly(tmp_path):
    nwb(tmp_path, {"iscell": 0 * ISCELL})
    with pytest.raises(InputError, match=r"is accepted as a cell.*6 ROIs"):
        find_source(nissl.open(tmp_path), TraceChoice())


@pytest.mark.parametrize("protocol", [3, 4, 5])
@pytest.mark.parametrize("before", [{}, {"a": np.float64(3), "b": np.int64(2), "c": np.ones(2, "f4")}])
@pytest.mark.parametrize("value", [30, 7.5, np.float64(7.5), np.float32(7.5), np.int64(30), None, "x", [2]])
def test_a_pickled_number_is_read_from_the_opcodes(tmp_path, protocol, before, value):
    with (tmp_path / "ops.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "|O", "fortran_order": False, "shape": ()})
        pickle.dump(np.array({**before, "fs": value, "tau": np.float64(1)}), file, protocol)
    expected = value if isinstance(value, int | float | np.number) else None
    assert pickled_number(tmp_path / "ops.npy", "fs") == expected


def test_noise_is_a_label_of_units_under_any_name_but_no_preferred_stimulus():
    units = pd.DataFrame({"verdict": ["good", "Noise", "mua"], "best_stimulus": ["noise", "tone", "tone"]})
    assert noise_units(units).tolist() == [False, True, False]


def photometry(folder, column, states, signal, dropped=0.0, per_second=1, fibres=2):
    """Two minutes at 30 frames a second. Only the LED at `signal` sees transients."""
    rng, frames = np.random.default_rng(1), np.arange(3600)
    turn, times = frames % len(states), frames / 30
    level = np.where(turn == signal, 0.02 * (1 + 0.2 * transients(times)), 0.03 + 0.01 * turn)
    table = pd.DataFrame({"Frame": frames, "SystemTimestamp": (90 + times) * per_second, "Input0": 0})
    table["Sync"], table["Host"] = frames // 400 % 2, 5e7 + 1000 * times + rng.uniform(0, 20, 3600)
    if column:
        table[column] = (
            np.array(states)[turn] + 256 * table["Sync"] if column == "Flags" else np.array(states)[turn]
        )
    for fibre in range(fibres):
        table[f"G{fibre}"] = level + rng.normal(0, 4e-5, 3600)
    table[rng.random(3600) >= dropped].to_csv(folder / "fibres.csv", index=False)
    return nissl.open(folder)


@pytest.mark.parametrize(
    ("column", "states", "signal", "options"),
    [
        ("LedState", [2, 1], 0, {"dropped": 0.05}),
        ("Flags", [17, 18], 1, {"fibres": 1}),
        ("light", [405, 465], 1, {"per_second": 1000}),
        ("channel", ["iso", "gcamp"], 1, {}),
    ],
)
def test_the_signal_led_is_analysed_and_named(run_recipe, tmp_path, column, states, signal, options):
    result = run_recipe("calcium_events", photometry(tmp_path, column, states, signal, **options))
    assert (result.findings[0].value, result.findings[0].n) == (approx(5, abs=0.02), options.get("fibres", 2))
    assert "computed from the raw" in result.statement.text
    assert f"Only those of {column} {states[signal]}" in result.caveats[0]


@pytest.mark.parametrize(("column", "states"), [("LedState", [1, 2, 4]), ("k", [0, 1]), ("", [0, 1, 2])])
def test_an_unknown_signal_led_is_asked_for(run_recipe, tmp_path, column, states):
    data = photometry(tmp_path, column, states, 1, dropped=0.02)
    with pytest.raises(Ambiguous, match="alternate between LEDs") as asked:
        find_source(data, TraceChoice())
    rates = [
        run_recipe("calcium_events", data, traces=each).findings[0].value for each in asked.value.options
    ]
    assert sorted(rates)[-2:] == approx([0, 5], abs=0.02)


def test_a_frame_clock_that_flips_splits_nothing_and_is_no_trace(tmp_path):
    table = pd.DataFrame({"time_s": TIMES, "ttl": np.arange(960) % 2, "n": np.arange(960) % 256})
    table.join(pd.DataFrame(F.T).add_prefix("cell")).to_csv(tmp_path / "a.csv", index=False)
    (traces,) = nissl.open(tmp_path).traces
    assert (len(traces.names), traces.samples, set(traces.aside)) == (6, 960, {"ttl", "n"})


def test_small_values_are_raw_only_if_they_rest_above_zero():
    denoised = np.outer(transients(TIMES), [1, 2]) + 1e-4
    scales = [scale_of(each) for each in (F.T / 5000, F.T / 200, F.T / 200 - 1, denoised)]
    assert scales == ["raw", "normalised", "normalised", "normalised"]


def test_undecided_cells_are_kept_and_counted(run_recipe, tmp_path):
    inscopix(tmp_path)
    file = tmp_path / "cells.csv"
    file.write_text(file.read_text().replace("accepted", "undecided", 2))
    result = run_recipe("calcium_events", file)
    assert (result.findings[0].n, result.caveats) == (
        3,
        ["Neither accepted nor rejected, and kept: 2 traces."],
    )
