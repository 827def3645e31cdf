"""Figures, and a way to judge the reading of model-written wordings against them.

A line is `message => reading`. The reading is Nissl's own account of it, its parts in any order, and "?" where
something must be named as not understood. "-" is a message that must not be taken for a restyling.
"""

from collections import Counter
from pathlib import Path

from nissl.agents.answering.errands.style_words import described
from nissl.agents.messages import intents, restyling
from nissl.recipes.reading.language.classifier import examples_in
from nissl.styles import Outline, PanelOutline

KINDS = ["dots", "bars", "boxes", "violins", "lines"]


def figure(groups, columns, *labels):
    panels = [
        PanelOutline(letter=letter, x_label=x, y_label=y, groups=groups, columns=columns, kinds=KINDS)
        for letter, (x, y) in zip("abcd", labels, strict=False)
    ]
    return Outline(panels=panels, groups=groups, font_size=10, width_mm=120, height_mm=80)


FIGURES = {
    "mice": figure(["HET", "KO", "WT"], ["sex", "litter"], ("Genotype", "Latency (s)")),
    "eeg": figure(
        ["Alzheimer's disease", "Healthy control"],
        ["Gender", "site"],
        ("Frequency (Hz)", "Power (dB)"),
        ("Group", "Relative alpha"),
        ("Group", "Relative theta"),
    ),
    "erp": figure(["standard", "target"], [], ("Time (s)", "Amplitude (µV)"), ("", "Mean amplitude (µV)")),
    "odd": figure(["Cre+", "Cre-", "red", "1", "left"], ["cell"], ("", "Rate")),
    "doses": figure(
        ["high dose", "low dose", "vehicle"],
        ["cage", "cohort"],
        ("Treatment", "Freezing (%)"),
        ("Day", "Weight (g)"),
    ),
    "volumes": figure(
        ["female", "male"], [], ("One dot per participant; mean and 95% interval", "hippocampal asymmetry")
    ),
    "spikes": figure(
        ["left", "right"],
        ["session"],
        ("Time from cue (ms)", "Trial"),
        ("Time from cue (ms)", "Firing rate (Hz)"),
    ),
}


def understood(text, outline):
    """Return the parts of what Nissl makes of a first reply to a result."""
    decision = intents.decide(text, in_thread=True, has_data=True, figure=outline)
    parts = set()
    for errand in decision.errands:
        if errand.kind == "chat":
            continue
        if errand.kind != "restyle":
            parts.add(" ".join([errand.kind, *errand.which]))
            continue
        found = restyling.read(errand.words, outline)
        parts |= {*described(found.style), *found.orders, *(["?"] if found.unread else [])}
        parts |= {f"figures {' '.join(map(str, found.figures))}"} if found.figures else set()
        parts |= {found.reach} - {""}
    return parts or {"-"}


def lines(name):
    for key, own in examples_in(Path(__file__).with_name(name)).items():
        for line in own:
            text, _, wanted = line.rpartition(" => ")
            yield FIGURES[key], text, set(wanted.split("; "))


def verdict(got, wanted):
    if got == wanted:
        return "right"
    if "-" in got:
        return "taken for something else"
    return "named as not understood" if "?" in got and got - {"?"} <= wanted else "wrong"


if __name__ == "__main__":
    import sys

    counts = Counter()
    for outline, text, wanted in lines(sys.argv[1]):
        counts[own := verdict(got := understood(text, outline), wanted)] += 1
        if own != "right":
            print(f"{own}: {text} => {'; '.join(sorted(got))}")
    print(dict(counts))
