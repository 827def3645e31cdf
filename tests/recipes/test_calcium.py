from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest
from scipy.signal import detrend
from scipy.stats import rankdata
from sklearn.decomposition import PCA
from sklearn.metrics import silhouette_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import nissl
from nissl.behaviour.bouts import find_movements
from nissl.behaviour.motifs import find_motifs
from nissl.benchmarks.recipes import calcium, false_positives
from nissl.benchmarks.speed.contests.calcium import RUNNING
from nissl.errors import Ambiguous, InputError
from nissl.imaging import connectivity, decoding
from nissl.imaging.encoding import encode, filtered
from nissl.imaging.shifts import shifted_correlations
from nissl.stats.ward import ward
from nissl.traces.activity import find_source, first_source, read_activity
from nissl.traces.parameters import TraceChoice


def found(result):
    return {each.name: each for each in result.findings}


def saved(tmp_path, name):
    [file] = tmp_path.glob(f"tmp*/{name}.csv")
    return pd.read_csv(file)


@pytest.fixture(scope="module")
def mouse(tmp_path_factory):
    return calcium.running(tmp_path_factory.mktemp("mouse"))


def test_events_are_the_planted_ones_once_the_neuropil_is_subtracted(run_recipe, tmp_path):
    folder = calcium.transients(tmp_path / "data")
    events = found(run_recipe("calcium_events", folder, rate=5))
    assert events["events"].value == pytest.approx(240, abs=3)
    assert events["events_per_minute"].value == pytest.approx(2.4)
    assert saved(tmp_path, "dff_traces").iloc[:, 1:].max().median() == pytest.approx(1, abs=0.2)
    assert found(run_recipe("calcium_events", folder, neuropil=0))["events"].value > 350


def test_z_scored_traces_are_not_normalised_again(run_recipe, shared_data):
    result = run_recipe("calcium_events", shared_data / "calcium/atanas2023-worm")
    assert "z-scored already" in result.statement.text
    assert "doubtful" in result.statement.verdict


def test_planted_modules_and_states_are_found_in_a_bare_matrix(run_recipe, tmp_path):
    result = found(run_recipe("functional_states", calcium.assemblies(tmp_path / "data"), permutations=100))
    assert result["modules"].value == result["states"].value == 3
    assert max(result[name].p for name in ("mean_absolute_r", "module_contrast", "state_silhouette")) < 0.05
    assert saved(tmp_path, "modules")["module"].to_numpy().reshape(3, 10).std(axis=1).max() == 0


def test_connectivity_of_the_shared_fish(run_recipe, shared_data):
    result = run_recipe("functional_states", shared_data / "calcium/legare2025-zebrafish", permutations=100)
    assert found(result)["mean_r"].value == pytest.approx(0.372, abs=0.005)
    assert [(each.count, each.reason) for each in result.exclusions] == [(3, "constant")]


def test_a_pair_of_the_shared_worm_is_decoded_from_the_others(run_recipe, shared_data):
    result = run_recipe("decode_behaviour", shared_data / "calcium/atanas2023-worm", target="AVA")
    assert result.findings[0].name == "r2"
    assert result.findings[0].value == pytest.approx(0.933, abs=0.02)
    assert result.findings[0].p < 0.05
    assert "96 traces" in result.statement.text


def test_decoding_does_not_depend_on_names(run_recipe, mouse, tmp_path):
    (other := tmp_path / "data").mkdir()
    pd.read_csv(mouse / "imaging.csv").rename(columns=lambda name: name.replace("roi", "n")).to_csv(
        other / "a.csv", index=False
    )
    pd.read_csv(mouse / "wheel.csv").rename(columns={"run_speed": "gait"}).to_csv(
        other / "b.csv", index=False
    )
    first, second = (run_recipe("decode_behaviour", each).findings[0] for each in (mouse, other))
    assert first == second
    assert first.value > 0.6
    assert first.p < 0.05


def test_an_unrelated_trace_is_not_decoded(run_recipe, mouse):
    assert run_recipe("decode_behaviour", mouse, target="roi30").statement.verdict == "No evidence of it."


def test_behaviour_beside_the_cells_is_no_predictor_and_is_asked_for(run_recipe, mouse, tmp_path):
    table = pd.read_csv(mouse / "imaging.csv").assign(speed=np.arange(2000) % 7, pupil=np.arange(2000) % 5)
    table.to_csv(file := tmp_path / "both.csv", index=False)
    with pytest.raises(Ambiguous) as asked:
        run_recipe("decode_behaviour", file)
    assert (asked.value.parameter, asked.value.options) == ("target", ["speed", "pupil"])
    with pytest.raises(InputError, match="no behaviour or trace called 'licks'"):
        run_recipe("decode_behaviour", file, target="licks")
    assert len(find_source(nissl.open(file), TraceChoice()).names) == 40


def test_behaviour_on_another_clock_is_refused(run_recipe, mouse, tmp_path):
    (other := tmp_path / "data").mkdir()
    (other / "imaging.csv").write_bytes((mouse / "imaging.csv").read_bytes())
    (pd.read_csv(mouse / "wheel.csv") + 10**7).to_csv(other / "wheel.csv", index=False)
    with pytest.raises(InputError, match="share a clock"):
        run_recipe("decode_behaviour", other)


def test_missing_values_are_counted(run_recipe, mouse, tmp_path):
    table = pd.read_csv(mouse / "imaging.csv")
    table.loc[:999, "roi1"] = table.loc[50:52, "roi2"] = np.nan
    table.to_csv(file := tmp_path / "holes.csv", index=False)
    result = run_recipe("decode_behaviour", file, target="roi0")
    assert [(each.count, each.unit) for each in result.exclusions] == [(1, "trace")]
    assert any(note.startswith("3 missing values") for note in result.notes)


def test_nwb_gives_fluorescence_neuropil_and_behaviour_on_one_clock(tmp_path):
    from pynwb import NWBHDF5IO, NWBFile, TimeSeries
    from pynwb.ophys import ImageSegmentation, OpticalChannel, RoiResponseSeries

    file = NWBFile(
        session_description="imaging", identifier="one", session_start_time=datetime(2020, 1, 1, tzinfo=UTC)
    )
    channel = OpticalChannel(name="green", description="", emission_lambda=510.0)
    plane = file.create_imaging_plane(
        name="plane", optical_channel=channel, description="",
        device=file.create_device(name="scope"), excitation_lambda=920.0, indicator="GCaMP", location="V1",
    )  # fmt: skip
    ophys, segmentation = file.create_processing_module(name="ophys", description=""), ImageSegmentation()
    ophys.add(segmentation)
    cells = segmentation.create_plane_segmentation(description="", imaging_plane=plane, name="cells")
    for cell in range(3):
        cells.add_roi(pixel_mask=[(cell, 0, 1.0)])
    values = np.random.default_rng(0).normal(300, 5, (200, 3))
    for name, data in {"Fluorescence": values, "Neuropil": values / 2}.items():
        rois = cells.create_roi_table_region(description="", region=[0, 1, 2])
        ophys.add(
            RoiResponseSeries(name=name, data=data, rois=rois, unit="a.u.", rate=10.0, starting_time=5.0)
        )
    seconds = TimeSeries(name="pace", data=np.arange(3000) / 100, unit="cm/s", rate=100.0)
    file.create_processing_module(name="behavior", description="").add(seconds)
    with NWBHDF5IO(tmp_path / "one.nwb", "w") as stream:
        stream.write(file)

    activity = read_activity(find_source(nissl.open(tmp_path), TraceChoice()), ["pace"])
    np.testing.assert_allclose(activity.values, 2 * activity.neuropil)
    np.testing.assert_allclose(activity.behaviour["pace"], 5 + np.arange(200) / 10, atol=0.02)


def test_planted_timescales_and_signs_are_recovered(run_recipe, mouse, tmp_path):
    share = run_recipe("encoding_timescales", mouse).findings[0]
    assert share.value == pytest.approx(0.5, abs=0.05)
    assert share.p < 0.05
    table = saved(tmp_path, "encoding")
    assert table["timescale (s)"][:10].median() == pytest.approx(calcium.FAST, rel=0.3)
    assert table["timescale (s)"][10:20].median() == pytest.approx(calcium.SLOW, rel=0.3)
    assert np.sign(table["r"][:20]).tolist() == [1] * 10 + [-1] * 10


def test_a_trace_that_trails_has_a_positive_lag():
    target = calcium.smooth(np.random.default_rng(0), 800, 1, 3)[:, 0]
    traces = np.column_stack([filtered(target, 5, 0), np.roll(target, -5)])
    assert encode(traces, target, 20).traces["lag"].tolist() == [5, -5]


def test_shifted_correlations_and_silhouettes_are_the_plain_ones():
    x, y = np.random.default_rng(0).normal(size=(2, 101, 2)).cumsum(axis=1)
    plain = [np.corrcoef(x[25:76, 1], y[at : at + 51, 1])[0, 1] for at in range(51)]
    np.testing.assert_allclose(shifted_correlations(x, y)[:, 1], plain, atol=1e-9)
    partition = ward(x, [4])
    assert partition.silhouette == pytest.approx(silhouette_score(x, partition.labels))


def test_tuning_to_a_labelled_stimulus_is_placed_in_its_region(run_recipe, tmp_path):
    (folder := tmp_path / "data").mkdir()
    random, names = np.random.default_rng(0), [f"c{at}" for at in range(32)]
    shown = random.choice(["dots", "bars"], 60).repeat(10)
    traces = random.normal(0, 0.3, (600, 32)) + np.outer(shown == "dots", np.arange(32) < 16)
    pd.DataFrame(traces, columns=names).assign(frame=range(600), shown=shown).to_csv(
        folder / "a.csv", index=False
    )
    cells = pd.DataFrame({"id": names, "X": range(32), "Y": 0, "region": np.repeat(["tectum", "pons"], 16)})
    cells[::-1].to_csv(folder / "where.csv", index=False)
    result = run_recipe("tuning_maps", folder)
    assert result.findings[0].p < 0.05
    best = saved(tmp_path, "tuning").nlargest(2, "r dots")["supervoxel"]
    assert f"the first are {' and '.join(best)}; tuning.csv" in result.statement.text
    assert saved(tmp_path, "regions").set_index("region")["dots"].to_dict() == {"pons": 0, "tectum": 2}


def test_tuning_needs_positions_or_a_target(run_recipe, tmp_path):
    with pytest.raises(InputError, match="neither positions nor behaviour"):
        run_recipe("tuning_maps", calcium.assemblies(tmp_path / "data"))


def test_a_continuum_of_speed_bouts_gives_no_motifs(run_recipe, mouse):
    assert run_recipe("behaviour_motifs", mouse).statement.verdict == "No clearly separate motifs."


@pytest.mark.parametrize("most", [40, 30])
def test_motifs_of_pose_ignore_place_and_heading_even_from_a_sample(tmp_path, monkeypatch, most):
    for name in ("_MOST_COMPARED", "_SAMPLE"):
        monkeypatch.setattr(f"nissl.behaviour.motifs.{name}", most)
    random, bends = np.random.default_rng(0), np.zeros(4000)
    kinds = random.integers(2, size=40)
    for at, kind in enumerate(kinds):
        bends[100 * at + 40 : 100 * at + 70] = np.sin(np.linspace(0, (1 + 3 * kind) * np.pi, 30))
    body = np.column_stack([np.ones(4000), 1j * bends, -np.ones(4000)]) + random.normal(0, 0.002, (4000, 3))
    points = body * np.exp(1j * np.linspace(0, 9, 4000))[:, None] + np.linspace(0, 50, 4000)[:, None]
    columns = {
        f"{part}_{axis}": take(points[:, at])
        for at, part in enumerate(["nose", "back", "rump"])
        for axis, take in (("x", np.real), ("y", np.imag))
    }
    pd.DataFrame({"time_s": np.arange(4000) / 100, **columns}).to_csv(tmp_path / "tracked.csv", index=False)
    motifs = find_motifs(find_movements(nissl.open(tmp_path))).bouts["motif"]
    assert abs(np.corrcoef(motifs, kinds)[0, 1]) == pytest.approx(1)


@pytest.mark.parametrize("name", calcium.NULLS)
def test_nulls_are_rarely_significant(name):
    assert false_positives(calcium.NULLS[name], 10) <= 0.2


@pytest.mark.slow
def test_the_zebrafish_study_recovers_the_swims_and_their_regions(run_recipe, tmp_path):
    data = nissl.open(calcium.zebrafish(tmp_path / "data"))

    motifs = run_recipe("behaviour_motifs", data)
    assert motifs.statement.verdict == "3 motifs."
    assert motifs.findings[0].n == 5 * 62
    for motif, (share, _) in enumerate(calcium.SWIMS.values(), 1):
        assert found(motifs)[f"share motif {motif}"].value == pytest.approx(share, abs=0.08)

    source, (told,) = first_source(data, TraceChoice())
    assert source.name.startswith("larva1")
    assert "the first of 5 recordings" in told
    assert run_recipe("tuning_maps", data, bouts=True).findings[0].p < 0.05
    regions = saved(tmp_path, "regions").set_index("region")
    for motif, (_, region) in enumerate(calcium.SWIMS.values(), 1):
        assert list(regions.index[regions[f"motif {motif}"] > 0]) == [region]


def panel_tables(tmp_path):
    [png] = tmp_path.glob("tmp*/*.png")
    return nissl.figures.source_tables(png)


def flashing(cells):
    """Return 1,200 frames of raw fluorescence in which the cell at place k has k + 1 transients."""
    values = np.random.default_rng(0).normal(100, 1, (1200, cells))
    for cell in range(cells):
        for start in 50 + 100 * np.arange(cell + 1):
            values[start : start + 40, cell] += 60 * np.exp(-np.arange(40) / 8)
    return values


def test_a_cell_has_one_name_and_its_own_values_in_every_panel_and_table(run_recipe, tmp_path, drawn):
    np.save(file := tmp_path / "traces.npy", flashing(5))
    run_recipe("calcium_events", file, save=True, rate=10, threshold=6)
    tables, planted = panel_tables(tmp_path), {str(cell): cell + 1 for cell in range(5)}
    assert tables["a"].groupby("Trace")["Event"].sum().to_dict() == planted
    assert tables["b"]["Trace, in stored order"].value_counts().to_dict() == planted
    assert saved(tmp_path, "events")["trace"].astype(str).value_counts().to_dict() == planted
    for name, own in tables["a"].groupby("Trace"):
        assert own["Activity (ΔF/F)"].to_numpy() == pytest.approx(
            saved(tmp_path, "dff_traces")[name], abs=1e-4
        )


def test_sorted_rows_keep_their_cells_names(run_recipe, tmp_path):
    run_recipe("functional_states", calcium.assemblies(tmp_path / "data"), save=True, permutations=100)
    pairs = panel_tables(tmp_path)["a"].set_index(["Trace, by module", "Trace, by module (y)"])["value"]
    traces = saved(tmp_path, "traces").iloc[:, 1:]
    assert pairs.unstack().loc[traces.columns, traces.columns].to_numpy() == pytest.approx(
        traces.corr().to_numpy(), abs=1e-3
    )


@pytest.mark.parametrize("heading", ["{}{}", "{}(cell {})"])
def test_the_means_of_an_imagej_table_are_its_traces(run_recipe, tmp_path, heading):
    columns = {}
    for roi, values in enumerate(flashing(3).T, 1):
        own = {"Area": 52, "Mean": values, "Max": values + 20}
        columns |= {heading.format(measure, roi): each for measure, each in own.items()}
    pd.DataFrame(columns, index=range(1, 1201)).to_csv(file := tmp_path / "Results.csv", index_label=" ")
    run_recipe("calcium_events", file, rate=10, threshold=6)
    rates = saved(tmp_path, "cells").set_index("trace")["events per minute"]
    assert rates.to_dict() == {heading.format("Mean", roi): roi / 2 for roi in (1, 2, 3)}


@pytest.mark.parametrize(
    ("heading", "level", "is_active", "is_cell"),
    [
        ("Mean(bg)", 1, False, False),
        ("Mean4", 0.4, False, False),
        ("Mean4", 0.4, True, True),
        ("Mean4", 1, False, True),
    ],
)
def test_a_background_roi_is_no_cell(tmp_path, heading, level, is_active, is_cell):
    table = pd.DataFrame(flashing(3), range(1, 1201), ["Mean1", "Mean2", "Mean3"])
    silent = np.random.default_rng(0).normal(table.Mean1.median(), 1, 1200)
    table[heading] = level * (table.Mean3 if is_active else silent)
    table.to_csv(file := tmp_path / "Results.csv", index_label=" ")
    (traces,) = nissl.open(file).traces
    assert (heading in traces.names, "background" not in traces.notes[-1]) == (is_cell, is_cell)


def test_numbered_rows_alone_make_no_traces(tmp_path):
    table = pd.DataFrame(flashing(3), range(1, 1201), ["Mean1", "Mean2", "weight"])
    table.to_csv(file := tmp_path / "mice.csv")
    assert not nissl.open(file).traces


@pytest.mark.parametrize("frames", [1, 2, 11, 400])
def test_the_quick_percentile_is_numpys(frames):
    from nissl.traces.fluorescence import _percentile

    rows = np.random.default_rng(frames).normal(size=(5, frames)).round(1)
    for percent in (20, 50):
        assert np.allclose(_percentile(rows, percent), np.percentile(rows, percent, axis=1))


@pytest.mark.slow
def test_a_large_recording_in_single_precision_gives_the_same_findings(run_recipe, tmp_path, monkeypatch):
    (folder := tmp_path / "data").mkdir()
    RUNNING.write(folder, 30, 3000)
    recipes = ("calcium_events", "encoding_timescales", "trace_components", "functional_states")

    def values(precision):
        assert read_activity(find_source(nissl.open(folder), TraceChoice())).values.dtype == precision
        return {
            (name, each.name): each.value for name in recipes for each in run_recipe(name, folder).findings
        }

    double = values(np.float64)
    monkeypatch.setattr("nissl.data.plain.traces._MOST_IN_DOUBLE", 0)
    assert values(np.float32) == pytest.approx(double, rel=1e-3, abs=1e-6)


@pytest.mark.parametrize("count", [40, 700])
def test_many_traces_are_reduced_to_the_components_of_the_training_frames(monkeypatch, count):
    monkeypatch.setattr(decoding, "MOST_COMPONENTS", 3)
    random, train = np.random.default_rng(0), np.r_[:200, 300:600]
    traces = 500 + random.normal(size=(600, 3)) * [9, 5, 3] @ random.normal(size=(3, count))
    traces[:, 0], traces[200:300] = 500, traces[200:300] + 7
    plain = make_pipeline(StandardScaler(), PCA(3, svd_solver="full")).fit(traces[train]).transform(traces)
    np.testing.assert_allclose(np.abs(decoding._scorer(traces)(train)), np.abs(plain), atol=2e-3)


def test_ranks_and_trends_are_scipys():
    values = np.random.default_rng(0).normal(size=(90, 70)).cumsum(axis=0).round()
    np.testing.assert_array_equal(connectivity._by_ranks(values, lambda same: same), rankdata(values, axis=0))
    for each in (values, values[:, 0]):
        np.testing.assert_allclose(decoding.detrended(each), detrend(each, axis=0), atol=1e-9)
