"""Decode the kind of event from single trials."""

from functools import partial
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

import nissl
from nissl.eeg.evoked.parameters import EventContrast
from nissl.findings import Preview, Statement
from nissl.parameters import Bands, Folds, band_edges
from nissl.roles import Options, only

if TYPE_CHECKING:
    from nissl.eeg.evoked.design import EventDesign
    from nissl.eeg.evoked.epochs import Cut

MOST_CLASSES = 12
# Across people, each person's null only has to show what drift alone achieves.
PERMUTATIONS_IN_A_GROUP = 20
WINDOWS = {"power": (0.5, 2.5), "evoked": (0.0, 0.8)}
PASS_BANDS = {"power": (7, 30), "evoked": (1, 20)}
FEATURES = {"power": "CSP band power", "evoked": "xDAWN covariances"}
SIGNALS = Options(
    {
        "power": (
            "csp",
            "common spatial patterns",
            "band power",
            "power",
            "motor imagery",
            "imagery",
            "imagined",
            "erd",
        ),
        "evoked": (
            "xdawn",
            "erp",
            "erps",
            "evoked",
            "waveform",
            "p300",
            "oddball",
            "speller",
            "n170",
            "n400",
        ),
    }
)


class Parameters(EventContrast):
    signal: Annotated[Literal["", "power", "evoked"], SIGNALS] = Field(
        "",
        description="What carries the difference; if empty, power for long trials and evoked for brisk ones",
    )
    bands: Bands = Field([], description="Bands or ranges in Hz that the filter spans (the usual if empty)")
    folds: Folds = 5
    permutations: int = Field(200, ge=100, le=10_000, description="Size of the null; each refits everything")


def preview(data: "nissl.Dataset", parameters: Parameters) -> Preview:
    design, signal, cut = _plan(data, parameters)
    method = (
        f"{FEATURES[signal]} at {cut.band}, {cut.start:g} to {cut.stop:g} s, and a linear discriminant; "
        f"whole runs held out, or {parameters.folds} stretches of a single run; permutation test"
    )
    title = f"Decode {design.contrast} from single trials"
    return design.preview(data, title, method, nissl.stats.MIN_ANIMALS, signal=signal)


def run(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    from nissl.eeg.evoked import decoding, epochs, figures, report

    design, signal, cut = _plan(data, parameters)
    decode, enough = (
        partial(decoding.decode_epochs, signal=signal, folds=parameters.folds),
        nissl.stats.MIN_ANIMALS,
    )
    is_group = len(design.people) >= enough
    count = PERMUTATIONS_IN_A_GROUP if is_group else parameters.permutations
    found = epochs.each_person(design, cut, partial(decode, permutations=count))
    if is_group and sum(each.decoding.p is not None for each in found.values) < enough:
        found = epochs.each_person(design, cut, partial(decode, permutations=parameters.permutations))
    people = found.reported()

    decoding.record_decoding(people, signal, parameters.folds)
    what = f"{'Power' if signal == 'power' else 'The evoked response'} ({cut.band}, {cut.start:g} to {cut.stop:g} s)"
    statement = report.report_decoded(people, design.names, what)
    nissl.note(f"The features were {FEATURES[signal]}, fitted anew in every fold and permutation.")
    nissl.note("A decoder uses whatever differs between the events, including eye and muscle activity.")
    nissl.save_figure(figures.decoding_figure(people, design.names), "decoding")
    scores = {
        "person": [each.subject for each in people],
        "trials": [each.decoding.n for each in people],
        "balanced accuracy": [each.decoding.balanced_accuracy for each in people],
        "AUROC": [each.auroc for each in people],
    }
    nissl.save_table(scores, "scores")
    return statement


def _plan(data: "nissl.Dataset", parameters: Parameters) -> tuple["EventDesign", str, "Cut"]:
    """The features follow from the request and the timing of the events, never from a score."""
    from nissl.eeg.evoked.design import select_events
    from nissl.eeg.evoked.epochs import Cut, times_of

    design = select_events(data, parameters, most=MOST_CLASSES)
    timed = any(len(each.events) for each in design.runs)
    likely = ["power"] if parameters.bands or design.sustained else ["evoked"] if timed else list(WINDOWS)
    signal = parameters.signal or only("signal", likely, "the signal to decode")
    edges = [edge for band in parameters.bands for edge in band_edges(band)] or PASS_BANDS[signal]
    start, stop = parameters.window or design.clipped(*WINDOWS[signal])
    cut = Cut(start, stop, min(edges), max(edges)).within(design.rate)
    times_of(design, cut)  # It refuses what would not fit.
    return design, signal, cut
