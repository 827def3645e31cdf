import json

import numpy as np
import pytest
from matplotlib import patheffects

import nissl
from nissl import figures, styles
from nissl.figures import Style
from nissl.figures.stored import files
from nissl.privacy.identifiers import Identifiers
from nissl.privacy.outputs import deliver
from nissl.privacy.text.scrubber import Scrubber
from tests.library.figures import samples
from tests.library.figures.samples import pixels, share_changed, shown, stored


@pytest.mark.parametrize("draw", [samples.lines, samples.maps, samples.angles, samples.of_mice])
def test_a_stored_figure_is_drawn_again_as_it_was(draw, outputs):
    drawing = files.read(stored(figure := draw(), outputs / "figure.png"))
    assert not drawing.obstacle
    assert share_changed(pixels(figure), pixels(shown(drawing)[0])) < 0.006


@pytest.mark.parametrize(
    ("add", "named"),
    [
        (lambda axes: axes.quiver([0], [0], [1], [1]), "Quiver"),
        (lambda axes: axes.table([["1"]]), "Table"),
        (lambda axes: axes.set_yscale("symlog"), "symlog"),
        (lambda axes: axes.secondary_xaxis("top"), "secondary axis"),
        (lambda axes: axes.plot([0, 1], path_effects=[patheffects.withStroke()]), "path effects"),
    ],
)
def test_what_cannot_be_stored_is_named_and_never_redrawn(add, named, outputs):
    figure, (plain, odd) = figures.panels(2)
    plain.plot([0, 1], [2, 3])
    add(odd)
    png = stored(figure, outputs / "figure.png")
    assert named in styles.outline_of(png).obstacle
    with pytest.raises(nissl.InputError, match=named):
        figures.redraw(png, Style(), "again")
    assert list(figures.source_tables(png)) == ["a"]


def test_a_figure_with_too_many_numbers_is_saved_without_them(outputs, monkeypatch):
    monkeypatch.setattr(files, "MOST_NUMBERS", 50)
    png = stored(samples.of_mice(), outputs / "figure.png")
    assert "more than can be stored" in styles.outline_of(png).obstacle
    with pytest.raises(nissl.InputError, match="more than can be stored"):
        figures.redraw(png, Style(), "again")


def test_missing_or_damaged_files_are_refused_plainly(outputs):
    assert styles.outline_of(outputs / "old.png") is None
    with pytest.raises(nissl.InputError, match="was not stored"):
        figures.redraw(outputs / "old.png", Style(), "again")
    png = stored(samples.of_mice(), outputs / "figure.png")
    description, numbers = styles.stored_files(png)
    whole = numbers.read_bytes()
    for damage in (np.array([{"a": 1}], object), np.zeros(3)):
        np.save(numbers, damage)
        with pytest.raises(nissl.InputError, match="damaged"):
            figures.redraw(png, Style(), "again")
    numbers.write_bytes(whole)
    description.write_text(description.read_text().replace('"space"', '"elsewhere"'))
    with pytest.raises(nissl.InputError, match="damaged"):
        figures.redraw(png, Style(), "again")


def test_only_known_properties_reach_matplotlib(outputs):
    description, _ = styles.stored_files(png := stored(samples.of_mice(), outputs / "figure.png"))
    content = json.loads(description.read_text())
    content["drawing"]["blocks"][0]["panels"][0]["title"]["look"] |= {"usetex": True, "url": "elsewhere"}
    description.write_text(json.dumps(content))
    title = shown(files.read(png))[0].axes[0].title
    assert title.get_text() and not title.get_usetex() and title.get_url() is None


def test_delivery_scrubs_the_words_and_spares_the_structure(outputs):
    (source := outputs / "written").mkdir()
    figure, (axes,) = figures.panels()
    figures.plot_dots(axes, [1, 2, 4, 5], [0, 0, 1, 1], ["Plantedname Butt", "others"])
    axes.plot([0, 1], [1, 2], "--")
    axes.set_title("Record 4711-\n0815")
    stored(figure, source / "figure.png")
    scrubber = Scrubber(Identifiers(names={"Plantedname Butt"}, codes={"4711-0815"}))
    deliver(source, outputs / "delivered", scrubber)
    png = outputs / "delivered/figure.png"
    text = styles.stored_files(png)[0].read_text()
    assert "Plantedname" not in text and "Record 4711" not in text
    assert figures.source_tables(png)["a"]["group"].tolist() == ["person1", "person1", "others", "others"]
    assert shown(files.read(png))[0].axes[0].get_title() == "Record [blanked]"


def test_source_data_has_the_values_and_no_ids(outputs):
    png = stored(samples.of_mice(factors=["genotype", "diet"]), outputs / "figure.png")
    table, mice = figures.source_tables(png)["a"], samples.mice()
    columns = ["genotype", "diet", "grip"]
    assert table[columns].to_numpy().tolist() == mice[columns].to_numpy().tolist()
    assert "M11" not in styles.stored_files(png)[0].read_text()


def test_source_data_of_plain_marks_is_their_coordinates(outputs):
    figure, (curves, image) = figures.panels(2)
    figures.plot_curves(curves, [0, 10], [[1, 2], [3, 6], [2, 4]], [0, 0, 0], ["control"])
    curves.set(xlabel="Time (s)", ylabel="Rate")
    image.imshow([[1, 2], [3, 4]], extent=(0, 20, 2.5, 0.5))
    tables = figures.source_tables(stored(figure, outputs / "figure.png"))
    assert set(tables["a"]["series"]) == {"control"}
    assert tables["a"][["Time (s)", "Rate"]].dropna().to_numpy().tolist() == [[0, 2], [10, 4]]
    assert tables["a"]["high"].dropna().tolist() == pytest.approx([4.4841, 8.9683], abs=1e-4)
    assert tables["b"][["x", "y", "value"]].to_numpy().tolist() == [
        [5, 1, 1],
        [15, 1, 2],
        [5, 2, 3],
        [15, 2, 4],
    ]


def test_a_map_with_equal_axes_keeps_its_dots_in_view(outputs):
    figure, (axes,) = figures.panels()
    axes.scatter([5, 12, 28], [0, 0.1, 0])
    axes.set(aspect="equal", adjustable="datalim")
    again, _ = shown(files.read(stored(figure, outputs / "figure.png")))
    pixels(again)
    assert again.axes[0].get_xlim() == pytest.approx((5, 28), abs=2)


def test_an_inset_colour_bar_few_ticks_and_equal_scales_are_drawn_again_as_they_were(outputs):
    figure, (image, places) = figures.panels(2)
    figure.colorbar(
        image.imshow(np.eye(3)), image.inset_axes((0.1, -0.2, 0.8, 0.05)), orientation="horizontal"
    )
    places.scatter([0, 40, 100], [0, 90, 30])
    places.set(aspect="equal", adjustable="datalim")
    places.locator_params(nbins=2)
    drawing = files.read(stored(figure, outputs / "figure.png"))
    assert share_changed(pixels(figure), pixels(shown(drawing)[0])) < 0.006


def test_labels_that_fit_are_not_said_to_overlap():
    figure, axes = figures.panels(2)
    for each in axes:
        each.set(xlabel="Held-out gain over the stimulus\nalone (bits per trial)", ylabel="Weight (log-odds)")
    assert not figures.redraw(nissl.save_figure(figure, "roomy"), Style(), "again").unapplied


def test_stacked_traces_get_no_guessed_name_and_their_heights_are_not_called_values(outputs):
    figure, (axes,) = figures.panels()
    axes.plot(np.random.default_rng(0).normal(size=(50, 3)) + np.arange(3))
    axes.set_yticks(range(3), ["first", "second", "third"])
    table = figures.source_tables(stored(figure, outputs / "figure.png"))["a"]
    assert list(table) == ["series", "mark", "x", "y as drawn, with any stacking offset"]


def test_a_tick_names_the_bars_beside_it_but_no_amount_that_rounds_to_it(outputs):
    figure, (axes,) = figures.panels()
    axes.bar([-0.2, 0.8], [0.3, 0.9], 0.4)
    axes.set_xticks([0, 1], ["sham", "lesion"])
    axes.set_yticks([0, 0.5, 1], ["0%", "50%", "100%"])
    table = figures.source_tables(stored(figure, outputs / "figure.png"))["a"]
    assert table["x tick"].tolist() == ["sham", "lesion"] and "y tick" not in table
