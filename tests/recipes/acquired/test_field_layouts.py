"""Field potentials, tracked sessions and poses in the layouts and words that labs use."""

import mne
import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

import nissl
from nissl.benchmarks.recipes.acquired import pose
from nissl.errors import InputError
from nissl.recipes import reading
from tests.recipes.acquired.test_pose import asked, found

pytestmark = pytest.mark.slow


def mice(folder, pattern="{group}_mouse{at:02}_CA1"):
    random, times = np.random.default_rng(0), np.arange(5000) / 250
    names = []
    for at, group in enumerate(["WT"] * 3 + ["KO"] * 3, 1):
        wave = np.sin(2 * np.pi * (8 - (group == "KO")) * times) + random.normal(size=len(times))
        names.append((pattern.format(group=group, at=at, more="_redo" if at == 2 else "") + ".mat", group))
        savemat(folder / names[-1][0], {"lfp": wave, "fs": 250})
    return names


def read(question, folder):
    return reading.read(question, nissl.describe(nissl.open(folder))).requests


@pytest.mark.parametrize(
    "pattern", ["{group}_mouse{at:02}_CA1", "{group}-mouse{at:02}-CA1", "{group}_mouse{at:02}_CA1{more}"]
)
def test_a_word_in_the_files_names_is_a_group_and_not_some_files(tmp_path, pattern):
    mice(tmp_path, pattern)
    for question in ("is theta slower in the KO mice than WT?", "theta power in KO animals vs WT mice"):
        (request,) = read(question, tmp_path)
        assert [request.parameters[each] for each in ("target", "groups", "where")] == [
            "group",
            ["KO", "WT"],
            [],
        ]


def test_a_table_that_repeats_the_files_groups_is_taken_unasked(run_recipe, tmp_path):
    pd.DataFrame(mice(tmp_path), columns=["file", "genotype"]).to_csv(tmp_path / "mice.csv", index=False)
    (request,) = read("is theta peak frequency slower in KO than WT?", tmp_path)
    assert request.parameters["target"] == "genotype"
    with pytest.raises(InputError, match="has genotype WT, but none is left after keeping only"):
        run_recipe(request.recipe, tmp_path, **request.parameters | {"where": ["genotype = KO"]})


def test_spikes_beside_a_field_are_no_channel_and_their_band_is_found(run_recipe, tmp_path):
    random, times = np.random.default_rng(0), np.arange(1, 1001) / 1000
    slow, fast = (np.cos(2 * np.pi * (hz * times + random.random((40, 1)))) for hz in (10, 45))
    field = 3 * slow + fast + random.normal(size=fast.shape)
    spikes = (random.random(fast.shape) < 0.03 * (1 + 0.8 * fast)).astype(np.uint8)
    savemat(tmp_path / "lfp.mat", {"y": field, "n": spikes, "t": times})
    profile = nissl.describe(nissl.open(tmp_path))
    assert profile.acquired[0].names == ["y"]
    assert "unknown" not in " ".join([*profile.summary(), *profile.warnings])
    result = asked(run_recipe, "do the spikes phase lock to the LFP? which frequency?", tmp_path)
    assert "lock to 40–50 Hz" in result.statement.text
    assert found(result)["consistency"] == pytest.approx(0.4**2, abs=0.05)


@pytest.mark.parametrize(("stems", "is_deep"), [(("LH", "RH"), True), (("FC", "CP"), False), ("AB", False)])
def test_contacts_along_shafts_may_be_intracranial(tmp_path, stems, is_deep):
    names = [f"{stem}{at}" for stem in stems for at in range(1, 5)]
    values = 1e-5 * np.random.default_rng(0).normal(size=(8, 5000))
    mne.io.RawArray(values, mne.create_info(names, 1000, "eeg")).save(tmp_path / "rest_raw.fif")
    assert bool(nissl.open(tmp_path).acquired("lfp")) == is_deep


def test_cells_in_a_file_each_keep_their_names_fields_and_directions(run_recipe, tmp_path):
    random, times = np.random.default_rng(0), np.arange(15000) / 50
    x = abs((times * 20) % 200 - 100)
    rates = {
        "T1C1": 30 * np.exp(-((x - 65) ** 2) / 100) * (np.gradient(x) > 0),
        "T2C1": 30 * np.exp(-((x - 20) ** 2) / 100),
    }
    # An uneven pace keeps a shifted train from fitting the laps.
    uneven = np.interp(times + 4 * np.sin(times / 7), times, np.arange(len(times))).astype(int)
    savemat(tmp_path / "r1-day1_POS.mat", {"post": times[:, None], "posx": x[uneven, None]})
    for name, rate in rates.items():
        spikes = np.repeat(times, random.poisson(rate[uneven] / 50)) + 0.001
        savemat(tmp_path / f"r1-day1_{name}.mat", {"cellTS": spikes[:, None]})
    savemat(tmp_path / "r1-day2_T3C1.mat", {"cellTS": times[::7, None]})
    result = asked(run_recipe, "place cells: where are the fields, and are they directional?", tmp_path)
    cells = pd.read_csv(next(tmp_path.glob("*/cells.csv")), index_col="cell")
    assert list(cells.index) == ["T1C1", "T2C1"]
    assert list(cells["peak_x"]) == pytest.approx([65, 20], abs=4)
    assert list(cells["directionality"]) == pytest.approx([1, 0], abs=0.1)
    assert "T1C1 (peaks at x = 6" in result.statement.text


def test_named_units_keep_their_names_and_two_analyses_are_two_steps(run_recipe, tmp_path):
    random, times = np.random.default_rng(0), np.arange(20000) / 50
    x, y = (abs((times * pace) % 200 - 100) for pace in (17, 23.3))
    heading = np.cumsum(random.normal(0, 10, len(times))) % 360
    track = pd.DataFrame({"time_s": times, "x_cm": x, "y_cm": y, "head_direction_deg": heading})
    track.to_csv(tmp_path / "position.csv", index=False)
    rates = {"T1C1": 20 * np.exp(-x / 7), "T2C1": 20 * np.exp(3 * (np.cos(np.radians(heading - 120)) - 1))}
    spikes = [(name, at) for name, own in rates.items() for at in np.repeat(times, random.poisson(own / 50))]
    pd.DataFrame(spikes, columns=["unit", "spike_time_s"]).to_csv(tmp_path / "spikes.csv", index=False)
    question = (
        "which are grid cells and which are head direction cells? give me spacing and preferred direction"
    )
    assert [each.recipe for each in read(question, tmp_path)] == ["grid_cells", "head_direction"]
    data = nissl.open(tmp_path)
    assert "It is cell T2C1 (prefers 1" in run_recipe("head_direction", data, permutations=100).statement.text
    assert "no grid score: T1C1" in " ".join(run_recipe("grid_cells", data, permutations=100).notes)


def test_time_bins_show_habituation_and_add_up(run_recipe, tmp_path):
    random = np.random.default_rng(0)
    for mouse in range(4):
        turn = np.cumsum(np.repeat(random.normal([6, 4, 2], 0.05), 500)) / 200
        points = (
            280 + 200 * np.c_[np.cos(turn), np.sin(turn)][:, None] + np.array([[-10, 0], [0, 0], [10, 0]])
        )
        pose.write_tracking(tmp_path / f"mouse{mouse}{pose.SCORER}.csv", points, random, 0)
    result = asked(run_recipe, "do they habituate? distance in 20 s bins at 25 fps", tmp_path)
    bins, whole = (pd.read_csv(next(tmp_path.glob(f"*/{each}.csv"))) for each in ("time_bins", "movement"))
    assert list(bins.groupby("minute")["distance"].mean()) == pytest.approx([3000, 2000, 1000], rel=0.05)
    assert bins["distance"].sum() == pytest.approx(whole["distance"].sum(), rel=0.002)
    assert not result.statement.verdict.startswith("No")
