"""Compare the evoked responses to two kinds of event, or put a component through any design."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field

import nissl
from nissl import output
from nissl.eeg.evoked.parameters import EventComparison
from nissl.errors import InputError
from nissl.findings import Preview, Statement
from nissl.phrases import listed
from nissl.roles import Options
from nissl.study.variables import Variable

if TYPE_CHECKING:
    from nissl.eeg.evoked.design import EventDesign
    from nissl.eeg.evoked.epochs import Cut
    from nissl.eeg.evoked.samples import Sample
    from nissl.eeg.per_person import MeasuredEEG
    from nissl.study.measured import Choice

BASELINE_SECONDS = 0.2
WHOLE_RESPONSE = (0.0, 0.8)
PASS_BAND = (0.1, 30)
_MOST_WAVES_HELD = 40_000
_FEWEST_AVERAGED = 3
# Each component's conventional window and sites.
COMPONENTS = {
    "P300": ((0.25, 0.5), ("Pz", "CPz")),
    "N400": ((0.3, 0.5), ("Cz", "CPz", "Pz")),
    "MMN": ((0.1, 0.25), ("Fz", "FCz")),
    "N170": ((0.13, 0.2), ("P7", "P8", "PO7", "PO8")),
    "P600": ((0.5, 0.8), ("CPz", "Pz")),
    "LPP": ((0.4, 0.8), ("Cz", "CPz", "Pz")),
    "FRN": ((0.2, 0.35), ("Fz", "FCz")),
}
# These are defined as the difference between two kinds of event.
DIFFERENCES = ("MMN", "FRN")
NEGATIVE = ("N400", "MMN", "N170", "FRN")
SAID = Options(
    {
        "": ("n1", "n2", "n100", "n200", "p100", "p200", "p3a", "ern"),
        "P300": ("p300", "p3b", "p300s"),
        "N400": ("n400",),
        "MMN": ("mmn", "mismatch negativity"),
        "N170": ("n170",),
        "P600": ("p600",),
        "LPP": ("lpp", "late positive potential"),
        "FRN": ("frn", "feedback related negativity", "reward positivity", "rewp"),
    }
)


class Parameters(EventComparison):
    component: Annotated[Literal["", "P300", "N400", "MMN", "N170", "P600", "LPP", "FRN"], SAID] = Field(
        "", description="A component whose conventional window and sites fill those not stated"
    )
    measure: Annotated[Literal["amplitude", "latency"], Options({"latency": ("latency", "latencies")})] = (
        Field(
            "amplitude",
            description="The mean amplitude in the window, or the time that halves the area in it",
        )
    )


class _Plan(NamedTuple):
    """`is_fixed` says that both window and channels were chosen beforehand, so that they give one value."""

    design: "EventDesign"
    window: tuple[float, float]
    is_fixed: bool
    fewest_people: int
    """From so many on, the unit is the person."""

    @property
    def windows(self) -> dict[str, tuple[float, float]]:
        """The window by name, and its alternatives within the epoch."""
        from nissl.eeg.variants import windows

        return windows(self.window, (min(self.window[0], 0), self.cut.stop))

    @property
    def cut(self) -> "Cut":
        """Stored epochs are taken as far as they reach. They are too short for the high-pass filter."""
        from nissl.eeg.evoked.epochs import Cut

        start, stop = min(self.window[0], 0) - BASELINE_SECONDS, max(self.window[1], WHOLE_RESPONSE[1])
        return Cut(*self.design.clipped(start, stop), 0 if self.design.span else PASS_BAND[0], PASS_BAND[1])

    @property
    def is_untestable(self) -> bool:
        """Whether averages are of too few people."""
        return self.design.is_averaged and len(self.design.people) < self.fewest_people

    @property
    def holds_variants(self) -> bool:
        """Whether the trials under every treatment fit into memory together, so that none is read again."""
        trials = max(sum(len(run.events) for run in runs) for runs in self.design.people.values())
        return self.is_fixed or trials * len(self.design.picks) <= _MOST_WAVES_HELD

    @property
    def choices(self) -> list["Choice"]:
        from nissl.eeg.variants import WINDOW, choice_among, cleaning_choices

        cleaning = cleaning_choices(self.design.preprocessing, is_costly=not self.holds_variants)
        cleaning = [] if self.design.is_averaged else cleaning
        return [*choice_among(WINDOW, self.windows), *cleaning] if self.is_fixed else cleaning

    def inside(self, response: "Sample", options: Mapping[str, str]) -> "Sample":
        """Return the response within the window, under these options."""
        from nissl.eeg.variants import WINDOW, Treatment

        window = self.windows[options[WINDOW]] if WINDOW in options else self.window
        return response.under(Treatment.of(options)).during(*window)


def preview(data: "nissl.Dataset", parameters: Parameters) -> Preview:
    from nissl.eeg.evoked import checking, epochs, measures

    parameters = _with_baseline(parameters)
    design, window, is_fixed, fewest = plan = _plan(data, parameters)
    test = f"Mean {parameters.measure}" if is_fixed else "Cluster test over channels and time"
    if plan.is_untestable and not is_fixed:
        test = "Largest value"
    method = f"{test} {_in_words(window)}"
    if not design.is_averaged:
        epochs.times_of(design, plan.cut)  # It refuses what would not fit.
        method += f"; {plan.cut.band}; {min(window[0], 0) - plan.cut.start:.2g} s baseline"
    title = f"Compare the {parameters.component or 'evoked responses'} of {design.contrast}"
    if plan.is_untestable:
        title = title.replace("Compare", "Describe", 1)
    elif _is_against_baseline(design, parameters):
        title = (
            f"Test the {parameters.component or 'evoked response'} of {design.contrast} against its baseline"
        )
    card = design.preview(
        data, title, method, fewest, **({"reference": "recorded"} if design.is_averaged else {})
    )
    if plan.is_untestable:
        return card.model_copy(update={"details": [*card.details, "The people are too few for a test"]})
    if is_fixed and len(design.people) >= fewest:
        conditions = [""] if _is_one_wave(parameters) else design.names
        return measures.preview_people(
            card, design, conditions, [_outcome(design, parameters, "")], parameters, plan.choices
        )
    checked = checking.plan_line(design, plan.choices, fewest, parameters.robustness)
    card = card.model_copy(update={"details": list(filter(None, [*card.details, checked]))})
    if parameters.between:
        groups = measures.groups_of(design, list(design.people), parameters)
        details = [" vs ".join(groups.sized_names()), *card.details]
        return card.model_copy(
            update={"title": f"{title} between {listed(groups.names)}", "details": details}
        )
    return card


def measure(data: "nissl.Dataset", parameters: Parameters) -> "MeasuredEEG":
    """Return each person's amplitude or latency: for each event, or of their difference wave between people."""
    plan = _plan(data, parameters)._replace(fewest_people=1)
    if not plan.is_fixed:
        raise InputError("One value per person needs a component such as the P300, or a window and channels.")
    return _measured(plan, _responses(plan)[0], parameters)


def run(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    from nissl.eeg.evoked import amplitude, averages, checking, figures, report, samples
    from nissl.eeg.evoked.epochs import EVERYWHERE
    from nissl.eeg.per_person import analyse_people

    parameters = _with_baseline(parameters)
    plan = _plan(data, parameters)
    if _is_against_baseline(plan.design, parameters) and not plan.is_untestable:
        nissl.caveat(
            f"Only {plan.design.contrast} was named, so it is tested against its baseline. That takes in all that "
            "follows any such event, and slow waves before it. To isolate a component, name a second event."
        )
    responses, names, window = _responses(plan), plan.design.names, plan.window
    nissl.save_table(samples.mean_table(responses, names), "waveforms")
    if plan.is_untestable:
        return averages.describe(responses[0], names, window, plan.is_fixed)
    if not plan.is_fixed:
        return _cluster_test(plan, responses, parameters)
    nissl.note("The p holds only if the window and channels were chosen before looking at these data.")
    if responses[0].people:
        return analyse_people(_measured(plan, responses[0], parameters), parameters)
    _record_measure(plan, responses[0], "Each trial's amplitude was the mean")
    if len(names) == 1:
        amplitude.record_baseline_test()
    tested = [each.during(*window) for each in responses]
    tests = [amplitude.compare_amplitudes(each, parameters.permutations) for each in tested]
    outcomes = [
        report.amplitude_outcome(*each, names, _in_words(window)) for each in zip(tested, tests, strict=True)
    ]
    head = plan.design.head(responses[0].others[EVERYWHERE].channels, is_signed=True)
    nissl.save_figure(figures.amplitude_figure(responses, tests, names, window, head), "erp")
    statement = report.report_outcomes(tested, outcomes, names, _verdict(names))
    if len(responses) == 1:
        inside = partial(plan.inside, responses[0])
        checking.check_amplitude(
            tests[0], plan.choices, inside, parameters.permutations, parameters.robustness
        )
    return statement


def _responses(plan: _Plan) -> list["Sample"]:
    from nissl.eeg.evoked import averages, samples

    if plan.design.is_averaged:
        return [averages.read_averages(plan.design)]
    zero, cut = min(plan.window[0], 0), plan.cut
    corrected = partial(samples.minus_baseline, start=cut.start, stop=zero)
    responses = samples.gather(plan.design, cut, corrected, plan.fewest_people, plan.holds_variants)
    baseline = _in_words((cut.start, zero))
    output.method(
        "preprocessing", f"Each channel's mean {baseline} was subtracted from each trial as its baseline."
    )
    samples.record_averaging(responses)
    return responses


def _record_measure(plan: _Plan, response: "Sample", what: str) -> None:
    from nissl.eeg.methods import averaged_over

    where = averaged_over(response.channels, plan.design.channels)
    output.method("measure", f"{what} {_in_words(plan.window)}, both ends included, of the signal {where}.")


def _measured(plan: _Plan, response: "Sample", parameters: Parameters) -> "MeasuredEEG":
    from nissl.eeg.evoked import figures, measures, samples
    from nissl.eeg.evoked.epochs import EVERYWHERE
    from nissl.eeg.per_person import Values, Variants
    from nissl.eeg.scalp.contrasts import Scalp

    design, window, is_one_wave = plan.design, plan.window, _is_one_wave(parameters)
    outcome = _outcome(design, parameters, response.unit)

    def per_person(inside: "Sample") -> np.ndarray:
        """Conditions by people by channels by times."""
        return inside.within_units()[None] if is_one_wave else inside.by_kind(inside.values)

    # With no component, the side is that of everyone's mean, which does not reveal who is in which group.
    mean = samples.known_mean(per_person(response.during(*window)), 2).mean()
    is_negative = parameters.component in NEGATIVE if parameters.component else mean < 0

    def vary(options: Mapping[str, str]) -> Values:
        inside = plan.inside(response, options)
        waves = samples.known_mean(per_person(inside), 2)
        values = waves.mean(axis=-1)
        if parameters.measure == "latency":
            values = np.array(
                [
                    1000 * measures.half_area_latency(each, inside.times, -1 if is_negative else 1)
                    for each in waves
                ]
            )
        return Values([outcome], values[..., None])

    what = "Amplitude is the mean"
    if parameters.measure == "latency":
        what = f"Latency is the time that halves the {'negative' if is_negative else 'positive'} area"
    shown, names, quantity = response, design.names, "Amplitude"
    if is_one_wave:
        shown, groups = measures.between_groups(design, response, parameters)
        names, quantity = groups.names, " − ".join(design.names)
    if is_one_wave and len(design.names) > 1:
        output.method("measure", f"Each person gave one wave: {' minus '.join(design.names)}.")
    _record_measure(plan, response, what.replace(" is ", " was ").replace("halves", "halved"))
    everywhere, scalp = response.others[EVERYWHERE].during(*window), None
    if head := design.head(everywhere.channels, is_signed=True):
        # One channel's latency is too noisy to map.
        amplitude = _outcome(design, parameters.model_copy(update={"measure": "amplitude"}), response.unit)
        scalp = Scalp(head, [amplitude], np.vstack(list(per_person(everywhere).mean(axis=-1)))[:, None])
    summary = f"{what} {_in_words(window)} at {listed(response.channels)}."
    panel = partial(figures.plot_window, sample=shown, names=names, window=window, quantity=quantity)
    return measures.hand_on(design, response, Variants(plan.choices, vary), parameters, summary, panel, scalp)


def _cluster_test(plan: _Plan, responses: list["Sample"], parameters: Parameters) -> Statement:
    from nissl.eeg.evoked import checking, clusters, figures, measures, report
    from nissl.eeg.variants import Treatment

    design, window, first = plan.design, plan.window, responses[0]
    names, verdict, scope = design.names, _verdict(design.names), ""
    if parameters.between:
        measures.require_two_groups(design, responses[0].people, parameters)
        between, groups = measures.between_groups(design, responses[0], parameters)
        measures.screen_groups(design, between, groups)
        responses, names, verdict = [between], groups.names, "The groups differ."
        scope = f" Each person gave one wave: {' minus '.join(design.names)}."
    tested = [each.during(*window) for each in responses]
    found = clusters.search_each(tested, design.modality == "eeg", parameters.permutations)
    outcomes = [report.cluster_outcome(*each, names) for each in zip(tested, found, strict=True)]
    nissl.note(f"Clusters were sought {_in_words(window)}.")
    nissl.save_table(report.cluster_table(tested, found), "clusters")
    if parameters.component:
        sites = listed(COMPONENTS[parameters.component][1], "or")
        nissl.caveat(
            f"The recordings have no {sites}, so all channels were searched in the {parameters.component}'s "
            "window. Away from its usual sites, or with another reference, a component can change sign."
        )
    head = design.head(tested[0].channels, is_signed=True)
    nissl.save_figure(figures.erp_figure(responses, found, names, window, head), "erp")
    statement = report.report_outcomes(tested, outcomes, names, verdict)

    def tested_under(options: Mapping[str, str]) -> list["Sample"]:
        if plan.holds_variants:
            again = [first.under(Treatment.of(options))]
        else:
            again = _responses(plan._replace(design=design.under(options)))
        if parameters.between:
            again = [measures.between_groups(design, again[0], parameters)[0]]
        return [each.during(*window) for each in again]

    if len(tested) == 1:
        checking.check_cluster(
            design,
            tested[0],
            found[0][0],
            plan.choices,
            tested_under,
            parameters.permutations,
            parameters.robustness,
        )
    return statement.model_copy(update={"text": statement.text + scope})


def _plan(data: "nissl.Dataset", parameters: Parameters) -> _Plan:
    from nissl.eeg.evoked import measures, samples
    from nissl.eeg.evoked.design import select_events

    design = select_events(data, parameters, fewest=1 if _is_one_wave(parameters) else 2, takes_averages=True)
    usual, sites = COMPONENTS.get(parameters.component, (None, ()))
    present = [name for name in sites if name in design.channels and design.modality == "eeg"]
    if present and not parameters.channels:
        design = replace(design, picks=present)
    window = parameters.window or usual
    if window:
        design.require(*window)
    if window and design.is_averaged:
        # As the programs that make averages do, take the nearest samples for the window's edges.
        window = (round(window[0] * design.rate) / design.rate, round(window[1] * design.rate) / design.rate)
    if design.span and not design.is_averaged and design.span[0] > min((window or (0,))[0], 0) - 0.04:
        raise InputError("The epochs begin too late to have a baseline before the window. Give longer ones.")
    is_fixed = bool(window and (parameters.channels or present))
    fewest = samples.PEOPLE_FOR_MEANS if is_fixed else samples.PEOPLE_FOR_CLUSTERS
    if design.is_averaged and is_fixed:
        fewest = _FEWEST_AVERAGED
    if parameters.measure == "latency" and not is_fixed:
        raise InputError("A latency needs a component such as the P300, or a window and channels.")
    # A mean of zero is what the tests of one person's trials have as their null too.
    asked = parameters.model_copy(update={"against": parameters.against or None})
    if asked.needs_people or parameters.measure == "latency":
        fewest = 1
        if not is_fixed:
            measures.require_two_groups(design, list(design.people), parameters)
    return _Plan(design, window or design.clipped(*WHOLE_RESPONSE), is_fixed, fewest)


def _with_baseline(parameters: Parameters) -> Parameters:
    """Return the parameters with zero to test against, if they name one event and nothing to compare it with."""
    is_alone = (
        len(parameters.events) == 1 and not _is_one_wave(parameters) and parameters.analysis == "compare"
    )
    has_zero = parameters.measure == "amplitude" and parameters.component not in DIFFERENCES
    return parameters.model_copy(update={"against": 0.0}) if is_alone and has_zero else parameters


def _is_against_baseline(design: "EventDesign", parameters: Parameters) -> bool:
    return len(design.names) == 1 and parameters.against == 0 and not parameters.between


def _verdict(names: list[str]) -> str:
    return "The responses differ." if len(names) > 1 else "The response differs from its baseline."


def _is_one_wave(parameters: Parameters) -> bool:
    """Return whether each person gives one wave: the difference of two events, or the response to one."""
    return bool(parameters.between) or parameters.against is not None


def _outcome(design: "EventDesign", parameters: Parameters, unit: str) -> Variable:
    label = f"{parameters.component} {parameters.measure}".strip()
    if _is_one_wave(parameters):
        label += f" ({' minus '.join(design.names)})"
    is_latency = parameters.measure == "latency"
    return Variable(name=parameters.measure, kind="amount", label=label, unit="ms" if is_latency else unit)


def _in_words(window: tuple[float, float]) -> str:
    from nissl.eeg.methods import milliseconds

    return f"from {milliseconds(*window)}"
