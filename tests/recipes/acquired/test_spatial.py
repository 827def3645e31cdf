import re
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import nissl
from nissl.benchmarks.recipes.acquired import spatial
from nissl.errors import InputError
from nissl.spatial import maps, tuning
from nissl.spatial.parameters import PositionParameters
from nissl.spatial.sessions import Sessions
from tests.recipes.acquired.test_pose import asked, found

CENTRES = np.array([[25, 25], [25, 70], [70, 25], [70, 70], [50, 50], [15, 50]])


@pytest.fixture(scope="module")
def rat(tmp_path_factory):
    return spatial.foraging_rat(tmp_path_factory.mktemp("rat"))


def tuned(source, kind, variable="position"):
    parameters = PositionParameters(permutations=100)
    sessions = Sessions(nissl.open(source), parameters, variable)
    (own,) = sessions.each(lambda each: tuning.tuning_of(each, kind, parameters)).values()
    return own.cells.set_index(own.cells["cell"].astype(int)).sort_index()


def session(seed, sd=8, rate=15, seconds=300):
    random = np.random.default_rng(seed)
    track = spatial.foraging(random, seconds)
    return (
        track,
        random.poisson((0.4 + rate * spatial.place_rates(track, CENTRES, sd)) / spatial.RATE),
        random,
    )


@pytest.fixture(autouse=True)
def _output(tmp_path, monkeypatch):
    monkeypatch.setenv("NISSL_OUTPUT", str(tmp_path))


@pytest.mark.parametrize("seed", range(3))
def test_shifted_sums_are_those_of_the_rolled_activity(seed):
    sampled = spatial.untuned(seed, cells=3)
    bins, shifts = maps.bins_of(sampled.path, 10), maps.shifts_of(len(sampled.activity), 3, seed)
    for shift, sums in zip(shifts, maps.shifted_sums(bins, sampled.activity, shifts), strict=True):
        assert sums == pytest.approx(bins.sums(np.roll(sampled.activity, shift, axis=0)), abs=1e-6)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_information_is_pynapples(rat):
    nap = pytest.importorskip("pynapple")
    position, spikes = (pd.read_parquet(rat / f"{name}.parquet") for name in ("position", "spikes"))
    units = nap.TsGroup(
        {unit: nap.Ts(np.sort(own.to_numpy())) for unit, own in spikes.groupby("unit")["time_s"]}
    )
    path = nap.TsdFrame(position["time_s"].to_numpy(), position[["x_cm", "y_cm"]].to_numpy())
    theirs = nap.compute_mutual_information(nap.compute_tuning_curves(units, path, 20))["bits/spike"]
    parameters = PositionParameters(permutations=100, min_speed=0)
    sessions = Sessions(nissl.open(rat), parameters, "position")
    (own,) = sessions.each(lambda each: tuning.tuning_of(each, tuning.PLACE, parameters)).values()
    ours = own.cells.set_index(own.cells["cell"].astype(int))["information"].sort_index()
    assert ours.to_numpy() == pytest.approx(theirs.to_numpy(), rel=0.01)


def test_planted_fields_and_directions_are_recovered(rat):
    places = tuned(rat, tuning.PLACE).loc[:7]
    assert (
        (places["share"] == 1).all() and (places["fields"] == 1).all() and (places["stability"] > 0.8).all()
    )
    # A Gaussian falls to 30% at 1.55 SD. Smoothing by a bin of 5 cm widens it.
    area = np.pi * 1.55**2 * (spatial.FIELD_SD**2 + 5**2)
    assert places["field_size"].median() == pytest.approx(area, rel=0.15)
    facing = tuned(rat, tuning.DIRECTION, "heading").query("share == 1")
    assert list(facing.index) == [16, 17, 18, 19]
    assert np.cos(np.radians(facing["preferred_direction"] - [0, 90, 180, 270])).min() > np.cos(np.radians(3))


@pytest.mark.slow
def test_planted_grids_are_recovered_with_their_spacing(run_recipe, rat):
    values = found(asked(run_recipe, "what is the grid spacing", rat))
    assert (values["grid_cells"], values["spacing"]) == (8, pytest.approx(spatial.SPACING, abs=2))
    assert values["grid_score_of_grid_cells"] > 1 > values["grid_score"]


@pytest.mark.slow
def test_answers_name_the_cells_and_keep_grid_cells_out_of_the_place_cells(run_recipe, rat):
    text = run_recipe("head_direction", rat, permutations=100).statement.text
    assert re.search(r"17 \(prefers (89|90|91)°\)", text)
    result, cells = run_recipe("place_cells", rat, permutations=100), tuned(rat, tuning.PLACE)
    assert list(cells.index[cells["is_grid_cell"]]) == list(range(8, 16)) and not cells["share"][8:16].any()
    assert found(result)["place_cells"] == cells["share"].sum() and cells["share"][:8].all()
    assert "With 8 grid cells" in result.statement.text
    only = run_recipe("place_cells", rat, permutations=100, units=[str(each) for each in range(8, 16)])
    assert only.statement.verdict == "No evidence of place cells."


@pytest.mark.slow
def test_position_and_heading_are_decoded_to_within_a_field(run_recipe, rat, tmp_path):
    track, _, random = session(0)
    rates = spatial.place_rates(track, 100 * (np.argwhere(np.ones((6, 6))) + 0.5) / 6, 10)
    spatial.write_session(tmp_path / "a", track, random.poisson((0.2 + 15 * rates) / spatial.RATE), random)
    for question, source, error in (
        ("decode position", tmp_path / "a", 10),
        ("decode the head direction", rat, 25),
    ):
        first = asked(run_recipe, question, source).findings[0]
        assert first.value < error < first.chance / 3 and first.p < 0.02


@pytest.mark.slow
def test_cells_that_only_burst_and_drift_are_no_place_cells(run_recipe, tmp_path):
    track, _, random = session(2, seconds=600)
    spatial.write_session(
        tmp_path / "a", track, spatial.restless_counts(random, len(track.times), 20), random
    )
    for name in ("place_cells", "head_direction", "decode_position"):
        assert run_recipe(name, tmp_path / "a", permutations=200).statement.verdict.startswith("No evidence")


@pytest.mark.slow
def test_wider_fields_are_found_with_cells_nested_in_rats(run_recipe, tmp_path):
    for at in range(8):
        spatial.write_session(tmp_path / "rats" / f"rat{at}", *session(at, sd=30 if at % 2 else 13))
    rats = pd.DataFrame({"rat": [f"rat{at}" for at in range(8)], "group": ["sham", "lesion"] * 4})
    rats.to_csv(tmp_path / "rats" / "rats.csv", index=False)
    for question, sign in (
        ("is spatial information lower in lesion than sham", -1),
        ("are place fields larger in lesion than sham", 1),
    ):
        first = asked(run_recipe, question, tmp_path / "rats").findings[0]
        assert np.sign(first.value) == sign and first.p < 0.01 and first.n == 8


def test_the_same_spikes_give_the_same_maps_however_the_tables_are_written(tmp_path):
    spatial.write_session(tmp_path / "a", *session(0))
    position, spikes = (
        pd.read_parquet(tmp_path / "a" / f"{name}.parquet") for name in ("position", "spikes")
    )
    (other := tmp_path / "b").mkdir()
    moves = {
        "Y (mm)": 10 * position["y_cm"],
        "Time (ms)": 1000 * position["time_s"],
        "X (mm)": 10 * position["x_cm"],
    }
    pd.DataFrame(moves).to_csv(other / "track.csv", sep=";", index=False)
    pd.DataFrame({"spike_time_s": spikes["time_s"], "cluster": spikes["unit"]}).to_csv(
        other / "units.csv", index=False
    )
    first, second = (tuned(each, tuning.PLACE)["information"].to_numpy() for each in (tmp_path / "a", other))
    assert first == pytest.approx(second, rel=0.01)


@pytest.mark.parametrize("clock", [lambda times: times + 5000, lambda times: (times * 30000).round()])
def test_spikes_on_another_clock_are_refused(run_recipe, tmp_path, clock):
    spatial.write_session(tmp_path / "a", *session(0))
    spikes = pd.read_parquet(file := tmp_path / "a" / "spikes.parquet")
    pd.DataFrame({"unit": spikes["unit"], "time": clock(spikes["time_s"])}).to_parquet(file)
    with pytest.raises(InputError, match=r"share a clock|may be samples"):
        run_recipe("place_cells", tmp_path / "a")


@pytest.mark.slow
def test_raw_calcium_that_bleaches_shows_its_place_cells(run_recipe, tmp_path):
    track, counts, random = session(0, rate=4, seconds=600)
    glow = lfilter([1], [1, -0.9], counts, axis=0)[::2]
    raw = (
        500 * (1 + 0.2 * glow + random.normal(0, 0.03, glow.shape)) * np.linspace(1, 0.7, len(glow))[:, None]
    )
    (folder := tmp_path / "a").mkdir()
    pd.DataFrame(raw, pd.Index(track.times[::2], name="time_s")).add_prefix("roi").to_csv(
        folder / "traces.csv"
    )
    pd.DataFrame(track.position, pd.Index(track.times, name="time_s"), ["x_cm", "y_cm"]).to_csv(
        folder / "xy.csv"
    )
    assert found(asked(run_recipe, "are there place cells?", folder))["place_cells"] >= 5
    assert asked(run_recipe, "decode position", folder).findings[0].p < 0.01


@pytest.mark.slow
def test_an_nwb_file_gives_its_regions_and_has_its_default_unit_doubted(run_recipe, tmp_path):
    from pynwb import NWBHDF5IO, NWBFile
    from pynwb.behavior import CompassDirection, Position, SpatialSeries

    track, counts, _ = session(0)
    file = NWBFile("foraging", "a", datetime(2020, 1, 1, tzinfo=UTC))
    moves = file.create_processing_module("behavior", "moves")
    moves.add(Position(SpatialSeries(name="led", data=track.position, reference_frame="corner", rate=20.0)))
    moves.add(
        CompassDirection(SpatialSeries(name="angle", data=track.heading, reference_frame="east", rate=20.0))
    )
    file.add_unit_column("area", "where")
    for at, own in enumerate(counts.T):
        file.add_unit(spike_times=np.repeat(track.times, own), area="CA1" if at < 4 else "CA3")
    with NWBHDF5IO(tmp_path / "a.nwb", "w") as stream:
        stream.write(file)
    with pytest.raises(nissl.Ambiguous, match="hard to believe"):
        run_recipe("place_cells", tmp_path / "a.nwb")
    (tmp_path / "nissl-study.yaml").write_text("position.unit: cm")
    assert asked(run_recipe, "are there place cells in CA1?", tmp_path / "a.nwb").findings[0].n == 4
    assert (
        asked(run_recipe, "compare spatial information between CA1 and CA3", tmp_path / "a.nwb").findings[0].n
        == 6
    )
    assert asked(run_recipe, "any head direction cells", tmp_path / "a.nwb").findings[0].n == 6
    assert "cm" in asked(run_recipe, "distance travelled", tmp_path / "a.nwb").statement.text


@pytest.mark.slow
def test_the_references_of_the_linear_track(run_recipe, shared_data):
    source = shared_data / "spikes" / "nelpy-linear-track"
    result = asked(run_recipe, "spatial information from 60 to 860 s, speed above 20 pixels/s", source)
    first = result.findings[0]
    assert (first.value, first.n) == (pytest.approx(1.13, abs=0.03), 13)
    assert found(result)["highest_information"] == pytest.approx(3.40, abs=0.03)
    assert "cell 18" in result.statement.text
    with pytest.raises(InputError, match="open arena"):
        asked(run_recipe, "are there grid cells", source)


def test_arrays_of_counts_position_and_time_in_one_file_are_a_session(tmp_path):
    track, counts, _ = session(0)
    (folder := tmp_path / "a").mkdir()
    np.savez(folder / "a.npz", events=counts, position=track.position[:, 0], time_s=track.times)
    cells = tuned(folder, tuning.PLACE).query("share == 1")
    assert len(cells) > 3 and cells["peak_x"].to_numpy() == pytest.approx(CENTRES[cells.index, 0], abs=8)
