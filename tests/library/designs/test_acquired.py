import pandas as pd
import pytest

import nissl
from nissl.data.acquired.acquisition import Acquisition
from nissl.designs import analysing
from nissl.designs.acquired import choose
from nissl.designs.parameters import DesignParameters
from nissl.errors import InputError
from nissl.recipes import catalog
from nissl.recipes.reading.scope import Scope
from nissl.study.variables import Variable

DEPTH = [Variable(name="depth", kind="amount")]


@pytest.fixture
def nights(tmp_path):
    """Two nights of each of eight people, whose diet is in a table."""
    people = {"participant_id": [f"sub-{at:02}" for at in range(8)], "diet": ["lean", "rich"] * 4}
    pd.DataFrame(people).to_csv(tmp_path / "participants.tsv", sep="\t", index=False)
    data = nissl.open(tmp_path)
    data.acquisitions = [
        Acquisition(
            "sleep",
            f"sub-{at:02}/sub-{at:02}_ses-{night}_eeg.edf",
            10 * (at % 2) + at / 7 + night / 3,
            subject=f"sub-{at:02}",
            factors={"stage": ["N2", "N3"]},
            names=["C3"],
        )
        for at in range(8)
        for night in (1, 2)
    ]
    return data


def depths(acquisition):
    return pd.DataFrame({"stage": ["N2", "N3"], "depth": [acquisition.content, acquisition.content + 5]})


def test_a_group_in_a_table_is_compared_over_people_not_recordings(nights):
    chosen = choose(nights, "sleep", ["stage = N2"])
    measured, asked = chosen.measured(chosen.each(depths), DEPTH), DesignParameters(target="diet")
    (result,) = analysing.results_of(measured, analysing.prepare(measured, asked), asked)
    assert abs(result.estimates[0].value) == pytest.approx(10 + 1 / 7)
    assert result.design.frame[result.design.groupings[0].column].nunique() == 8


def test_conditions_choose_recordings_and_what_varies_inside_them(nights):
    chosen = choose(nights, "sleep", ["diet = rich", "stage != N2"])
    assert len(chosen.acquisitions) == 8
    assert chosen.levels(nights.acquisitions[2], "stage") == ["N3"]
    assert set(chosen.measured(chosen.each(depths), DEPTH).table.frame["stage"]) == {"N3"}
    with pytest.raises(InputError, match="weather"):
        choose(nights, "sleep", ["weather = fine"])


def test_a_recording_that_cannot_be_measured_is_left_out_with_its_reason(nights):
    def measure(acquisition):
        if acquisition is nights.acquisitions[0]:
            raise InputError("It is flat.")
        return depths(acquisition)

    chosen = choose(nights, "sleep")
    assert len(chosen.each(measure)) == 15
    assert "It is flat." in " ".join(chosen.card("Depth", []).details)


def test_a_question_can_name_factors_channels_and_the_tables_columns(nights):
    profile = nissl.describe(nights)
    scope = Scope(profile, catalog.find("morphometry").model_copy(update={"data": ["sleep"]}))
    assert "16 sleep recordings of 8 subjects" in profile.summary()
    assert list(scope.column("stage").levels) == ["N2", "N3"]
    assert scope.column("diet") and scope.names("trace") == ["C3"]


def with_sheet(folder, ids, names):
    sheet = pd.DataFrame({"mouse": ids, "treatment": ["saline"] * 4 + ["drug"] * 4})
    sheet.to_csv(folder / "animals.csv", index=False)
    data = nissl.open(folder)
    data.acquisitions = [Acquisition("pose", name, at % 4 // 2 * 9 + at / 7) for at, name in enumerate(names)]
    return choose(data, "pose")


@pytest.mark.parametrize(
    ("label", "name"),
    [
        ("M{}", "M{}_OFT.csv"),
        ("M{}", "oft/2024-01-02 m{} day1.h5"),
        ("{}", "mouse{}_day1.csv"),
        ("KO-{}", "KO_{}DLC.csv"),
    ],
)
def test_a_sheet_is_joined_by_the_ids_inside_the_files_names(tmp_path, label, name):
    numbers = [1, 2, 10, 11, 12, 101, 102, 110]
    chosen = with_sheet(
        tmp_path, [label.format(at) for at in numbers], [name.format(at) for at in numbers[::-1]]
    )
    assert list(chosen.about.frame["treatment"]) == ["drug"] * 4 + ["saline"] * 4


def test_a_sheet_that_fits_no_file_is_named(tmp_path):
    chosen = with_sheet(
        tmp_path, range(1, 9), [f"{each}_day{at}.csv" for at, each in enumerate("abcdefgh", 1)]
    )
    with pytest.raises(InputError, match=r"animals\.csv has treatment, but its mouse column does not match"):
        chosen.asked(DesignParameters(target="treatment"))


def test_listed_mice_whose_ids_begin_alike_stay_apart(tmp_path):
    mice = [f"C{cage}M{mouse}" for cage in (6, 8, 14, 24) for mouse in (3, 4)]
    chosen = with_sheet(tmp_path, mice, [f"{each}/session.npz" for each in mice])
    measured, asked = chosen.measured(chosen.each(depths), DEPTH), DesignParameters(target="treatment")
    (result,) = analysing.results_of(measured, analysing.prepare(measured, asked), asked)
    assert (result.design.unit, result.design.units.nunique()) == ("mouse", 8)


@pytest.mark.parametrize(("form", "units"), [("C{}M{}", 8), ("cage{}rat{}", 8), ("B{}F{}", 8), ("M{}C{}", 4)])
def test_sibling_folders_are_animals_if_their_ending_numbers_one(tmp_path, form, units):
    pd.DataFrame({"a": [1, 2], "b": [3, 5]}).to_csv(tmp_path / "other.csv", index=False)
    data = nissl.open(tmp_path)
    data.acquisitions = [
        Acquisition(
            "sleep",
            f"{form.format(outer, inner)}/night{night}.edf",
            outer**2 + inner / 7 + night / 3,
            columns={"diet": "lean" if outer % 2 else "rich"},
        )
        for outer in range(5, 9)
        for inner in (3, 4)
        for night in (1, 2)
    ]
    chosen = choose(data, "sleep")
    rows = chosen.each(lambda each: pd.DataFrame({"depth": [each.content]}))
    measured, asked = chosen.measured(rows, DEPTH), DesignParameters(target="diet")
    (result,) = analysing.results_of(measured, analysing.prepare(measured, asked), asked)
    assert result.design.frame[result.design.groupings[0].column].nunique() == units
