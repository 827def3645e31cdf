import numpy as np
import pytest

import nissl
from nissl.errors import InputError
from tests.samples import phy_folder, spike_trains, trial_table

TRIALS = trial_table(20)
TRAINS = spike_trains(TRIALS, units=3)


def test_phy_clusters_become_units_and_noise_is_counted_out(tmp_path):
    data = nissl.open(phy_folder(tmp_path, TRIALS, TRAINS, labels={0: "good", 2: "noise"}))
    spikes = data.session().spikes
    assert spikes.units.frame["quality"].to_dict() == {0: "good", 4: "unsorted"}
    assert spikes.times[1] == pytest.approx(TRAINS[2], abs=1e-4)
    assert (len(data.session().trials.times), data.tables) == (20, [])
    assert "Left out as noise: 1 of 3 clusters." in nissl.describe(data).warnings


def test_params_are_never_run_and_a_missing_rate_is_asked_for(tmp_path):
    params = f"open({str(tmp_path / 'ran')!r}, 'w')\nsample_rate = 3 * 10000\n"
    session = nissl.open(phy_folder(tmp_path, TRIALS, TRAINS, params)).session()
    with pytest.raises(InputError, match="sampled at 30000 Hz"):
        _ = session.spikes
    assert session.using(rate=30_000).spikes.times[0] == pytest.approx(TRAINS[0], abs=1e-4)
    assert not (tmp_path / "ran").exists()


def test_a_rate_that_contradicts_the_folder_is_refused(tmp_path):
    with pytest.raises(InputError, match="states 30000 Hz"):
        _ = nissl.open(phy_folder(tmp_path, TRIALS, TRAINS)).session().using(rate=25_000).spikes


def test_a_table_one_level_up_is_the_trials_only_of_a_single_folder(tmp_path):
    TRIALS.rename(columns={"start_time": "Trial start (s)"}).to_csv(tmp_path / "task.csv", index=False)
    phy_folder(tmp_path / "day1", None, TRAINS)
    assert nissl.open(tmp_path).session().trials.times["start_time"].tolist() == pytest.approx(
        TRIALS["start_time"].tolist()
    )
    phy_folder(tmp_path / "day2", None, TRAINS)
    with pytest.raises(InputError, match="no trials table"):
        _ = nissl.open(tmp_path).session("day1").trials


@pytest.mark.parametrize(
    ("clusters", "message"), [(np.array([{}]), "pickle"), (np.arange(3), "3 cluster numbers")]
)
def test_unfit_cluster_numbers_are_refused(tmp_path, clusters, message):
    np.save(phy_folder(tmp_path, TRIALS, TRAINS) / "spike_clusters.npy", clusters)
    with pytest.raises(InputError, match=message):
        nissl.describe(nissl.open(tmp_path))


def test_suite2p_cells_are_counted_once_and_pickles_stay_shut(tmp_path):
    class Planted:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    traces = np.arange(40, dtype=np.float32).reshape(4, 10)
    for name, rows in {"plane0": 4, "plane1": 4, "combined": 8}.items():
        (plane := tmp_path / "suite2p" / name).mkdir(parents=True)
        np.save(plane / "F.npy", np.resize(traces, (rows, 10)))
        np.save(plane / "iscell.npy", np.resize([[1, 0.9], [0, 0.2], [1, 0.8], [1, 0.7]], (rows, 2)))
        np.save(plane / "ops.npy", np.array([Planted()]))
    data = nissl.open(tmp_path)
    series = data.session().series
    assert list(series) == ["plane0/F", "plane1/F"]
    assert series["plane0/F"].values().tolist() == traces[[0, 2, 3]].T.tolist()
    assert series["plane0/F"].values(slice(2, 4), 1).tolist() == [22, 23]
    with pytest.raises(InputError, match="imaged at 30 Hz"):
        series["plane0/F"].times()
    assert data.session().using(rate=5).series["plane1/F"].times()[-1] == pytest.approx(1.8)
    assert "Left out by iscell.npy: 2 of 8 ROIs." in nissl.describe(data).warnings
    assert not (tmp_path / "ran").exists()


def test_names_in_a_trials_table_are_blanked(tmp_path):
    data = nissl.open(phy_folder(tmp_path, TRIALS.assign(patient_name="Ada Quill"), TRAINS))
    assert "Quill" not in data.session().trials.table.frame.to_csv()


def test_noise_counts_in_any_table_of_clusters_unless_the_curator_says_otherwise(tmp_path):
    folder = phy_folder(tmp_path, TRIALS, TRAINS, labels={0: "good"})
    (folder / "cluster_info.tsv").write_text("amp\tcluster_id\tgroup\n9\t0\tnoise\n8\t2\tnoise\n7\t4\t\n")
    assert list(nissl.open(folder).session().units.frame.index) == [0, 4]
    (folder / "cluster_verdict.tsv").write_text("cluster_id\tverdict\n0\tgood\n4\tnoise\n")
    assert list(nissl.open(folder).session().units.frame.index) == [0]


def test_a_copy_of_a_session_keeps_its_tables_and_needs_no_rate_once_given_one(tmp_path):
    session = nissl.open(phy_folder(tmp_path, TRIALS, TRAINS, "")).session()
    assert session.contents.needs_rate and session.unread().contents.needs_rate
    timed = session.using(rate=30_000)
    assert timed.contents.intervals is session.contents.intervals and not timed.contents.needs_rate
