"""MRI and PET questions get what they ask for, or a refusal that names it, and never a neighbour."""

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import odeint

import nissl
from nissl.benchmarks.recipes.acquired import regional
from nissl.errors import InputError
from nissl.recipes.reading import Unable, Unclear, read

GROUPS = {"target": "diagnosis", "groups": ["patient", "control"], "robustness": "none"}
RATES = {"FC": (0.12, 0.1, 0.06, 0.04), "THA": (0.2, 0.12, 0.1, 0.05), "CBL": (0.1, 0.08, 0, 0.05)}
VT = {name: k1 / k2 * (1 + k3 / k4) for name, (k1, k2, k3, k4) in RATES.items()}


def plasma(minutes):
    return 100 * minutes * np.exp(-2 * minutes) + 3 * np.exp(-0.02 * minutes) * (1 - np.exp(-2 * minutes))


def tissue(minutes, k1, k2, k3, k4):
    def change(held, time):
        return k1 * plasma(time) - (k2 + k3) * held[0] + k4 * held[1], k3 * held[0] - k4 * held[1]

    return odeint(change, (0, 0), np.r_[0, minutes])[1:].sum(axis=1)


@pytest.fixture(scope="module")
def sampled(tmp_path_factory):
    folder, lengths = tmp_path_factory.mktemp("sampled"), np.repeat([0.25, 1, 5], [12, 7, 22])
    starts, drawn = np.cumsum(lengths) - lengths, np.arange(0, 7200, 2) / 60
    middles, share = starts + lengths / 2, np.exp(-drawn / 60)
    curves = {name: 0.97 * tissue(middles, *own) + 0.03 * plasma(middles) for name, own in RATES.items()}
    blood = {"time": 60 * drawn, "whole_blood": plasma(drawn), "plasma": plasma(drawn) / share}
    for name in ("s1", "s2"):
        frames = pd.DataFrame({"StartTime": starts, "Duration": lengths, "Weights": 1.0, **curves})
        frames.to_csv(folder / f"{name}.csv", index=False)
        pd.DataFrame(blood).assign(parent_fraction=share).to_csv(folder / f"{name}_blood.csv", index=False)
    return nissl.open(folder)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("question", "region", "error"),
    [
        ("Get VT with a 2TCM using the metabolite corrected plasma in frontal cortex", "FC", 0.02),
        ("total distribution volume in THA", "THA", 0.02),
        ("fit the one-tissue compartment model in CBL", "CBL", 0.02),
        ("Logan VT in FC", "FC", 0.08),
    ],
)
def test_vt_is_that_of_the_simulated_rates(run_recipe, sampled, question, region, error):
    (request,) = read(question, nissl.describe(sampled)).requests
    (found,) = run_recipe(request.recipe, sampled, **request.parameters).findings
    assert found.name == f"{region} VT" and found.value == pytest.approx(VT[region], rel=error)


@pytest.mark.slow
@pytest.mark.parametrize("question", ["Patlak plot in FC", "get K1 in FC with a 1TCM", "DVR in FC"])
def test_what_no_model_gives_is_refused_by_name(sampled, question):
    with pytest.raises(Unable, match=r"Patlak|K1|DVR"):
        read(question, nissl.describe(sampled))


def test_vt_without_blood_is_not_replaced_by_a_reference_model(run_recipe, tmp_path):
    with pytest.raises(InputError, match="VT needs arterial plasma"):
        run_recipe("pet_binding", regional.pet_curves(tmp_path), arterial=True, reference_region="cerebellum")


@pytest.mark.slow
def test_a_dip_along_a_tract_is_found_at_its_nodes(run_recipe, tmp_path):
    data = nissl.open(regional.tract_profiles(tmp_path))
    profile = nissl.describe(data)
    for question in (
        "Plot FA along the left arcuate for patients vs controls, any nodes that differ?",
        "which nodes of the left arcuate differ by diagnosis",
    ):
        (request,) = read(question, profile).requests
        assert (request.recipe, request.parameters["tracts"]) == ("tract_profile", ["Left Arcuate"])
    assert read("compare fa by diagnosis", profile).requests[0].recipe == "compare_groups"
    result = run_recipe("tract_profile", data, tracts=["Left Arcuate"], **GROUPS)
    assert "Of 12 outcomes, 3 hold" in result.statement.text
    assert all(f"node {each}" in result.statement.text for each in (4, 5, 6))
    assert result.findings[0].value == pytest.approx(-0.1, abs=0.025)


@pytest.mark.slow
@pytest.mark.parametrize(("column", "kept"), [("mean_fd", 14), ("FD mean (mm)", 14), ("max_fd", 16)])
def test_the_limit_on_motion_holds_for_a_column_of_the_participants(run_recipe, tmp_path, column, kept):
    folder = regional.resting_series(tmp_path / "rest")
    for file in folder.rglob("*confounds*"):
        file.unlink()
    people = pd.read_csv(folder / "participants.tsv", sep="\t")
    people[column] = np.r_[0.6, 0.7, np.linspace(0.1, 0.3, 14)]
    people.to_csv(folder / "participants.tsv", sep="\t", index=False)
    result = run_recipe("resting_connectivity", folder, regions=["LPCC", "RPCC"], **GROUPS)
    assert result.findings[0].n == kept
    assert any("no run is left out for motion" in each for each in result.notes) == (kept == 16)


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["anywhere", "in any region"])
def test_anywhere_is_every_region(tmp_path, ending):
    profile = nissl.describe(nissl.open(regional.freesurfer_tables(tmp_path)))
    (request,) = read(f"does cortical thickness go down with age {ending}? FDR please", profile).requests
    assert (request.recipe, request.parameters["regions"]) == ("regional_measures", [])


@pytest.mark.slow
def test_a_turn_lists_at_most_eight_choices_and_takes_the_others_by_name(tmp_path):
    names = [f"{first}{second}" for first in ("zor", "quib", "plim") for second in ("ax", "en", "ut", "ol")]
    table = pd.DataFrame(np.random.default_rng(0).random((20, 12)), columns=names)
    table.assign(diet=["lean", "rich"] * 10).to_csv(tmp_path / "mice.csv", index=False)
    profile, question = nissl.describe(nissl.open(tmp_path)), "compare glucose by diet"
    with pytest.raises(Unclear) as raised:
        read(question, profile)
    asked = raised.value.clarification
    assert asked.text().endswith("8. Go on without it") and "plimol" not in asked.text()
    with pytest.raises(InputError, match="from 1 to 8"):
        asked.picks("9")
    (at,) = asked.picks("plimol")
    (request,) = read(question, profile, pinned=asked.all_choices[at].pins).requests
    assert request.parameters["measures"] == ["plimol"]
