import numpy as np
import pytest
from matplotlib.colors import to_hex
from PIL import Image

import nissl
from nissl import figures, output, styles
from nissl.figures import Style
from nissl.figures.stored import files
from nissl.figures.stored.restyling import joined, restyle
from nissl.figures.stored.tables import table_of
from tests.library.figures import samples
from tests.library.figures.samples import shown, stored

BLUE, ORANGE = (each.lower() for each in figures.COLOURS[:2])


@pytest.fixture(scope="module")
def pngs(tmp_path_factory):
    drawn = {
        "one": samples.of_mice(),
        "three": samples.of_mice(["grip", "weight", "change"]),
        "factorial": samples.of_mice(factors=["genotype", "diet"]),
        "lines": samples.lines(),
    }
    folder = tmp_path_factory.mktemp("stored")
    return {name: stored(figure, folder / f"{name}.png") for name, figure in drawn.items()}


@pytest.fixture
def changed(pngs):
    """Return the figure, its legend and the notes, after a style."""

    def change(name, **style):
        drawing = files.read(pngs[name])
        _, notes = restyle(drawing, Style(**style))
        return *shown(drawing), notes

    return change


def dots(axes):
    """Return each dot's place, value and colour."""
    found = [each for each in axes.collections if len(each.get_sizes())]
    return [
        (round(x), y, to_hex(ink))
        for each in found
        for (x, y), ink in zip(each.get_offsets(), np.resize(each.get_facecolor(), (99, 4)), strict=False)
    ]


def ticks(axes):
    return [each.get_text().rpartition("\n")[0].replace("\n", " ") for each in axes.get_xticklabels()]


def test_order_names_and_colours_follow_their_group(changed):
    style = {"order": ["ko"], "names": {"KO": "knockout"}, "colours": {"knockout": "#112233"}}
    figure, legend, notes = changed("one", **style)
    mice = samples.mice()
    expected = [
        (0, y, "#112233") if name == "KO" else (1, y, ORANGE) for name, y in mice[["genotype", "grip"]].values
    ]
    assert sorted(dots(figure.axes[0])) == sorted(expected)
    assert ticks(figure.axes[0]) == ["knockout", "WT"]
    assert "knockout minus WT" in legend and not notes


@pytest.mark.parametrize("seed", range(8))
def test_no_series_of_styles_changes_a_number(pngs, seed):
    random = np.random.default_rng(seed)
    options = {
        "kind": ["dots", "bars", "boxes", "violins", "lines"],
        "order": [["WT"], ["fat", "KO"]],
        "colour_by": ["sex", "diet", "genotype", ""],
        "split_by": ["sex", ""],
        "y_log": [True, False],
        "colours": [{"KO": "red"}, {"WT": "blue", "male": "gold"}],
        "width_mm": [89, 183],
    }
    drawing = files.read(pngs[["one", "factorial"][seed % 2]])
    test = drawing.panels[0].plot.test
    for _ in range(2):
        chosen = random.choice(list(options), 3, replace=False)
        restyle(
            drawing, Style(**{name: options[name][random.integers(len(options[name]))] for name in chosen})
        )
    figure, legend = shown(drawing)
    mice = samples.mice()
    assert sorted(y for axes in figure.axes for _, y, _ in dots(axes)) == sorted(mice.grip)
    assert (
        table_of(drawing.panels[0])[["genotype", "grip"]].values.tolist()
        == mice[["genotype", "grip"]].values.tolist()
    )
    assert test in legend


def test_the_legend_follows_the_kind(changed):
    figure, legend, _ = changed("one", kind="boxes")
    assert "median" in legend and "mean" not in legend + figure.axes[0].get_xlabel()
    figure, legend, _ = changed("one", kind="bars")
    heights = [each.get_path().vertices[:, 1].max() for each in figure.axes[0].patches]
    assert heights == pytest.approx(samples.mice().groupby("genotype").grip.mean()[["WT", "KO"]].tolist())
    assert "Bars show the mean" in legend and figure.axes[0].get_ylim()[0] == 0


def test_colour_by_a_column_uses_colours_that_no_group_has(changed):
    figure, legend, _ = changed("one", colour_by="Sex")
    (key,) = figure.legends
    inks = {
        text.get_text(): to_hex(each.get_facecolor()[0])
        for text, each in zip(key.texts, key.legend_handles, strict=True)
    }
    assert {y: ink for _, y, ink in dots(figure.axes[0])} == samples.mice().set_index("grip").sex.map(
        inks
    ).to_dict()
    assert not {*inks.values()} & {BLUE, ORANGE}
    assert key.get_title().get_text() == "sex" and "coloured by sex" in legend


def test_the_parts_of_a_split_do_not_carry_the_p_of_the_whole(changed):
    figure, legend, _ = changed("one", split_by="sex")
    assert [(axes.get_title(), len(dots(axes))) for axes in figure.axes] == [("female", 8), ("male", 16)]
    assert figure.axes[0].get_ylim() == figure.axes[1].get_ylim()
    assert "female: n = 8 mice" in legend and "not tested alone" in legend


def test_kept_panels_get_fresh_letters_and_keep_their_own_tests(changed):
    figure, legend, notes = changed("three", panels=["c", "a", "z"])
    assert [(each.get_title(loc="left"), each.get_ylabel()) for each in figure.axes] == [
        ("a", "change"),
        ("b", "grip"),
    ]
    assert "(b) Welch's t test: KO minus WT, t(20.3)" in legend and legend.count("Welch") == 2
    assert notes == ["There is no panel z, only a, b and c."]


def test_a_key_goes_with_the_last_panel_that_it_explains(changed):
    assert changed("lines", panels=["a"])[0].legends
    assert not changed("lines", panels=["b"])[0].legends


def test_plain_marks_are_recoloured_by_their_key_and_stay_apart(changed):
    figure, _, _ = changed("lines", colours={"WT": BLUE})
    knockout, wild_type = (to_hex(each.get_color()) for each in figure.axes[0].lines)
    assert wild_type == BLUE and knockout not in (BLUE, ORANGE)
    assert [to_hex(each.get_facecolor()[0]) for each in figure.axes[0].collections] == [knockout, wild_type]
    assert [to_hex(each.get_color()) for each in figure.legends[0].legend_handles] == [knockout, wild_type]
    assert [to_hex(each.get_edgecolor()[0]) for each in figure.axes[-1].collections] == [knockout, wild_type]


@pytest.mark.parametrize(
    ("name", "style", "said"),
    [
        ("one", {"font": "No Such Face"}, "No Such Face is not installed"),
        ("one", {"colours": {"HET": "red"}}, "No group “HET”"),
        ("one", {"colours": {"KO": "reddishness"}}, "reddishness"),
        ("one", {"colour_by": "weight"}, "it has sex and diet"),
        ("one", {"x_log": True}, "no scale of numbers"),
        ("one", {"y_limits": (90, None)}, "must be below"),
        ("one", {"names": {"KO": "WT"}}, "a name of its own"),
        ("one", {"names": {"0.0001": "0.5", "12": "99"}}, "Nothing in the figure"),
        ("three", {"y_label": "Force"}, "Name the panel"),
        ("lines", {"y_label": "Force"}, "Name the panel"),
        ("lines", {"each": {"c": {"x_limits": (0, 1)}}}, "scale bar"),
        ("three", {"each": {"c": {"y_log": True}}}, "zero or below"),
        ("lines", {"kind": "boxes"}, "a dot for each unit"),
    ],
)
def test_what_does_not_fit_is_said_and_not_claimed(pngs, name, style, said):
    drawing = files.read(pngs[name])
    applied, notes = restyle(drawing, Style(**style))
    assert applied == Style() and said in notes[0]


def test_marks_that_were_placed_by_the_groups_forbid_a_new_order(outputs):
    figure, (bracketed, renamed) = figures.panels(2)
    for axes in (bracketed, renamed):
        figures.plot_dots(axes, [1, 2, 4, 5, 7, 8], [0, 0, 1, 1, 2, 2], ["low", "mid", "high"])
    bracketed.plot([0, 1], [9, 9], color="black")
    renamed.set_xticks(range(3), ["1 mg", "2 mg", "4 mg"])
    applied, notes = restyle(files.read(stored(figure, outputs / "figure.png")), Style(order=["high"]))
    assert applied.order is None and "further marks" in notes[0]


def test_a_redrawn_figure_has_its_width_and_can_be_redrawn(pngs, outputs):
    style = Style(width_mm=89, y_label=r"$\alpha$ cost", y_limits=(40, None), kind="violins")
    first = figures.redraw(pngs["one"], style, "first")
    assert (
        first.applied == style
        and "beyond the limits" in first.unapplied[0]
        and "beyond the limits" in first.legend
    )
    with Image.open(outputs / "first.png") as picture:
        assert picture.width / picture.info["dpi"][0] * 25.4 == pytest.approx(89, abs=0.2)
    assert r"$\alpha$ cost" in (outputs / "first.svg").read_text()
    second = figures.redraw(outputs / "first.png", Style(y_limits=(None, None)), "second")
    assert "Violins" in second.legend and "beyond" not in second.legend and not second.unapplied
    assert styles.outline_of(outputs / "second.png").width_mm == 89
    assert output.read_result(outputs).legends["second.png"] == second.legend


def test_figures_set_as_one_share_letters_and_colours(pngs):
    first, second = files.read(pngs["one"]), files.read(pngs["three"])
    restyle(first, Style(colours={"KO": "#112233"}))
    figure, legend = shown(joined([first, second]))
    assert [axes.get_title(loc="left") for axes in figure.axes] == list("abcd")
    assert all({ink for x, _, ink in dots(axes) if x == 1} == {"#112233"} for axes in figure.axes)
    assert legend.startswith("(a) grip by genotype.") and "(b, c, d) Outcomes by genotype." in legend


def test_a_lab_style_colours_every_new_figure_and_names_a_missing_font(outputs, monkeypatch):
    style = Style(colours={"wt": "#112233", "HET": "red"}, font="No Such Face", title="Never kept")
    monkeypatch.setenv(styles.VARIABLE, style.model_dump_json())
    svg = nissl.save_figure(samples.of_mice(), "grip").with_suffix(".svg").read_text()
    assert svg.count("#112233") >= 12 and ORANGE not in svg and "Never kept" not in svg
    (note,) = output.read_result(outputs).notes
    assert "No Such Face" in note


def test_simulated_data_stays_marked(outputs, monkeypatch):
    monkeypatch.setenv("NISSL_SIMULATED", "1")
    drawing = files.read(stored(samples.of_mice(["grip", "weight"]), outputs / "figure.png"))
    restyle(drawing, Style(title="Grip", names={"Simulated data": "Data", "Simulated": "Real"}))
    assert shown(drawing)[0].get_suptitle() == "Grip\nSimulated data"


def test_renaming_a_group_leaves_the_name_of_the_test(pngs):
    drawing = files.read(pngs["one"])
    for names in ({"KO": "test"}, {"test": "probe"}):
        restyle(drawing, Style(names=names))
    assert "Welch's t test: probe minus WT" in shown(drawing)[1]


@pytest.mark.parametrize("logs", [{"y_log": True}, {"x_log": True}, {"x_log": True, "y_log": True}])
def test_a_fitted_line_and_its_band_stay_true_on_log_axes(tmp_path, logs):
    figure, (axes,) = figures.panels()
    ends = np.array([0.01, 5000])
    axes.scatter([0.01, 3, 5000], [1, 80, 5100])
    axes.plot(ends, 90 + ends)
    axes.fill_between(ends, 45 + ends / 2, 180 + 2 * ends)
    drawing = files.read(stored(figure, tmp_path / "fit.png"))
    restyle(drawing, Style(**logs))
    (axes,) = shown(drawing)[0].axes
    x, y = axes.transData.transform(axes.lines[0].get_xydata()).T
    band = next(each for each in axes.collections if not len(each.get_sizes())).get_paths()[0]
    for at in (0.1, 2, 100, 3000):
        across, up = axes.transData.transform((at, 90 + at))
        assert np.interp(across, x, y) == pytest.approx(up, abs=0.5)
        inside = [
            band.transformed(axes.transData).contains_point(axes.transData.transform((at, times * (90 + at))))
            for times in (0.45, 0.55, 1.9, 2.1)
        ]
        assert inside == [False, True, True, False]


def test_a_lone_panels_p_stays_under_a_new_title_or_is_said_to_have_gone(pngs):
    drawing = files.read(pngs["one"])
    test = drawing.panels[0].title.text
    assert test.startswith("p ")
    for title in ("Grip", "Grip by genotype"):
        assert restyle(drawing, Style(title=title))[1] == []
        figure = shown(drawing)[0]
        assert (figure.get_suptitle(), figure.axes[0].get_title()) == (title, test)
    for style in (Style(title=""), Style(each={"a": {"title": "Grip"}})):
        (note,) = restyle(files.read(pngs["one"]), style)[1]
        assert test in note and "no longer shown" in note
