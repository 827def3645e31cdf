"""Power over time and frequency, against the baseline or between two kinds of event."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
from pydantic import Field

import nissl
from nissl import output
from nissl.eeg.evoked.parameters import EventComparison
from nissl.errors import InputError
from nissl.findings import Preview, Statement
from nissl.parameters import Bands, band_edges
from nissl.phrases import listed
from nissl.roles import Options
from nissl.study.variables import Variable

if TYPE_CHECKING:
    from nissl.eeg.evoked.design import EventDesign
    from nissl.eeg.evoked.power import Transform
    from nissl.eeg.evoked.samples import Sample
    from nissl.eeg.per_person import MeasuredEEG
    from nissl.study.measured import Choice

BRIEF_EVENTS, LASTING_EVENTS = (0.0, 1.0), (0.0, 2.0)
METHODS = Options(
    {"morlet": ("morlet", "wavelet", "wavelets"), "multitaper": ("multitaper", "dpss", "tapers")}
)
POOLED = Options({True: ("against baseline", "vs baseline", "versus baseline", "compared to baseline")})


class Parameters(EventComparison):
    bands: Bands = Field(
        ["4-40"], min_length=1, description="Bands or ranges in Hz; all between them is covered"
    )
    method: Annotated[Literal["morlet", "multitaper"], METHODS] = Field(
        "morlet", description="Multitapers are steadier and blur frequencies more"
    )
    against_baseline: Annotated[bool, POOLED] = Field(
        False, description="Pool the events and test them against the baseline, as is done for a single event"
    )


def preview(data: "nissl.Dataset", parameters: Parameters) -> Preview:
    from nissl.eeg.evoked import checking
    from nissl.eeg.evoked.measures import preview_people
    from nissl.eeg.evoked.samples import PEOPLE_FOR_CLUSTERS

    design, transform = _plan(data, parameters)
    contrast = design.contrast if len(design.names) > 1 else f"{design.contrast} against baseline"
    method = _method(transform, "mean" if parameters.needs_people else "cluster test")
    card = design.preview(data, f"Time-frequency power of {contrast}", method, PEOPLE_FOR_CLUSTERS)
    if parameters.needs_people:
        return preview_people(
            card, design, design.names, _outcomes(parameters), parameters, _choices(design, transform)
        )
    checked = checking.plan_line(
        design, _cleaning_choices(design), PEOPLE_FOR_CLUSTERS, parameters.robustness
    )
    return card.model_copy(update={"details": list(filter(None, [*card.details, checked]))})


def measure(data: "nissl.Dataset", parameters: Parameters) -> "MeasuredEEG":
    """Return each person's mean power over the window and channels, in dB from baseline, by band and event."""
    from nissl.eeg import per_person
    from nissl.eeg.evoked import figures, measures, samples
    from nissl.eeg.methods import averaged_over, milliseconds
    from nissl.eeg.scalp.contrasts import Scalp
    from nissl.eeg.variants import MAIN, WINDOW, Treatment

    design, transform = _plan(data, parameters)
    window, outcomes = (transform.start, transform.stop), _outcomes(parameters)
    treated: dict[Treatment, Sample] = {}

    def at_channels(options: Mapping[str, str]) -> tuple["Sample", np.ndarray]:
        """The bands' courses, and their means in the window: events by people by channels by bands."""
        if (treatment := Treatment.of(options)) not in treated:
            (power,) = transform.responses(design.under(options), 1)
            treated[treatment] = _in_bands(power, transform.frequencies, parameters)
        own = treated[treatment]
        inside = own.during(*(_windows(transform)[options[WINDOW]] if WINDOW in options else window))
        return own, own.by_kind(inside.values.mean(axis=-1))

    def vary(options: Mapping[str, str]) -> per_person.Values:
        own, values = at_channels(options)
        means = per_person.aligned(samples.known_mean(values, 2), own.people, treated[MAIN].people)
        return per_person.Values(outcomes, means)

    courses, values = at_channels({})
    shown, names, quantity = replace(courses, values=courses.values[:, :, 0]), design.names, outcomes[0].shown
    if parameters.between:
        shown, groups = measures.between_groups(design, shown, parameters)
        names, quantity = groups.names, f"{quantity}, {' − '.join(design.names)}"
    panel = partial(figures.plot_window, sample=shown, names=names, window=window, quantity=quantity)
    edges = listed(f"{low:g}–{high:g} Hz" for low, high in map(band_edges, parameters.bands))
    output.method(
        "measure",
        f"The mean in dB over {edges} and from {milliseconds(*window)}, all edges included, "
        f"was {averaged_over(courses.channels, design.channels)}.",
    )
    sites = "all channels" if design.picks == design.channels else listed(design.picks)
    _report_limits(design, transform)
    head = design.head(courses.channels, is_signed=False)
    scalp = Scalp(head, outcomes, np.vstack(list(values)).swapaxes(1, 2)) if head else None
    variants = per_person.Variants(_choices(design, transform), vary)
    return measures.hand_on(
        design, courses, variants, parameters, f"{_method(transform, 'mean')} at {sites}.", panel, scalp
    )


def run(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    from nissl.eeg.evoked import checking, clusters, figures, report, samples
    from nissl.eeg.per_person import analyse_people

    if parameters.needs_people:
        return analyse_people(measure(data, parameters), parameters, "{}_power")

    design, transform = _plan(data, parameters)
    window, frequencies, names = (transform.start, transform.stop), transform.frequencies, design.names
    power = transform.responses(design, samples.PEOPLE_FOR_CLUSTERS)
    tested = [each.during(*window) for each in power]

    found = clusters.search_each(tested, design.modality == "eeg", parameters.permutations)
    outcomes = [report.cluster_outcome(*each, names, frequencies) for each in zip(tested, found, strict=True)]
    nissl.note(f"{_method(transform, 'cluster test')}.")
    _report_limits(design, transform)

    head = design.head(tested[0].channels, is_signed=False)
    nissl.save_figure(figures.power_figure(power, found, names, window, frequencies, head), "time_frequency")
    nissl.save_table(report.cluster_table(tested, found, frequencies), "clusters")
    nissl.save_table(samples.mean_table(power, names, frequencies), "power")
    verdict = "Power differs between the events." if len(names) > 1 else "Power changes from the baseline."
    statement = report.report_outcomes(tested, outcomes, names, verdict)

    def tested_under(options: Mapping[str, str]) -> list["Sample"]:
        return [
            each.during(*window)
            for each in transform.responses(design.under(options), samples.PEOPLE_FOR_CLUSTERS)
        ]

    if len(tested) == 1:
        checking.check_cluster(
            design,
            tested[0],
            found[0][0],
            _cleaning_choices(design),
            tested_under,
            parameters.permutations,
            parameters.robustness,
        )
    return statement


def _plan(data: "nissl.Dataset", parameters: Parameters) -> tuple["EventDesign", "Transform"]:
    from nissl.eeg.evoked.design import select_events
    from nissl.eeg.evoked.power import Transform

    design = select_events(data, parameters, fewest=1, most=1 if parameters.against_baseline else 2)
    window = parameters.window or (LASTING_EVENTS if design.sustained else BRIEF_EVENTS)
    transform = Transform.of(parameters.method, parameters.bands, window, design.rate)
    if not parameters.window:
        transform = replace(transform, stop=design.clipped(*window, transform.cut.stop - transform.stop)[1])
    transform.require_room(design)
    return design, transform


def _in_bands(power: "Sample", hertz: np.ndarray, parameters: Parameters) -> "Sample":
    """Return the mean of each band's frequencies, in the place of the frequencies."""
    means = []
    for band in parameters.bands:
        low, high = band_edges(band)
        inside = (hertz >= low - 1e-9) & (hertz <= high + 1e-9)
        if not inside.any():
            raise InputError(f"No frequency was measured in {band}. Ask for it alone, or for a wider band.")
        means.append(power.values[:, :, inside].mean(axis=2))
    return replace(power, values=np.stack(means, axis=2))


def _windows(transform: "Transform") -> dict[str, tuple[float, float]]:
    from nissl.eeg.variants import windows

    return windows((transform.start, transform.stop), (min(transform.start, 0), transform.stop))


def _cleaning_choices(design: "EventDesign") -> list["Choice"]:
    from nissl.eeg.variants import cleaning_choices

    return cleaning_choices(design.preprocessing, is_costly=True)


def _choices(design: "EventDesign", transform: "Transform") -> list["Choice"]:
    from nissl.eeg.variants import WINDOW, choice_among

    return [
        *choice_among(WINDOW, _windows(transform)),
        *_cleaning_choices(design),
    ]


def _outcomes(parameters: Parameters) -> list[Variable]:
    names = [band if band.isalpha() else f"{band} Hz" for band in parameters.bands]
    return [Variable(name=name, kind="amount", label=f"{name} power", unit="dB") for name in names]


def _report_limits(design: "EventDesign", transform: "Transform") -> None:
    nissl.note("This is total power, which includes the evoked response.")
    if any(
        (each.events["onset"].diff() < transform.stop - transform.baseline[0]).any() for each in design.runs
    ):
        nissl.caveat(
            "Events follow each other so closely that some baselines fall within the previous trial's window."
        )


def _method(transform: "Transform", test: str) -> str:
    (low, high), (first, last) = transform.frequencies[[0, -1]], transform.baseline
    return (
        f"{transform.method.capitalize()} power at {low:g}–{high:g} Hz, in dB from a baseline of {first:g} to "
        f"{last:g} s; {test} from {transform.start:g} to {transform.stop:g} s"
    )
