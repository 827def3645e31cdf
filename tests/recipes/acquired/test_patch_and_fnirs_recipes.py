import pytest
from numpy.random import default_rng

import nissl
from nissl import extras
from nissl.benchmarks.recipes import false_positives
from nissl.benchmarks.recipes.acquired import fnirs, patch
from nissl.errors import Ambiguous, InputError
from nissl.recipes import reading
from nissl.study.facts import Fact

pytestmark = pytest.mark.slow
STEPS, NIRS = "patch/pyabf-steps", "fnirs/snirf-neuro-run01"


@pytest.fixture
def ask(run_recipe):
    def run(question, source):
        data = nissl.open(source)
        (request,) = reading.read(question, nissl.describe(data)).requests
        return run_recipe(request.recipe, data, **request.parameters)

    return run


@pytest.mark.parametrize(
    ("source", "question", "said"),
    [
        (
            STEPS,
            "what are the resting potential, input resistance and rheobase?",
            ["−62.1 mV", "108 MΩ", "is 50 pA", "fires at 0 pA"],
        ),
        (STEPS, "plot the f-I curve", ["0, 1, 1, 3, 4, 5, 6, 6, 7, 8, 8 and 9", "62 and 64"]),
        (STEPS, "what is the spike half width", ["1.37 ms"]),
        (STEPS, "input resistance at -50 pA", ["at −50 pA"]),
        (STEPS, "half-width of the fsi cell", ["from the trough", "0.79 ms", "threshold is 0.63 ms"]),
        (STEPS, "spike half-width at 300 pA in 2019_07_24_0055_fsi", ["0.69 ms"]),
        (
            "nwb-odd/LantyerEtAl2018_180817_ME_9_CC.nwb",
            "how many spikes in each sweep?",
            ["0, 0, 0, 9, 21, 27, 33, 37, 42 and 46"],
        ),
        # MNE gives 1.97, 1.57 and −1.26, with events one sample later: it ignores that the clock starts at 0.05 s.
        (
            NIRS,
            "is there a haemodynamic response to the events?",
            ["9 of the 9", "S1_D1 (1.98 µM", "S3_D6 (1.57 µM"],
        ),
        (NIRS, "HbR at S3_D6 from 4 to 10 s", ["−1.25 µM"]),
    ],
)
def test_the_references_come_from_plain_questions(ask, shared_data, source, question, said):
    if source == STEPS and extras.missing("patch"):
        pytest.skip("needs pyabf")
    text = ask(question, shared_data / source).statement.text
    assert [each for each in said if each not in text] == []


def test_cells_are_compared_over_their_mice(ask, tmp_path):
    folder = patch.patched_cells(tmp_path / "cells")
    first = ask("is input resistance higher in mutant than control?", folder).findings[0]
    assert (first.value, first.n) == (pytest.approx(100, abs=8), 6)
    assert ask("compare the F-I curves by genotype", folder).findings[0].p < 0.01


def test_several_files_of_a_cell_count_once_and_a_wrong_protocol_is_left_out(run_recipe, tmp_path):
    random, folder = default_rng(0), tmp_path / "cells"
    for cell in range(5):
        for repeat in range(4 if cell == 0 else 1):
            sweeps = patch.current_steps(random, 300 if cell == 0 else 100)
            patch.write_nwb(folder / f"cell{cell}" / f"{cell}{repeat}.nwb", sweeps, "Current")
    patch.write_nwb(folder / "cell1" / "19.nwb", patch.voltage_steps(random, 5), "Voltage")
    result = run_recipe("intrinsic_properties", folder, measures=["input_resistance"])
    assert (result.findings[0].value, result.findings[0].n) == (pytest.approx(140, abs=1), 5)
    assert "needs current clamp" in " ".join(result.notes)


def test_voltage_clamp_gives_planted_differences_and_no_rheobase(ask, run_recipe, tmp_path):
    folder = patch.clamped_cells(tmp_path / "cells")
    assert ask("is mEPSC frequency higher in mutant than control?", folder).findings[
        0
    ].value == pytest.approx(4, abs=1)
    assert ask("steady state current at -35 mV", folder).findings[0].value == pytest.approx(150, rel=0.05)
    assert ask("what is the reversal potential", folder).findings[0].value == pytest.approx(-55, abs=0.2)
    with pytest.raises(InputError, match="needs current clamp"):
        run_recipe("intrinsic_properties", folder)
    with pytest.raises(Ambiguous, match="either way"):
        ask("sIPSC amplitude", folder)


TAP = {"where": ["condition = tap"], "channels": ["S1_D1"]}


def test_a_planted_response_is_recovered_and_a_loose_channel_left_out(run_recipe, tmp_path):
    file = fnirs.write_snirf(tmp_path / "a.snirf", 0)
    result = run_recipe("haemoglobin_response", file, **TAP)
    assert [each.value for each in result.findings[:2]] == pytest.approx([1, -0.3], rel=0.15)
    assert result.findings[0].p < 0.001 and [each.who for each in result.exclusions] == [("S1_D4",)]
    halved = run_recipe("haemoglobin_response", file, pathlength=12, **TAP)
    assert halved.findings[0].value == pytest.approx(result.findings[0].value / 2)


def test_a_short_channel_removes_the_scalps_response(run_recipe, tmp_path):
    file = fnirs.write_snirf(tmp_path / "a.snirf", 0, size=0, scalp=2)
    assert abs(run_recipe("haemoglobin_response", file, **TAP).findings[0].value) < 0.1
    plain = run_recipe("haemoglobin_response", file, regress_short=False, **TAP)
    assert plain.findings[0].value > 1.5 and "scalp" in " ".join(plain.caveats)


def test_motion_that_follows_the_task_is_told_and_can_be_corrected(run_recipe, tmp_path):
    file = fnirs.write_snirf(tmp_path / "a.snirf", 0, size=0, jolt=0.5)
    plain = run_recipe("haemoglobin_response", file, **TAP)
    assert "100% of the windows hold a motion artefact" in plain.caveats[0]
    corrected = run_recipe("haemoglobin_response", file, correct_motion=True, **TAP)
    assert abs(corrected.findings[0].value) < 0.1 * plain.findings[0].value


def test_optodes_in_a_wrong_unit_are_asked_about(run_recipe, tmp_path):
    data = nissl.open(fnirs.write_snirf(tmp_path / "a.snirf", 0, unit="m"))
    with pytest.raises(Ambiguous) as asked:
        run_recipe("haemoglobin_response", data, **TAP)
    assert asked.value.options == ["optodes.distance=30 mm"]
    data.facts = [Fact.parse(asked.value.options[0])]
    assert run_recipe("haemoglobin_response", data, **TAP).findings[0].value == pytest.approx(1, rel=0.15)


def test_groups_are_compared_over_people(ask, tmp_path):
    question = "is the HbO response to tap at S1_D1 smaller in patient than control?"
    first = ask(question, fnirs.tapping_people(tmp_path / "people")).findings[0]
    assert (first.value, first.n) == (pytest.approx(-1, abs=0.15), 8)


@pytest.mark.parametrize("name", [*list(fnirs.NULLS)[:2], list(patch.NULLS)[1]])
def test_noise_alone_is_seldom_an_effect(name):
    assert false_positives((fnirs.NULLS | patch.NULLS)[name], 60) <= 0.1


def test_one_measure_is_adjusted_for_another(run_recipe, tmp_path):
    data = nissl.open(patch.patched_cells(tmp_path / "cells"))
    profile = nissl.describe(data)

    def read(*questions):
        requests = []
        for each in questions:
            requests = reading.read(each, profile, requests).requests
        return [(each.parameters["measures"], each.parameters["covariates"]) for each in requests]

    first, again = "compare the F-I curves by genotype", "adjust for input resistance"
    plain, adjusted = (["firing_rate"], []), (["firing_rate", "input_resistance"], ["input_resistance"])
    assert read("does firing rate differ by genotype after controlling for input resistance?") == [adjusted]
    assert read(first, again) == read(first, "is that just Rin?") == [adjusted]
    assert read(first, "adjust for rheobase", "adjust for Rin instead") == [adjusted]
    assert read(first, again, "no covariates") == read(first, again, "without adjusting for Rin") == [plain]
    both = read(first, "is that just Rin? give me Rin and rheobase")
    assert both == [adjusted, (["input_resistance", "rheobase"], [])]
    result = run_recipe(
        "intrinsic_properties", data, target="genotype", measures=adjusted[0], covariates=adjusted[1]
    )
    assert "adjusted for input resistance" in result.statement.text


def test_each_cell_is_drawn_at_its_own_steps(run_recipe, tmp_path, drawn):
    sweeps = patch.current_steps(default_rng(0), 200)
    for name, own in {"a": sweeps, "b": sweeps[:-2:2]}.items():
        patch.write_nwb(tmp_path / "cells" / f"{name}.nwb", own, "Current")
    run_recipe("intrinsic_properties", tmp_path / "cells")
    whole, sparse = (list(each.get_xdata()) for each in drawn[-1].axes[1].lines)
    assert len(whole) == len(sweeps) and sparse == whole[:-2:2]


def test_a_task_in_every_name_is_known_and_a_hemisphere_is_not(tmp_path):
    for seed in range(2):
        fnirs.write_snirf(tmp_path / f"p{seed}_juggling.snirf", seed)
    profile = nissl.describe(nissl.open(tmp_path))
    assert reading.read("is there an HbO response to juggling?", profile).requests
    with pytest.raises(InputError, match="which hemisphere"):
        reading.read("HbO in the left hemisphere", profile)


def test_channels_that_go_opposite_ways_are_named(run_recipe, tmp_path, monkeypatch, drawn):
    from nissl.fnirs.responses import Responses

    def opposed(self, conditions):
        noise = random.normal(0, 0.05, (2, len(self.names)))
        sides = [{"S1_D1": 1, "S1_D2": -2}.get(each, 0) for each in self.names]
        return noise + sides if conditions == ["tap"] else noise

    random = default_rng(0)
    monkeypatch.setattr(Responses, "mean", opposed)
    result = run_recipe("haemoglobin_response", fnirs.tapping_people(tmp_path / "people"), where=TAP["where"])
    assert "positive at S1_D1 and negative at S1_D2" in " ".join(result.caveats)
    assert drawn[-1].axes[0].get_title().endswith("S1_D2")


def test_one_named_condition_is_kept_while_groups_are_compared(tmp_path):
    for at in range(4):
        (folder := tmp_path / ("old" if at % 2 else "young")).mkdir(exist_ok=True)
        fnirs.write_snirf(folder / f"p{at}.snirf", at)
    question = "do the old participants have a weaker HbO response to tap than the young?"
    (request,) = reading.read(question, nissl.describe(nissl.open(tmp_path))).requests
    assert (request.parameters["where"], request.parameters["factors"]) == (["condition = tap"], [])
