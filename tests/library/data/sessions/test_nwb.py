import json
import pickle
import shutil
import warnings
from datetime import UTC, datetime

import h5py
import numpy as np
import pynwb
import pytest
from hdmf_zarr import NWBZarrIO
from pynwb.ecephys import LFP, ElectricalSeries
from pynwb.file import Subject

import nissl
from nissl.errors import InputError
from tests.samples import delay_session, spike_trains, trial_table, without_spike_times, write_nwb

COUNTS = np.arange(300, dtype=np.int16).reshape(100, 3)
VOLTS = COUNTS * 1e-6 * np.array([1, 2, 4]) - 0.5


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("nwb")
    nwb = pynwb.NWBFile("a mouse born 2023-04-05", "id", datetime(2024, 1, 1, tzinfo=UTC))
    nwb.subject = Subject(subject_id="m1", date_of_birth=datetime(2023, 4, 5, tzinfo=UTC))
    shank = nwb.create_electrode_group("shank", "shank", "CA1", nwb.create_device("probe"))
    for _ in range(3):
        nwb.add_electrode(group=shank, location="CA1")
    nwb.add_unit(spike_times=[1.0, 2.0], electrode_group=shank)
    nwb.add_unit(spike_times=[1.5], electrode_group=shank)
    gains = {"conversion": 1e-6, "channel_conversion": [1.0, 2.0, 4.0], "offset": -0.5}
    with warnings.catch_warnings(action="ignore"):
        region = nwb.create_electrode_table_region([0, 1, 2], "all")
        field = ElectricalSeries(
            name="field", data=COUNTS, electrodes=region, rate=50.0, starting_time=7.0, **gains
        )
        nwb.create_processing_module("ecephys", "filtered").add(LFP(field))
        speed = pynwb.TimeSeries(name="speed", data=[1.0, 2, 3], unit="cm/s", timestamps=[0.5, 0.7, 2.0])
        nwb.add_acquisition(speed)
        nwb.add_acquisition(pynwb.TimeSeries(name="pupil", data=[4.0, 5, 6], unit="mm", timestamps=speed))
        with pynwb.NWBHDF5IO(folder / "a.nwb", "w") as io:
            io.write(nwb)
        with (
            pynwb.NWBHDF5IO(folder / "a.nwb") as source,
            NWBZarrIO(str(folder / "b.nwb.zarr"), "w") as target,
        ):
            target.export(source, write_args={"link_data": False})
    return folder


@pytest.fixture
def folder(built, tmp_path):
    return shutil.copytree(built, tmp_path / "copy")


@pytest.mark.parametrize("name", ["a.nwb", "b.nwb.zarr"])
def test_gains_clocks_and_ragged_spikes_are_read_from_either_store(built, name):
    session = nissl.open(built / name).session()
    field = session.series["processing/ecephys/LFP/field"]
    assert (field.kind, field.unit, field.shape, field.rate) == ("lfp", "volts", (100, 3), 50)
    assert field.values() == pytest.approx(VOLTS, abs=1e-12)
    assert field.values(slice(10, 20), 2) == pytest.approx(VOLTS[10:20, 2], abs=1e-12)
    assert field.values(slice(-5, None), slice(1, 3)) == pytest.approx(VOLTS[-5:, 1:], abs=1e-12)
    assert field.times(slice(50, 52)) == pytest.approx([8, 8.02])
    pupil = session.series["acquisition/pupil"]
    assert (pupil.rate, pupil.times().tolist(), pupil.values().tolist()) == (None, [0.5, 0.7, 2], [4, 5, 6])
    assert [each.tolist() for each in session.spikes.times] == [[1, 2], [1.5]]


def test_a_zarr_inside_a_folder_is_one_session_and_copies_are_pointed_out(built):
    profile = nissl.describe(nissl.open(built))
    assert [each.name for each in profile.sessions] == ["a.nwb", "b.nwb.zarr"]
    assert any("may be duplicates: a.nwb and b.nwb.zarr" in each for each in profile.warnings)
    assert "2023" not in profile.model_dump_json()


def test_a_pickled_zarr_array_is_never_unpickled(folder):
    class Planted:
        def __reduce__(self):
            return (folder / "ran").touch, ()

    array = folder / "b.nwb.zarr/acquisition/speed/data"
    layout = json.loads((array / ".zarray").read_text())
    layout |= {"dtype": "|O", "compressor": None, "filters": [{"id": "pickle"}]}
    (array / ".zarray").write_text(json.dumps(layout))
    (array / "0").write_bytes(pickle.dumps(Planted()))
    with pytest.raises(InputError, match="codec pickle"):
        nissl.open(folder / "b.nwb.zarr").session().series["acquisition/speed"].values()
    assert not (folder / "ran").exists()


def test_a_missing_zarr_chunk_is_not_zeros(folder):
    (folder / "b.nwb.zarr/acquisition/speed/data/0").unlink()
    with pytest.raises(InputError, match="not downloaded"):
        nissl.open(folder / "b.nwb.zarr").session().series["acquisition/speed"].values()


@pytest.mark.parametrize("way", ["link", "soft link to a link", "virtual", "storage"])
@pytest.mark.parametrize("place", ["acquisition/speed/data", "units/spike_times"])
def test_data_outside_the_file_is_never_followed(folder, way, place):
    planted = str(folder / "planted.h5")
    with h5py.File(planted, "w") as file:
        file["secret"] = [7.0, 8.0, 9.0]
    with h5py.File(folder / "a.nwb", "a") as file:
        del file[place]
        if way == "link":
            file[place] = h5py.ExternalLink(planted, "secret")
        elif way == "virtual":
            layout = h5py.VirtualLayout((3,), float)
            layout[:] = h5py.VirtualSource(planted, "secret", (3,))
            file.create_virtual_dataset(place, layout)
        elif way == "storage":
            file.create_dataset(place, (3,), float, external=[(planted, 0, 24)])
        else:
            file["general/door"] = h5py.ExternalLink(planted, "/")
            file[place] = h5py.SoftLink("/general/door/secret")
    session = nissl.open(folder / "a.nwb").session()
    if place.startswith("units"):
        with pytest.raises(InputError, match="never followed"):
            _ = session.spikes
    else:
        assert "acquisition/speed" not in session.series
        assert "never followed" in session.notes[0]


def test_an_extension_takes_its_kind_from_the_cached_namespace(folder):
    with h5py.File(folder / "a.nwb", "a") as file:
        types = [{"neurodata_type_def": "Glow", "neurodata_type_inc": "RoiResponseSeries"}]
        file["specifications/ndx-glow/0.1.0/extensions"] = json.dumps({"groups": types})
        file["acquisition/speed"].attrs["neurodata_type"] = "Glow"
    assert nissl.open(folder / "a.nwb").session().series["acquisition/speed"].kind == "fluorescence"


def test_timestamps_of_another_length_give_no_times(folder):
    with h5py.File(folder / "a.nwb", "a") as file:
        del file["acquisition/speed/data"]
        file["acquisition/speed/data"] = np.ones(5)
    with pytest.raises(InputError, match="5 samples but 3 timestamps"):
        nissl.open(folder / "a.nwb").session().series["acquisition/speed"].times()


def test_several_interval_tables_are_offered_and_one_can_be_chosen(tmp_path):
    trials = trial_table(20)
    tables = {"flashes": trials[:8], "gratings": trials[8:]}
    data = nissl.open(write_nwb(tmp_path / "a.nwb", None, spike_trains(trials), intervals=tables))
    offered = nissl.describe(data).sessions[0].intervals
    assert [(each.name, each.table.rows) for each in offered] == [("flashes", 8), ("gratings", 12)]
    assert len(data.session().using(intervals="Gratings").trials.times) == 12
    with pytest.raises(InputError, match="It has flashes and gratings"):
        _ = data.session().using(intervals="movies").trials


def test_overlapping_trials_stay_apart(tmp_path):
    trials = trial_table(20, spacing=3)
    assert len(nissl.open(write_nwb(tmp_path / "a.nwb", trials, None)).session().trials.times) == 20


def test_an_outline_is_profiled_and_its_missing_spikes_are_never_zeros(tmp_path):
    without_spike_times(delay_session(tmp_path / "a.nwb"))
    (tmp_path / "b.nwb").write_text("version https://git-lfs.github.com/spec/v1\nsize 5\n")
    data = nissl.open(tmp_path)
    profile = nissl.describe(data)
    assert [(each.units.rows, each.trials.rows) for each in profile.sessions] == [(6, 60)]
    assert "Not downloaded, and so not counted here: 1 NWB file (b.nwb)" in profile.warnings[0]
    with pytest.raises(InputError, match="not downloaded"):
        _ = data.session("a.nwb").spikes


def test_the_profile_stays_small_with_many_series(folder):
    with h5py.File(folder / "a.nwb", "a") as file:
        for number in range(300):
            file.copy("acquisition/speed", f"acquisition/speed{number}")
    profile = nissl.describe(nissl.open(folder / "a.nwb"))
    assert sum(each.count for each in profile.sessions[0].series) == 303
    assert len(profile.model_dump_json()) < 3000


def test_the_real_sessions_are_counted_and_each_warning_comes_once(shared_data):
    profile = nissl.describe(nissl.open(shared_data / "spikes/dandi-000006"))
    assert profile.summary()[0] == "17 sessions of 12 subjects: 106 units, 4,677 trials"
    for words in ("4,677 of 4,677 trials have no stop time", "104 of 106 units", "stitched"):
        assert sum(words in each for each in profile.warnings) == 1


def test_sweeps_match_the_reference(shared_data):
    sweeps = nissl.open(shared_data / "nwb-odd").session("Lantyer").sweeps
    assert {(each.response.rate, each.response.shape) for each in sweeps} == {(20_000, (23_200,))}
    crossings = [int((np.diff(1 * (each.response.values() > 0)) == 1).sum()) for each in sweeps]
    assert crossings == [0, 0, 0, 9, 21, 27, 33, 37, 42, 46]
    steps = [np.quantile(each.stimulus.values(), 0.9) * 1e12 for each in sweeps]
    assert steps == pytest.approx(range(40, 401, 40), abs=8)


def test_pose_matches_the_reference_and_frame_numbers_are_pointed_out(shared_data):
    session = nissl.open(shared_data / "nwb-odd").session("DLC")
    assert [(each.kind, each.shape, each.rate) for each in session.series.values()] == [
        ("pose", (2330, 2), None)
    ] * 4
    snout = "processing/behavior/PoseEstimation/ind1_snout"
    assert session.series[snout].values().mean(axis=0) == pytest.approx([211.98, 280.96], abs=0.005)
    assert "look like frame numbers" in session.notes[0]
    assert session.using(rate=30).series[snout].times()[-1] == pytest.approx(2329 / 30)


def test_old_and_empty_files_are_described_as_such(shared_data):
    data = nissl.open(shared_data / "nwb-odd")
    (trace,) = data.session("Roi").series.values()
    assert (trace.kind, trace.values().shape) == ("fluorescence", (10,))
    warned = [each for each in nissl.describe(data).warnings if "1.0.2_nwbfile" in each]
    assert ["old" in warned[0], "empty" in warned[1]] == [True, True]


def test_a_level_called_null_stays_and_a_missing_value_code_goes(tmp_path):
    trials = trial_table(20).assign(cue=["tone", "null"] * 10, latency=[-999, *np.linspace(0.2, 0.9, 19)])
    session = nissl.open(write_nwb(tmp_path / "a.nwb", trials, None)).session()
    frame = session.trials.table.frame
    assert (frame["cue"].eq("null").sum(), frame["latency"].count()) == (10, 19)
    assert any("-999" in note for note in session.notes)
