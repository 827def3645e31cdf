"""Calcium, choices, motifs and arbors under the engine's designs."""

import runpy

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import signal

import nissl
from nissl.benchmarks.recipes.behaviour import trials
from nissl.errors import InputError
from nissl.recipes.catalog import find


def named(result):
    return {each.name: each for each in result.findings}


def write_traces(path, events, random):
    """Write two minutes of five cells, each with this many evenly spaced transients."""
    pulses = np.zeros((1200, 5))
    pulses[np.linspace(30, 1150, events).astype(int)] = 1
    values = signal.lfilter([1], [1, -0.7], pulses, axis=0) + random.normal(0, 0.02, pulses.shape)
    path.parent.mkdir(parents=True, exist_ok=True)
    frame = pd.DataFrame(values).add_prefix("roi")
    frame.assign(time_s=np.arange(1200) / 10)[["time_s", *frame]].to_csv(path, index=False)


def write_imaging(folder):
    """Write eight mice before and after. Only the mutants, which have two events a minute more, gain three."""
    random = np.random.default_rng(0)
    for mouse in range(8):
        for stage in ("before", "after"):
            gain = 6 + 2 * (mouse % 2) - 1 if stage == "after" and mouse >= 4 else 0
            events = 8 + mouse % 4 + (4 if mouse >= 4 else 0) + gain
            write_traces(folder / f"mouse{mouse + 21}" / f"{stage}.csv", events, random)
    lines = ["ctrl"] * 4 + ["mut"] * 4
    animals = {"mouse": [f"mouse{each + 21}" for each in range(8)], "line": lines, "age": range(60, 100, 5)}
    pd.DataFrame(animals).to_csv(folder / "animals.csv", index=False)
    return folder


def test_event_rates_count_mice_and_follow_any_design(run_recipe, tmp_path):
    folder = write_imaging(tmp_path / "data")
    before = run_recipe(
        "calcium_events", folder, target="line", groups=["mut", "ctrl"], where=["file = before"]
    )
    assert (before.findings[0].value, before.findings[0].n) == (approx(2), 8)
    change = run_recipe("calcium_events", folder, target="line", factors=["file"]).findings[0]
    assert (change.name, abs(change.value), change.n) == ("interaction", approx(3), 8)
    related = run_recipe("calcium_events", folder, analysis="relate", predictors=["age"]).findings[0]
    assert related.value > 0.8 and related.n == 8


def test_one_recording_a_group_gets_no_p(run_recipe, tmp_path):
    for name, events in (("a1", 6), ("b1", 20)):
        write_traces(tmp_path / "data" / f"{name}.csv", events, np.random.default_rng(events))
    pd.DataFrame({"file": ["a1", "b1"], "drug": ["veh", "ket"]}).to_csv(
        tmp_path / "data/list.csv", index=False
    )
    assert run_recipe("calcium_events", tmp_path / "data", target="drug").findings[0].p is None


def write_choices(path):
    """Write eight rats, known only by a chip. The lesioned ones need twice the tilt."""
    frame = trials(0, rats=8, sessions=2, length=300, shift=0.6)
    rat = frame.pop("rat").str[1:].astype(int)
    frame = frame.assign(chip=rat.map("X{}q".format), surgery=np.where(rat < 4, "sham", "lesion"))
    frame.assign(tilt=frame.tilt.where(rat < 4, 2 * frame.tilt)).to_csv(path, index=False)
    return path


def test_psychometric_terms_are_compared_over_animals_whatever_their_column_is_called(run_recipe, tmp_path):
    path = write_choices(tmp_path / "choices.csv")
    found = named(run_recipe("psychometric", path, target="surgery", groups=["sham", "lesion"]))
    assert next(iter(found)) == "bias_shift"
    assert found["threshold_shift"].value == approx(16, abs=5)
    assert found["threshold_shift"].n == 8 and found["threshold_shift"].p < 0.05
    both = run_recipe("psychometric", path, target="surgery", factors=["prior"], measures=["bias"]).findings[
        0
    ]
    assert (both.name, abs(both.value), both.n) == ("interaction", approx(8, abs=4), 8)
    with pytest.raises(InputError, match="fitted to tilt"):
        run_recipe("psychometric", path, factors=["tilt"])


def write_arbors(folder):
    """Write three neurons from each of eight mice. Dendrites are 20 µm longer in mutants, and axons are not."""
    rows = []
    for cell in range(24):
        mouse = cell // 3
        line, dendrite = ("mut", 70 + mouse % 4) if mouse >= 4 else ("ctrl", 50 + mouse % 4)
        axon = 300 + 40 * (mouse % 4) + cell % 3
        folder.mkdir(exist_ok=True)
        (folder / f"n{cell}.swc").write_text(
            f"# units: um\n1 1 0 0 0 {5 + cell % 2} -1\n2 3 0 {dendrite} 0 1 1\n3 2 {axon} 0 0 1 1\n"
        )
        rows.append([f"n{cell}", f"T{4100 + 7 * mouse}", line])
    pd.DataFrame(rows, columns=["file", "ear_tag", "line"]).to_csv(folder / "cells.csv", index=False)
    return folder


def test_arbors_are_measured_by_compartment(run_recipe, tmp_path):
    folder = write_arbors(tmp_path / "data")
    asked = {"target": "line", "groups": ["mut", "ctrl"], "measures": ["cable_length"]}
    dendrites = run_recipe("morphometry", folder, compartment="dendrites", **asked).findings[0]
    assert (dendrites.name, dendrites.value, dendrites.n) == ("cable_length_difference", approx(20), 8)
    both = run_recipe("morphometry", folder, factors=["compartment"], **asked).findings[0]
    assert (both.name, abs(both.value), both.n) == ("interaction", approx(20), 8)
    assert run_recipe("morphometry", folder, compartment="soma").findings[0].value == approx(5.5)
    with pytest.raises(InputError, match="marks any node as apical"):
        run_recipe("morphometry", folder, compartment="apical")


def write_tails(folder):
    """Write six larvae with 20 bouts each. Turns are about a quarter of them in controls, and three in the others."""
    random, phase = np.random.default_rng(0), np.linspace(0, 1, 30)
    swim, turn = (
        0.4 * np.sin(8 * np.pi * phase),
        1.5 * np.sin(np.pi * phase) ** 2 + 0.1 * np.sin(8 * np.pi * phase),
    )
    for larva, turns in enumerate([4, 5, 6, 14, 15, 16]):
        bouts = [np.r_[np.zeros(50), turn if at < turns else swim, np.zeros(20)] for at in range(20)]
        tail = np.concatenate(bouts) + random.normal(0, 0.005, 2000)
        path = folder / ("ctrl" if larva < 3 else "drug") / f"larva{larva + 11}.csv"
        path.parent.mkdir(parents=True, exist_ok=True)
        pd.DataFrame({"time": np.arange(2000) / 100, "tail_angle": tail}).to_csv(path, index=False)
    return folder


def test_motif_shares_are_compared_over_animals(run_recipe, tmp_path):
    first = run_recipe("behaviour_motifs", write_tails(tmp_path / "data"), target="folder").findings[0]
    assert (abs(first.value), first.n, first.p < 0.05) == (approx(0.5), 6, True)


def test_another_threshold_of_events_is_what_asking_for_it_gives(tmp_path):
    recipe = runpy.run_path(str(find("calcium_events").folder / "analysis.py"))
    random = np.random.default_rng(0)
    for name in ("a", "b"):
        traces = pd.DataFrame(
            random.gamma(0.1, 1, (600, 4)) + random.normal(0, 0.2, (600, 4)), columns=list("pqrs")
        )
        traces.set_axis(pd.Index(np.arange(600) / 10, name="time (s)")).to_csv(tmp_path / f"{name}.csv")
    main, *asked = (
        recipe["measure"](nissl.open(tmp_path), recipe["Parameters"](threshold=each))
        for each in (3.5, 3, 4.5)
    )
    for option, expected in zip(main.choices[0].others, asked, strict=True):
        pd.testing.assert_frame_equal(main.remeasure({"threshold": option}).table.frame, expected.table.frame)
        assert not expected.table.frame.equals(main.table.frame)
