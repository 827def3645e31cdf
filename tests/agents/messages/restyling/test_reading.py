import random

import pytest

from nissl.agents.messages import intents, restyling
from nissl.agents.messages.restyling.terms import VOCABULARY
from nissl.recipes.reading.language.vocabulary import phrases
from nissl.styles import Style
from tests.agents.messages.restyling.wordings import FIGURES, lines, understood

MICE = FIGURES["mice"]
CHANGES = {
    "KO in red": {"colours": {"KO": "red"}},
    "y axis from 2 to 40": {"y_limits": (2, 40)},
    "log x": {"x_log": True},
    "Arial 8 pt": {"font": "Arial", "font_size": 8},
    "single column": {"width_mm": 89},
    "violin plot": {"kind": "violins"},
    "colour by sex": {"colour_by": "sex"},
    "title: Water maze": {"title": "Water maze"},
    "call the y axis Escape time (s)": {"y_label": "Escape time (s)"},
    "rename HET to Carrier": {"names": {"HET": "Carrier"}},
    "put WT first": {"order": ["WT", "HET", "KO"]},
}


@pytest.mark.parametrize(("figure", "text", "wanted"), list(lines("known.txt")))
def test_a_wording_is_read(figure, text, wanted):
    assert understood(text, figure) == wanted


def test_changes_read_alike_alone_and_together_in_any_order():
    rng = random.Random(0)
    for _ in range(150):
        chosen = rng.sample(sorted(CHANGES), rng.randint(2, 6))
        text = rng.choice([", ", " and ", "; ", ". ", "\n"]).join(chosen)
        found = restyling.read(text, MICE)
        wanted = Style(**{name: value for each in chosen for name, value in CHANGES[each].items()})
        assert (found.style, found.unread) == (wanted, []), text


@pytest.mark.parametrize("stray", ["make it sparkle", "move the legend up", "hide KO", "make DKO green"])
@pytest.mark.parametrize("change", CHANGES)
def test_what_is_not_read_is_named_and_costs_the_rest_nothing(change, stray):
    for text in (f"{change}, {stray}", f"{stray}, {change}"):
        found = restyling.read(text, MICE)
        assert found.style == Style(**CHANGES[change]) and stray in " ".join(found.unread), text


def test_no_jumble_of_the_vocabulary_breaks_the_reader_or_names_what_the_figure_lacks():
    rng = random.Random(1)
    tables = [each for name, each in VOCABULARY.items() if name not in ("journals", "plots")]
    kinds = [phrases(said.replace("!", "")) for table in tables for said in table.values()]
    kinds += 6 * [
        ["0", "1", "2.5", "-3", "9" * 400, "1e99"],
        ["a", "b", "red", '"x"', ",", "and", "(", ")", "zzz", "raster", "alpha", "weight"],
    ]
    for _ in range(600):
        figure = rng.choice([*FIGURES.values(), type(MICE)()])
        words = [
            rng.choice(rng.choice([*kinds, *8 * [figure.groups or ["x"]]])) for _ in range(rng.randint(1, 7))
        ]
        style = restyling.read(" ".join(words), figure).style
        assert {*style.colours, *style.names, *(style.order or [])} <= {*figure.groups, "*"}, words
        assert {*style.each, *(style.panels or [])} <= {each.letter for each in figure.panels}, words


@pytest.mark.parametrize("text", ["split by sex", "log scale", "undo"])
def test_words_that_could_be_about_the_analysis_are_about_the_figure_after_a_restyling(text):
    def decided(is_restyled):
        found = intents.decide(text, True, has_data=True, figure=MICE, is_restyled=is_restyled)
        return found.intent == "restyle" and found.is_clear

    assert decided(True) and not decided(False)


def test_each_figure_gets_its_own_clauses():
    text = "figure 1: log y, no title; figure 2: violins"
    assert restyling.read(text, MICE, 1).style == Style(y_log=True, title="")
    assert restyling.read(text, MICE, 2).style == Style(kind="violins")


def test_limits_on_length_are_stated():
    assert "200 characters" in restyling.read(f'title "{"x" * 201}"', MICE).unread[0]
    assert "1,000 characters" in restyling.read("KO red, " * 200, MICE).unread[0]


@pytest.mark.parametrize(
    "text", ["baseline to -100 to 0", "redo alpha as 8-10 hz", "drop litter 3", "only males", "smaller bins"]
)
@pytest.mark.parametrize("figure", FIGURES)
def test_a_change_of_analysis_is_none_of_the_look_even_after_a_restyling(figure, text):
    for said in (text, f"Arial 8 pt, {text}"):
        found = intents.decide(said, True, has_data=True, figure=FIGURES[figure], is_restyled=True)
        assert found.intent == "analyse", said


def test_settings_are_the_labs_style_only_after_a_restyling():
    def intent(is_restyled):
        return intents.decide("make this the lab default", True, figure=MICE, is_restyled=is_restyled).intent

    assert (intent(True), intent(False)) == ("restyle", "teach")
