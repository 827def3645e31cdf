import shutil

import h5py
import numpy as np
import pytest
from numpy.random import default_rng

import nissl
from nissl import extras
from nissl.benchmarks.recipes.acquired import fnirs, patch
from nissl.data.acquired.readers.intracellular import Sweep
from nissl.data.deidentify.formats import snirf
from nissl.errors import Ambiguous, InputError
from nissl.patch import current_voltage, intrinsic, synaptic
from nissl.patch.sweeps import find_steps, sweeps_of
from nissl.privacy.identifiers import Identifiers
from nissl.privacy.text.scrubber import Scrubber
from nissl.study.facts import Fact


@pytest.mark.parametrize("resistance", [90, 160, 310])
def test_a_planted_cell_is_recovered(resistance):
    values = intrinsic.measure(patch.current_steps(default_rng(0), resistance)).values
    assert values["rheobase"] == 50 * np.ceil(20_000 / resistance / 50)
    planted = {
        "rest": -70,
        "input_resistance": resistance,
        "time_constant": 15,
        "threshold": -50,
        "amplitude": 80,
    }
    assert {name: values[name] for name in planted} == pytest.approx(planted, rel=0.03)
    assert values["half_width"] == pytest.approx(0.5 * 46 / 80 + 0.5, abs=0.02)
    assert values["width_from_threshold"] < values["half_width"]


def test_steps_are_found_in_a_noisy_command_among_other_protocols_in_any_order():
    random = default_rng(0)
    ramp = np.r_[np.zeros(500), np.linspace(20, 300, 3000), np.zeros(500)]
    sweeps = [*patch.current_steps(random, 100), Sweep(np.zeros(4000), ramp, patch.RATE)]
    noisy = [each._replace(command=each.command + random.normal(0, 1, 4000)) for each in sweeps[::-1]]
    steps = find_steps(noisy, 0.1)
    assert (steps.start, steps.stop, list(steps.levels)) == (500, 3500, list(range(-100, 301, 50)))


def test_a_held_cell_has_no_rest_and_a_series_that_starts_too_high_no_rheobase():
    sweeps = patch.current_steps(default_rng(0), 200, [200, 250, 300])
    cell = intrinsic.measure([each._replace(bias=-40) for each in sweeps])
    assert not {"rest", "rheobase"} & set(cell.values)
    assert "-40 pA" in cell.lacking["rest"] and "weakest step" in cell.lacking["rheobase"]


def test_firing_is_compared_over_the_currents_that_all_cells_had():
    cells = [
        intrinsic.measure(patch.current_steps(default_rng(0), 200, range(0, top, 50))) for top in (201, 601)
    ]
    assert list(intrinsic.add_shared_firing(cells, None)) == [50, 100, 150, 200]
    assert cells[0].values["firing_rate"] == cells[1].values["firing_rate"] > 0


def test_levels_that_are_ramped_to_give_an_iv_curve():
    commands = [np.r_[np.linspace(-70, level, 1000), np.full(3000, level)] for level in range(-100, -39, 10)]
    relation = current_voltage.measure([Sweep(4 * (each + 65), each, 10_000) for each in commands], True)
    assert (relation.values["conductance"], relation.values["reversal"]) == pytest.approx((4, -65))


@pytest.mark.parametrize("sign", [-1, 1])
def test_planted_minis_are_recovered_in_their_direction_only(sign):
    sweeps = [
        each._replace(response=-sign * each.response) for each in patch.minis(default_rng(1), 5, seconds=20)
    ]
    found = synaptic.measure(sweeps, sign, 0.004, 5)
    planted = {"frequency": 5, "amplitude": 25, "decay_time": 5.5}
    assert {name: found.values[name] for name in planted} == pytest.approx(planted, rel=0.12)
    assert len(synaptic.measure(sweeps, -sign, 0.004, 5).rows) <= 2


def test_noise_test_pulses_and_evoked_currents_are_no_events():
    random, sweeps = default_rng(0), []
    for _ in range(6):
        command, current = np.full(40_000, -70.0), patch.noise(random, 4)
        command[2000:3000] = -80
        current[2000:2500] -= 500 * np.exp(-np.arange(500) / 20)
        current[20_000:20_500] -= 100 * np.exp(-np.arange(500) / 50)
        sweeps.append(Sweep(current, command, patch.RATE))
    found = synaptic.measure(sweeps, -1, 0.004, 5)
    assert found.rows.empty and 18 < found.seconds < 23


def test_millivolts_stored_as_volts_are_asked_about(tmp_path):
    data = nissl.open(
        patch.write_nwb(tmp_path / "a.nwb", patch.current_steps(default_rng(0), 100), "Current", 1000)
    )
    with pytest.raises(Ambiguous) as asked:
        sweeps_of(data, data.acquisitions[0])
    assert asked.value.options == ["voltage.unit=mV"]
    data.facts = [Fact.parse("voltage.unit=mV")]
    assert intrinsic.measure(sweeps_of(data, data.acquisitions[0])).values["rest"] == pytest.approx(
        -70, abs=0.1
    )


def test_damaged_files_and_pointers_do_not_stop_a_source_from_opening(tmp_path):
    fnirs.write_snirf(tmp_path / "good.snirf", 0)
    (tmp_path / "broken.snirf").write_bytes(b"\0" * 2000)
    for name in ("far.abf", "far.snirf"):
        (tmp_path / name).write_text("version https://git-lfs.github.com/spec/v1\n")
    data = nissl.open(tmp_path)
    assert sorted(each.name for each in data.acquisitions) == ["far.abf", "far.snirf", "good.snirf"]
    assert any("broken.snirf cannot be read" in each for each in data.warnings)
    with pytest.raises(InputError, match="not downloaded"):
        sweeps_of(data, data.acquired("intracellular")[0])


def test_without_pyabf_the_install_command_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(extras, "missing", lambda _: ["pyabf"])
    (tmp_path / "a.abf").write_bytes(b"ABF2" + b"\0" * 2000)
    assert 'pip install ".[patch]"' in " ".join(nissl.describe(nissl.open(tmp_path)).warnings)


def test_a_bids_table_of_events_comes_before_those_in_the_file(tmp_path):
    fnirs.write_snirf(tmp_path / "sub-01/nirs/sub-01_task-a_nirs.snirf", 0)
    table = "trial_type\tduration\tonset\nleft\t5\t40\nBAD_motion\t1\t50\nright\tn/a\t30\n"
    (tmp_path / "sub-01/nirs/sub-01_task-a_events.tsv").write_text(table)
    data = nissl.open(tmp_path)
    (found,) = data.acquisitions
    assert (found.subject, found.factors, data.tables) == ("sub-01", {"condition": ["left", "right"]}, [])
    assert found.content.events.to_numpy().tolist() == [[30, 0, "right"], [40, 5, "left"]]


def test_the_names_and_birth_date_in_a_snirf_header_are_overwritten(tmp_path):
    tags = {"SubjectID": "Margaret Okafor", "lastName": "Okafor", "DateOfBirth": "1961-03-14"}
    file, known = fnirs.write_snirf(tmp_path / "a.snirf", 0, **tags), Identifiers()
    assert snirf.find(file, known) and known.births == {"1961-03-14"} and "Okafor" in " ".join(known.names)
    assert "Okafor" not in nissl.describe(nissl.open(file)).model_dump_json()
    with (copy := shutil.copy(file, tmp_path / "b.snirf")).open("r+b") as stream:
        for offset, content in snirf.blank(file, Scrubber(known)):
            stream.seek(offset)
            stream.write(content)
    assert not any(each in copy.read_bytes() for each in (b"Okafor", b"Margaret", b"1961-03"))
    with h5py.File(copy) as stored:
        assert stored["nirs/metaDataTags/LengthUnit"][()] == b"cm"


def test_the_measures_agree_with_efel(shared_data):
    efel = pytest.importorskip("efel")
    pytest.importorskip("pyabf")
    data = nissl.open(shared_data / "patch/pyabf-steps/171116sh_0018.abf")
    sweeps = sweeps_of(data, data.acquisitions[0])
    same = {"threshold": "AP_begin_voltage", "amplitude": "AP_amplitude", "half_width": "spike_half_width"}
    for at, names in ((6, same), (12, same), (0, {"sag": "sag_ratio1", "time_constant": "time_constant"})):
        voltage, ours = sweeps[at].response, intrinsic.measure(sweeps, 25 * at - 100).values
        trace = {
            "T": np.arange(len(voltage)) / 20,
            "V": voltage,
            "stim_start": [146.85],
            "stim_end": [646.85],
        }
        (theirs,) = efel.get_feature_values([trace], list(names.values()))
        for name, feature in names.items():
            assert ours[name] == pytest.approx(theirs[feature][0], rel=0.02 if at else 0.06)
