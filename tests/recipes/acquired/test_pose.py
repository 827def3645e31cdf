import numpy as np
import pandas as pd
import pytest

import nissl
from nissl.benchmarks.recipes.acquired import pose
from nissl.errors import Ambiguous, InputError
from nissl.recipes import reading

RATE = 25
TURN = np.arange(1500) / 1500 * 4 * 2 * np.pi


def found(result):
    return {each.name: each.value for each in result.findings}


def asked(run_recipe, question, source):
    data = nissl.open(source)
    (request,) = reading.read(question, nissl.describe(data)).requests
    return run_recipe(request.recipe, data, **request.parameters)


def along(corners, seconds):
    """Return a walk through the corners, which reaches each at its second."""
    times = np.arange(seconds[-1] * RATE) / RATE
    return np.column_stack([np.interp(times, seconds, each) for each in np.transpose(corners)])


def tracked(folder, middle, length=10, unsure=0.03):
    points = middle[:, None] + np.array([[-length / 2, 0], [0, 0], [length / 2, 0]])
    pose.write_tracking(folder / f"a{pose.SCORER}.csv", points, np.random.default_rng(0), unsure)
    return folder


def test_unsure_points_and_jumps_add_no_distance(run_recipe, tmp_path):
    source = tracked(tmp_path, 280 + 200 * np.c_[np.cos(TURN), np.sin(TURN)], unsure=0.1)
    values = found(
        run_recipe("locomotion", source, measures=["distance", "speed"], rate=RATE, pixels_per_cm=10)
    )
    assert values["distance"] == pytest.approx(4 * 2 * np.pi * 20, rel=0.01)
    assert values["speed"] == pytest.approx(4 * 2 * np.pi * 20 / 60, rel=0.01)


def test_time_in_zones_and_entries_are_those_of_the_walk(run_recipe, tmp_path):
    corners = [(100, 100), (500, 100), (500, 500), (100, 500), (100, 100), (250, 250), (250, 250)]
    source = tracked(tmp_path, along(corners, [0, 10, 20, 30, 40, 46, 60]))
    values = found(run_recipe("locomotion", source, measures=["centre", "entries", "quadrants"], rate=RATE))
    assert (values["centre_seconds"], values["entries"]) == (pytest.approx(16, abs=0.3), 1)
    assert (values["top_left"], values["bottom_right"]) == pytest.approx((0.5, 1 / 6), abs=0.01)
    circle = found(run_recipe("locomotion", source, zone_x=[500], zone_y=[100], radius=80, pixels_per_cm=4))
    assert circle["zone"] == pytest.approx(4 / 60, abs=0.003)


def test_a_dash_between_long_freezes_keeps_its_length(run_recipe, tmp_path):
    corners = [(100, 100), (100, 100), (500, 400), (500, 400), (100, 100), (100, 100)]
    source = tracked(tmp_path, along(corners, [0, 20, 21, 40, 41, 60]), length=80)
    values = found(run_recipe("locomotion", source, measures=["freezing", "freezing_bouts"], rate=RATE))
    assert (values["freezing"], values["freezing_bouts"]) == (pytest.approx(58 / 60, abs=0.02), 3)
    dash = found(run_recipe("locomotion", source, measures=["distance"], rate=RATE, start=19, stop=22))
    assert dash["distance"] == pytest.approx(500, rel=0.03)


def test_the_distance_between_animals_needs_two(run_recipe, tmp_path):
    x, y = 200 * np.cos(TURN), 200 * np.sin(TURN)
    pair = [
        pd.DataFrame({"frame": range(1500), "track": name, "x": sign * x, "y": sign * y})
        for name, sign in (("a", 1), ("b", -1))
    ]
    pd.concat(pair).to_csv(tmp_path / "pair.csv", index=False)
    assert found(run_recipe("locomotion", tmp_path, measures=["separation"]))["separation"] == pytest.approx(
        400
    )
    with pytest.raises(InputError, match="Only one animal"):
        run_recipe("locomotion", tmp_path, measures=["separation"], where=["track = a"])


def test_rate_scale_and_places_are_asked_for_only_when_needed(run_recipe, tmp_path):
    source = tracked(tmp_path, 280 + 200 * np.c_[np.cos(TURN), np.sin(TURN)])
    assert "pixels" in run_recipe("locomotion", source).statement.text
    with pytest.raises(Ambiguous, match="How many are there in a second"):
        run_recipe("locomotion", source, measures=["speed"])
    with pytest.raises(Ambiguous, match="no scale"):
        run_recipe("locomotion", source, in_cm=True)
    with pytest.raises(InputError, match="does not say where"):
        run_recipe("locomotion", source, measures=["zone"])


@pytest.mark.slow
def test_slower_mutants_are_found_with_the_mouse_as_the_unit(run_recipe, tmp_path):
    source = pose.open_field(tmp_path / "field", slower=0.3, days=2)
    first = asked(run_recipe, "do mutant mice travel less than controls?", source).findings[0]
    assert first.value < 0 and first.p < 0.01 and first.n == 10


@pytest.mark.slow
@pytest.mark.parametrize(
    ("question", "values"),
    [
        ("time in the open arms", {"measures": ["zone"]}),
        (
            "time in the rectangle x from 100 to 300, y between 50 and 200",
            {"zone_x": [100, 300], "zone_y": [50, 200]},
        ),
        (
            "entries into a circle at x 300, y 200 with radius 80",
            {"zone_x": [300], "zone_y": [200], "radius": 80},
        ),
        ("speed of the snout in the first 30 s at 25 fps", {"part": "snout", "stop": 30, "rate": 25}),
    ],
)
def test_questions_set_zones_parts_and_windows(tmp_path, question, values):
    source = tracked(tmp_path, 280 + 200 * np.c_[np.cos(TURN), np.sin(TURN)])
    (request,) = reading.read(question, nissl.describe(nissl.open(source))).requests
    assert {name: request.parameters[name] for name in values} == values


@pytest.mark.slow
def test_the_references_of_the_open_field(run_recipe, shared_data):
    source = shared_data / "behaviour" / "dlc-openfield"
    tail = found(asked(run_recipe, "how far did the tail base travel?", source))
    snout = found(asked(run_recipe, "how far did the snout travel, without smoothing?", source))
    assert (round(tail["distance_unsmoothed"]), round(snout["distance"])) == (7482, 8923)
    unsure = asked(run_recipe, "how many snout points have a likelihood below 0.9", source)
    assert "1 of its 2,330 points" in unsure.statement.text
    (file,) = (shared_data / "nwb-odd").glob("m3*.nwb")
    place = found(asked(run_recipe, "what is the mean snout position", file))
    assert (place["mean_x"], place["mean_y"]) == pytest.approx((211.98, 280.96), abs=0.01)
    assert found(asked(run_recipe, "find behavioural motifs", source))["motifs"] > 1


@pytest.mark.slow
def test_two_rectangles_are_one_zone_and_no_second_value_is_dropped(run_recipe, tmp_path):
    source = tracked(tmp_path, along([(100, 100), (700, 130)], [0, 60]))
    for zone in (
        "x from 100 to 200, y from 50 to 150 and x from 500 to 700",
        "x from 100 to 200 and 500 to 700",
    ):
        result = asked(run_recipe, f"time in {zone}, y from 50 to 150. 25 fps", source)
        assert found(result)["zone_seconds"] == pytest.approx(30, abs=0.3)
    with pytest.raises(InputError, match="one at a time"):
        asked(run_recipe, "time in a circle at x 200, y 150 and x 400, y 150, radius 40", source)
    with pytest.raises(reading.Unclear, match="30 fps"):
        asked(run_recipe, "distance at 25 fps and 30 fps", source)


CORNERS = {"a": (90, 90), "b": (470, 90), "c": (470, 470), "d": (90, 470)}


def among(folder, path, landmarks):
    places = {"nose": path + 20, "centre": path, "tailbase": path - 20} | landmarks
    columns = {
        (pose.SCORER, part, axis): np.broadcast_to(own, path.shape)[:, at] if at < 2 else 1.0
        for part, own in places.items()
        for at, axis in enumerate(("x", "y", "likelihood"))
    }
    frame = pd.DataFrame(columns).rename_axis(columns=["scorer", "bodyparts", "coords"])
    frame.to_csv(folder / f"a{pose.SCORER}.csv")
    return folder


@pytest.mark.parametrize("landmarks", [CORNERS, {}])
@pytest.mark.parametrize("first", [0, 375, 1125])
def test_sure_points_far_off_the_arena_count_for_nothing(run_recipe, tmp_path, landmarks, first):
    path = 280 + 150 * np.c_[np.cos(TURN), np.sin(TURN)]
    path[first : first + 375] += 600
    source = among(tmp_path, path, landmarks)
    result = run_recipe("locomotion", source, measures=["distance", "left"], rate=RATE)
    assert found(result)["distance"] == pytest.approx(3 * 2 * np.pi * 150, rel=0.01)
    assert found(result)["left"] == pytest.approx(0.5, abs=0.01)
    assert "left out" in result.caveats[0] and "25" in result.caveats[0]


@pytest.mark.slow
def test_points_outside_can_be_kept_and_the_corners_are_listed(run_recipe, tmp_path):
    path = 280 + 150 * np.c_[np.cos(TURN), np.sin(TURN)]
    path[:375] += 600
    source = among(tmp_path, path, CORNERS)
    kept = asked(run_recipe, "how far did it travel? 25 fps, keep points outside the arena", source)
    assert found(kept)["distance"] == pytest.approx(4 * 2 * np.pi * 150, rel=0.01)
    with pytest.raises(InputError, match=r"c \(470, 470\)"):
        run_recipe("locomotion", source, measures=["zone"])


def test_an_animal_that_walks_past_tracked_objects_is_kept(run_recipe, tmp_path):
    source = among(tmp_path, 280 + np.c_[270 * np.cos(TURN), 0 * TURN + 50 * np.sin(TURN)], CORNERS)
    values = [found(run_recipe("locomotion", source, rate=RATE, keep_outside=each)) for each in (False, True)]
    assert values[0] == values[1]
