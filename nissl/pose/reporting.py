"""The words for a pose's measures: answer, caveats and methods."""

from collections.abc import Sequence
from math import isfinite

import pandas as pd

from nissl import output
from nissl.data.acquired.readers.pose import TRACK
from nissl.data.acquired.tracking import LONGEST_GAP_S
from nissl.designs.verdicts import write_up
from nissl.findings import Statement
from nissl.phrases import counted, listed, number, span
from nissl.pose import measures
from nissl.pose.cleaning import USUAL_RATE, Animal
from nissl.pose.parameters import PoseParameters
from nissl.study.variables import Variable


def followed(animal: Animal) -> str:
    parts = [animal.parts[at].replace("_", " ") for at in animal.followed]
    return f"the mean of {listed(parts, most=5)}" if parts[1:] else f"the {parts[0]}"


def describe(
    rows: pd.DataFrame, outcomes: Sequence[Variable], first: Animal, parameters: PoseParameters
) -> Statement:

    each = rows.drop(columns=TRACK).groupby("recording").mean()
    means, parts = each.mean(), []
    for outcome in outcomes:
        value = output.record(outcome.name, means[outcome.name], n=len(each)).value
        more = []
        if outcome.name in measures.SHARES and each["seconds"].notna().all():
            seconds = (each[outcome.name] * each["seconds"] * (1 - each["lost"])).mean()
            more.append(f"{number(output.record(f'{outcome.name}_seconds', seconds, n=len(each)).value)} s")
        if outcome.name == "distance" and parameters.smoothing:
            raw = output.record("distance_unsmoothed", means["unsmoothed"], n=len(each)).value
            more.append(f"{number(raw)} without smoothing")
        is_share = outcome.name in (*measures.SHARES, "unsure")
        scale, unit = (100, "%") if is_share else (1, f" {outcome.unit}".rstrip())
        if len(each) > 1:
            more.append(f"range {span(scale * each[outcome.name].min(), scale * each[outcome.name].max())}")
        elif len(rows) > 1 and outcome.name not in ("separation", "near"):
            more += [
                f"{track} {number(scale * own)}"
                for track, own in zip(rows[TRACK], rows[outcome.name], strict=True)
            ]
        amount = (
            f"{value:.0f}" if len(rows) == 1 and outcome.label.startswith("number") else number(scale * value)
        )
        said = f"the {outcome.shown.replace('share of time', 'time')} is {amount}{unit}"
        if outcome.name == "zone" and len(parameters.rectangles) > 1:
            shares = listed((f"{number(100 * own)}%" for own in means.filter(like="rectangle_")), most=12)
            said = f"the time in each rectangle, in the order given, is {shares}, or {amount}{unit} in any of them"
        parts.append(said + (f" ({'; '.join(more)})" if more else ""))
    spreads = (
        f"{own.shown} {write_up.mean_and_spread(each[own.name], 'recording', own.unit)}" for own in outcomes
    )
    write_up.results(f"The measures were: {listed(spreads, most=20)}.")
    length = f"{number(means['seconds'])} s" if first.rate else f"{means['frames']:,.0f} frames"
    whose = counted(len(each), "recording") if len(each) > 1 else counted(len(rows), "animal")
    over = f"On average over {whose} of {length}" if len(each) > 1 else f"Over {length}"
    over += f", on average for {whose}" if len(rows) > len(each) == 1 else ""
    unsure = f"{number(100 * means['unsure'])}% of the points were unsure"
    if not means["unsure"]:
        unsure = "No point was unsure"
    elif len(rows) == 1 and not means["lost"]:
        points = len(first.points) * len(first.followed)
        unsure = f"Unsure: {first.unsure * points:,.0f} of its {points:,} points"
    text = f"{over}, {listed(parts, most=20)}. This follows {followed(first)}. {unsure}."
    return Statement(verdict="Measured.", text=text)


def by_bin(rows: pd.DataFrame, outcomes: Sequence[Variable], asked: PoseParameters) -> str:
    """Give each measure's mean in each time bin."""
    means = rows.groupby(measures.MINUTE)[[each.name for each in outcomes]].mean()
    said = (
        f"the {each.shown} is {listed(map(number, means[each.name]), most=20)} {each.unit}".strip()
        for each in outcomes
    )
    ends = listed((f"{each:g}" for each in means.index), most=20)
    return (
        f"In the bins of {asked.time_bin:g} s that end at {ends} min, {'; '.join(said)}. No change is tested."
    )


def warn(rows: pd.DataFrame, names: list[str], first: Animal, parameters: PoseParameters) -> None:
    worst = rows.loc[rows["outside"].idxmax()]
    if worst["outside"]:
        last = worst["last_outside"]
        until = f"{number(last / first.rate)} s" if first.rate else f"frame {last:,.0f}"
        (output.caveat if worst["outside"] > 0.01 else output.note)(
            f"Frames with the position far outside the arena are left out, as the tracker followed something else: "
            f"{'up to ' if len(rows) > 1 else ''}{number(100 * worst['outside'])}% in {worst['recording']}, the "
            f"last at {until}. To count them, say “keep points outside the arena”."
        )
    if "zone" in names and len(parameters.rectangles) > 1:
        output.caveat(
            f"The {len(parameters.rectangles)} rectangles count as one zone. If they are different places, such as "
            "open and closed arms, ask for one and then for the other."
        )
    if (lost := (rows["lost"] - rows["outside"]).max()) > 0.05:
        output.caveat(
            f"An animal is lost in up to {lost:.0%} of the frames, and what it did then is not counted."
        )
    lengths = rows["seconds" if first.rate else "frames"]
    if lengths.max() > 1.1 * lengths.min() and {"distance", "entries", "freezing_bouts"} & set(names):
        output.caveat(
            "The recordings differ in length, and so will their totals. Ask for the speed, or for one window."
        )
    if parameters.stop and lengths.min() < 0.99 * (parameters.stop - parameters.start):
        output.caveat(f"A recording ends within the window, after {number(lengths.min())} s of it.")
    if {"freezing", "freezing_bouts"} & set(names):
        output.caveat(
            "Freezing is stillness of the tracked points, as in sleep. Check its threshold against the video."
        )
    if parameters.arena_cm or (measures.OF_THE_ARENA & set(names) and "zone" not in names):
        output.caveat("The arena is taken to be the area that the animal reached, so it may be too small.")
    if (
        len(rows) > 1
        and first.unit != "cm"
        and any(measures.variable(each, first.unit).unit for each in names)
    ):
        output.note(
            f"Lengths are in {first.unit}, which compare only between videos with the same camera and view."
        )


def record_method(animals: dict[str, Animal], names: list[str], cutoff: float, asked: PoseParameters) -> None:
    first, arena = next(iter(animals.values())), measures.arena_of(list(animals.values()))
    smoothed = f"smoothed by a Gaussian (SD {asked.smoothing:g} s)" if asked.smoothing else "not smoothed"
    untimed = (
        "" if first.rate else f" With no frame rate, these lengths were frames at {USUAL_RATE} a second."
    )
    output.method(
        "preprocessing",
        f"Points with a confidence under {cutoff:g}, and those that jumped away from the path, were dropped. Gaps of "
        f"up to {LONGEST_GAP_S:g} s were bridged linearly, and longer ones left out. Steps were {smoothed}.{untimed}",
        software=["scipy"],
    )
    if not asked.keep_outside:
        output.method(
            "preprocessing",
            "Sudden steps of over 30 body lengths a second were not counted. Points over half a body length outside "
            "the arena's tracked corners, or without those outside the rest of the path, were dropped unless the "
            "animal walked there and back.",
        )
    wanted = set(names)
    steps = [
        f"The position was that of {followed(first)}, in {first.unit}, and the distance the sum of its steps.",
        "Animals of one video were averaged unless they were compared.",
    ]
    if asked.start or asked.stop:
        steps.append(
            f"The time from {asked.start:g} s to {f'{asked.stop:g} s' if asked.stop else 'the end'} was used."
        )
    if asked.time_bin:
        steps.append(
            f"Each whole bin of {asked.time_bin:g} s was measured, and named by the minute of its end."
        )
    if first.scale != 1:
        steps.append(f"In the first recording, {1 / first.scale:.4g} of the file's units were a centimetre.")
    if {"speed", "top_speed"} & wanted:
        steps.append("Speed was the mean over all steps, and top speed their 99th percentile.")
    if measures.OF_THE_ARENA & wanted:
        steps.append(
            f"The arena was the {'ellipse' if arena.is_round else 'rectangle'} between the 0.1th and 99.9th "
            f"percentiles of the body's points in each recording, and its centre the middle {asked.centre_width:.0%} "
            f"of its width. Its top was at {'low' if first.is_image else 'high'} y."
        )
    if "zone" in wanted:
        places = [
            listed(
                f"{axis} {' to '.join(f'{each:g}' for each in own)}"
                for axis, own in zip("xy", place, strict=True)
                if isfinite(own[0])
            )
            for place in asked.rectangles or [[asked.zone_x, asked.zone_y]]
        ]
        radius = f", with a radius of {asked.radius:g}" if asked.radius else ""
        steps.append(f"The zone lay at {', and at '.join(places)}{radius}, in the file's own coordinates.")
    if "entries" in wanted:
        steps.append(
            f"An entry into the {'zone' if 'zone' in wanted else 'centre'} had to last {measures.BRIEFEST_S:g} s."
        )
    if {"freezing", "freezing_bouts"} & wanted:
        slow = f"{asked.still_speed:g} {first.unit}" if asked.still_speed else "a tenth of a body length"
        slow = slow if asked.still_speed or first.length else "a fiftieth of the arena's width"
        steps.append(
            f"Freezing was a mean speed of the body's points, smoothed by {measures.STILL_SMOOTHING_S:g} s, under "
            f"{slow} a second for at least {asked.still_for:g} s."
        )
    if {"separation", "near"} & wanted:
        steps.append("The distance between animals was the mean over frames and pairs.")
    output.method("measure", " ".join(steps))
