"""From regional series and a question to its card and its answer."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from nissl import output
from nissl.data.acquired.acquisition import Acquisition
from nissl.data.acquired.describe import RECORDING
from nissl.data.acquired.readers.fmri.bold import stated_tr
from nissl.data.acquired.readers.regional.names import bare
from nissl.data.acquired.readers.regional.series import LENGTH, MOTION, Series
from nissl.designs import analysing
from nissl.designs.acquired import Chosen
from nissl.errors import Ambiguous, InputError
from nissl.findings import Preview, Statement
from nissl.mri.rest import reporting
from nissl.mri.rest.cleaning import Cleaning
from nissl.mri.rest.network import Network, edges_named, edges_of_networks, name_of, network_of, regions_of
from nissl.mri.rest.parameters import CleaningParameters, NetworkParameters
from nissl.mri.rest.reporting import Question
from nissl.parameters import Condition
from nissl.phrases import counted, listed, number
from nissl.profile.acquired import NOUNS
from nissl.study import facts
from nissl.study.measured import Choice, Measured

_MEAN_FD = re.compile(r"(func)?(mean|avg|average)?(fd|framewisedisplacement)(mean|avg|power)?(mm)?")
_USUAL_BAND, _USUAL_TRS = (0.01, 0.1), ("0.72", "0.8", "1", "1.5", "2", "2.5", "3")


@dataclass(frozen=True)
class Plan:
    chosen: Chosen[Any]
    series_of: Callable[[Any], Series]
    regions: list[str]
    cleaning: Cleaning

    @property
    def first(self) -> Series:
        return self.series_of(next(iter(self.chosen.acquisitions.values())))

    def network(self, cleaning: Cleaning) -> Network:
        return network_of(self.chosen, self.series_of, self.regions, cleaning)


def plan_of(chosen: Chosen[Series], parameters: NetworkParameters, tr: float = 0) -> Plan:
    """Return how the runs are to be measured. Those that moved too much are left out of `chosen`."""
    rate, tr = chosen.data.rate, tr or stated_tr(chosen.data)

    def series_of(run: Acquisition[Series]) -> Series:
        return replace(run.content, tr=tr or run.content.tr or (1 / rate if rate else 0))

    def layout(run: Acquisition[Series]) -> tuple[str, ...]:
        require_still(chosen, float(moved.get(run.name, 0)), parameters)
        return tuple(run.content.regions)

    column, about = _displacement(chosen), chosen.about.frame.set_index(RECORDING)
    is_cut = column and not _is_filtered(chosen, column)
    moved = {run.name: about[column][name] for name, run in chosen.acquisitions.items() if is_cut}
    layouts = Counter(chosen.each(layout).values())
    lengths = {name: len(run.content.confounds) for name, run in chosen.acquisitions.items()}
    if len(set(lengths.values())) > 1 and LENGTH not in (frame := chosen.about.frame):
        chosen.about = replace(chosen.about, frame=frame.assign(**{LENGTH: frame[RECORDING].map(lengths)}))
    has_tr = all(series_of(run).tr for run in chosen.acquisitions.values())
    return Plan(chosen, series_of, list(layouts.most_common(1)[0][0]), cleaning_of(parameters, has_tr))


def _displacement(chosen: Chosen[Any]) -> str:
    """Return the column of each run's mean displacement, from its confounds or from a table of people, or ""."""
    numbers = chosen.about.frame.select_dtypes("number")
    if any(MOTION in run.columns for run in chosen.acquisitions.values()):
        return MOTION
    return next((name for name in numbers if _MEAN_FD.fullmatch(bare(name))), "")


def _is_filtered(chosen: Chosen[Any], column: str) -> bool:
    return any(Condition.parse(each).column.casefold() == column.casefold() for each in chosen.where)


def _of_motion(chosen: Chosen[Any]) -> list[str]:
    """Return why the limit on motion leaves out no run, if it cannot."""
    if len(chosen.about.frame) < 2:
        return []
    if not (column := _displacement(chosen)):
        return ["No mean displacement is known, so no run is left out for motion"]
    return (
        [f"The filter on {column} replaces the usual limit on motion"] if _is_filtered(chosen, column) else []
    )


def require_still(chosen: Chosen[Any], motion: float, parameters: CleaningParameters) -> None:
    if motion > parameters.max_motion and len(chosen.about.frame) > 1:
        raise InputError(f"Its mean displacement is above {parameters.max_motion:g} mm.")


def cleaning_of(parameters: CleaningParameters, has_tr: bool = True) -> Cleaning:
    is_asked = parameters.band_pass or parameters.band_from or parameters.band_to
    if is_asked and not has_tr:
        question = "A filter needs the repetition time. What was it, in seconds? For another, add such as “TR 1.9 s”."
        raise Ambiguous(question, facts.ASKED, [f"scan.TR={each}" for each in _USUAL_TRS])
    band = parameters.band_from or _USUAL_BAND[0], parameters.band_to or _USUAL_BAND[1]
    if band[0] >= band[1]:
        raise InputError(
            f"The filter's lower edge, {band[0]:g} Hz, must be below its upper one, {band[1]:g} Hz."
        )
    is_filtered = is_asked or (has_tr and parameters.confounds and parameters.band_pass is None)
    return Cleaning(band if is_filtered else None, parameters.confounds, parameters.global_signal)


def _question(plan: Plan, parameters: NetworkParameters) -> Question:
    named = [*filter(None, [parameters.seed]), *parameters.regions]
    asked = plan.chosen.asked(parameters).with_own_outcomes()
    if parameters.networks:
        if parameters.summary == "homotopic":
            raise InputError("Ask for homotopic connectivity of regions, not of a network.")
        edges = edges_of_networks(plan.regions, parameters.networks, named)
        return Question(plan.chosen, edges, "mean" if edges[1:] else "", asked)
    edges = edges_named(plan.regions, named, parameters.summary)
    if parameters.seed and parameters.regions[1:]:
        seeds = {edge[0] for edge in edges_named(plan.regions, [parameters.seed], "")}
        edges = [edge for edge in edges if edge[0] in seeds]
    return Question(plan.chosen, edges, parameters.summary, asked)


def _cleanings(plan: Plan) -> list[str]:
    runs = plan.chosen.acquisitions.values()
    return list(dict.fromkeys(plan.cleaning.in_words(plan.series_of(run)) for run in runs))


def _doubts(plan: Plan, parameters: NetworkParameters) -> list[str]:
    doubts = [
        f"The {each} network is taken as the {counted(len(regions_of(each, plan.regions)), 'region')} named after it"
        for each in parameters.networks
    ]
    if parameters.confounds and plan.cleaning.confounds_of(plan.first).empty:
        doubts.append("No confounds came with the series, so they are taken as denoised")
    if plan.chosen.noun == NOUNS["regional_series"]:
        doubts += _of_motion(plan.chosen)
    if _cleanings(plan)[1:]:
        doubts.append("The runs come with different confounds, so they are not cleaned alike")
    if parameters.confounds and parameters.band_pass is None and not plan.cleaning.band:
        doubts.append(
            "Nothing states the repetition time, so there is no filter. For one, add such as “TR 2 s”"
        )
    return doubts


def measure(plan: Plan, parameters: NetworkParameters) -> Measured:
    network, question = plan.network(plan.cleaning), _question(plan, parameters)
    z = network.of(question.edges)
    return question.measured(z, question.strongest(z))


def card(plan: Plan, parameters: NetworkParameters) -> Preview:
    chosen = plan.chosen
    question = _question(plan, parameters)
    design = analysing.preview(question.measured(None), question.asked) if question.is_designed else None
    edges = (
        listed(map(name_of, question.edges[:4]))
        if len(question.edges) < 5
        else counted(len(question.edges), "edge")
    )
    what = "The mean correlation over" if question.summary else "Correlation of"
    details = [
        f"{what} {edges}, among {counted(len(plan.regions), 'region')}",
        f"Series are {listed(_cleanings(plan), 'or', 2)}",
        *_doubts(plan, parameters),
    ]
    if design and len(question.edges) > 3 and not question.summary:
        design = design.model_copy(
            update={"title": f"Connectivity of {edges} by {listed(question.asked.design_columns[:1])}"}
        )
    return chosen.card("Resting connectivity", details, design)


def answer(plan: Plan, parameters: NetworkParameters) -> Statement:
    network, question, first = plan.network(plan.cleaning), _question(plan, parameters), plan.first
    plan.chosen.report(with_exclusions=not question.is_designed)
    output.method("preprocessing", f"Series were {listed(_cleanings(plan), 'or')}.", software=["scipy"])
    output.method("measure", "Connectivity was Pearson's correlation between regions, as Fisher's z.")
    for doubt in _doubts(plan, parameters):
        output.note(f"{doubt}.")
    if question.is_designed:
        has_global = plan.cleaning.has_global(first)
        options = ["the global signal kept", "the global signal removed"][:: -1 if has_global else 1]
        other = replace(plan.cleaning, global_signal=not has_global)
        choices = {Choice("global signal", options[0], (options[1],)): lambda: plan.network(other)}
        return reporting.compare(question, network, choices if len(plan.regions) >= 10 else {})
    pair, before = None, ""
    if len(question.edges) == len(network.runs) == 1:
        stored = first.load().reindex(columns=plan.regions)
        pair = pd.DataFrame(plan.cleaning.apply(stored.to_numpy(float), first)[0], columns=plan.regions)
        pair = pair[list(question.edges[0])]
    statement = reporting.describe(question, network, pair, first.tr)
    if len(question.edges) == 1 and plan.cleaning != (untouched := Cleaning(None, False)):
        r = output.record(
            "r as stored", np.tanh(np.nanmean(plan.network(untouched).of(question.edges)))
        ).value
        before = f" As stored, r is {number(r)}."
    return Statement(
        verdict=statement.verdict, text=f"{statement.text} Series were {_cleanings(plan)[0]}.{before}"
    )
