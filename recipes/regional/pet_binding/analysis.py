"""SUVR, binding potential or distribution volume from PET's regional curves, under any design."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field

import nissl
from nissl.designs.measuring import MeasureParameters
from nissl.errors import Ambiguous, InputError
from nissl.findings import Preview, Statement
from nissl.phrases import counted, listed, number, p_if_tested
from nissl.roles import Amount, Names, Options

if TYPE_CHECKING:
    import pandas as pd

    from nissl.designs.acquired import Chosen
    from nissl.designs.result import Result
    from nissl.study.measured import Measured

_MODEL = Options(
    {
        "suvr": ("suvr", "uptake ratio", "suv ratio"),
        "logan": ("logan", "logan plot"),
        "srtm": ("srtm", "simplified reference tissue model"),
        **{
            f"{count}tcm": tuple(
                f"{lead} {rest}"
                for lead in (count, word)
                for rest in (
                    "tcm",
                    "tc",
                    "tissue",
                    "tissue model",
                    "tissue compartment",
                    "tissue compartment model",
                    "tissue compartmental model",
                )
            )
            for count, word in ((1, "one"), (2, "two"))
        },
    }
)
_ARTERIAL = Options(
    {
        True: (
            "vt",
            "distribution volume",
            "total distribution volume",
            "volume of distribution",
            "plasma",
            "plasma input",
            "metabolite corrected",
            "metabolite corrected plasma",
            "arterial",
            "arterial input",
            "input function",
            "arterial input function",
            "aif",
        ),
        False: ("bpnd", "binding potential"),
    }
)
_REFERENCE = (
    "reference",
    "reference region",
    "ref",
    "ref region",
    "relative to",
    "against",
    "normalised to",
    "referenced to",
    "using",
)
_DISPLACEMENT = Options(
    {True: ("displacement", "percent displacement", "occupancy", "percent change", "percent reduction")}
)
_LATE_MINUTES, _MOST_SAID = 30, 6


class Parameters(MeasureParameters):
    reference_region: Annotated[str, Names("trace", cues=_REFERENCE, cued_only=True)] = Field(
        "", description="The region with no specific binding"
    )
    regions: Annotated[list[str], Names("trace")] = Field([], description="The regions (all if empty)")
    kinetics: Annotated[Literal["found", "srtm", "logan", "suvr", "1tcm", "2tcm"], _MODEL] = Field(
        "found", description="The model. Usually SRTM, and for VT two tissues"
    )
    arterial: Annotated[bool | None, _ARTERIAL] = Field(None, description="VT from arterial plasma")
    window_from: Annotated[float, Amount(("from", "after", "t star"), "min")] = Field(
        0, ge=0, allow_inf_nan=False, description="Start of the SUVR window or of Logan's line, in minutes"
    )
    window_to: Annotated[float, Amount(("until",), "min")] = Field(
        0, ge=0, allow_inf_nan=False, description="End of the SUVR window, in minutes"
    )
    displacement: Annotated[bool, _DISPLACEMENT] = Field(
        False, description="Give each person's fall from baseline, in percent"
    )
    baseline: str = Field("", description="The condition that displacement is measured from")


def _settled(data: "nissl.Dataset", parameters: Parameters) -> "tuple[Chosen[Any], Parameters]":
    """Return the scans, and the parameters with their regions and window filled in."""
    from nissl.designs.acquired import choose

    chosen = choose(data, "regional_curves", parameters.where)
    scans = list(chosen.acquisitions.values())
    names = {name.casefold(): name for each in scans for name in each.names}
    parameters = _with_model(parameters)
    reference, regions = parameters.reference_region, parameters.regions
    if not (reference or parameters.arterial):
        raise Ambiguous("Which is the reference region?", "reference_region", list(names.values()))
    if unknown := [each for each in (reference, *regions) if each and each.casefold() not in names]:
        raise InputError(f"No region is called {unknown[0]}. Name one of {listed(names.values(), 'or', 20)}.")
    targets = [names[each.casefold()] for each in regions if each.casefold() != reference.casefold()]
    end = min(round(each.content.middles[-1] + each.content.lengths[-1] / 2) for each in scans)
    stop = parameters.window_to or end
    start = parameters.window_from or (
        max(stop - _LATE_MINUTES, 0) if parameters.kinetics == "suvr" else end / 2
    )
    if start >= stop:
        raise InputError(f"The window starts at {start:g} min, but ends at {stop:g} min.")
    pairs = {name: own for each in scans for name, own in each.content.pairs.items()}
    reference = names.get(reference.casefold(), "")
    skipped = {reference, *pairs, *pairs.get(reference, ())}
    update = {
        "reference_region": reference,
        "regions": targets or [name for name in names.values() if name not in skipped],
        "window_from": start,
        "window_to": stop,
    }
    return chosen, parameters.model_copy(update=update)


def _with_model(parameters: Parameters) -> Parameters:
    """Return the parameters with their model. What a model does not give is refused, never replaced."""
    model, is_arterial = parameters.kinetics, parameters.arterial
    if model == "found":
        model = "2tcm" if is_arterial else "srtm"
    if is_arterial and model in ("srtm", "suvr"):
        raise InputError(
            f"{model.upper()} gives no VT. Ask for VT by the two-tissue model or by Logan's plot."
        )
    if is_arterial is False and model.endswith("tcm"):
        raise InputError("From a compartment model I give only VT. For BPnd, ask for SRTM or Logan's plot.")
    is_arterial = bool(is_arterial) or model.endswith("tcm")
    reference = "" if is_arterial else parameters.reference_region
    return parameters.model_copy(
        update={"kinetics": model, "arterial": is_arterial, "reference_region": reference}
    )


def _label(parameters: Parameters) -> str:
    if parameters.arterial:
        return "VT"
    return "SUVR" if parameters.kinetics == "suvr" else "BPnd"


def _how(parameters: Parameters) -> str:
    if parameters.arterial:
        model = {
            "logan": f"Logan's plot from {parameters.window_from:g} min on",
            "1tcm": "the one-tissue compartment model",
            "2tcm": "the two-tissue compartment model",
        }
        return f"VT by {model[parameters.kinetics]}, with arterial plasma and no reference region"
    how = {
        "suvr": f"SUVR from {parameters.window_from:g} to {parameters.window_to:g} min",
        "logan": f"BPnd by Logan's reference plot from {parameters.window_from:g} min on",
        "srtm": "BPnd by the simplified reference tissue model",
    }
    return f"{how[parameters.kinetics]}, with {parameters.reference_region} as the reference"


def _values(chosen: "Chosen[Any]", parameters: Parameters) -> "pd.DataFrame":
    """Return a row for each scan, and a column for each region."""
    import pandas as pd

    from nissl.mri.regional import arterial, kinetics

    def measure(scan: Any) -> "pd.Series":
        curves = scan.content
        held = curves.with_pairs().dropna(axis=1)
        regions = [each for each in parameters.regions if each in held and held[each].sum() > 0]
        activity = held[regions].to_numpy()
        if curves.middles[0] > 5 and parameters.kinetics != "suvr":
            raise InputError("Its frames do not begin at the injection, so only SUVR can be had.")
        if parameters.arterial and parameters.kinetics == "logan":
            return pd.Series(arterial.logan(curves, activity, parameters.window_from), regions)
        if parameters.arterial:
            return pd.Series(arterial.compartments(curves, activity, int(parameters.kinetics[0])), regions)
        if parameters.reference_region not in held or held[parameters.reference_region].sum() <= 0:
            raise InputError(f"Its curve of {parameters.reference_region} is not whole.")
        own = curves, activity, held[parameters.reference_region].to_numpy()
        if parameters.kinetics == "suvr":
            return pd.Series(kinetics.suvr(*own, parameters.window_from, parameters.window_to), regions)
        if parameters.kinetics == "logan":
            return pd.Series(kinetics.logan(*own, parameters.window_from), regions)
        return pd.Series(kinetics.srtm(*own), regions)

    return pd.DataFrame(chosen.each(measure)).T.dropna(axis=1, how="all")


def _measured(chosen: "Chosen[Any]", values: "pd.DataFrame", label: str) -> "Measured":
    from nissl.study.variables import Variable

    named = values.add_suffix(f" {label}")
    rows = {str(name): named.loc[[name]] for name in named.index}
    outcomes = [Variable(name=name, kind="amount") for name in named]
    return chosen.measured(rows, outcomes, "scan", {"recording": "scan"})


def measure(data: "nissl.Dataset", parameters: Parameters) -> "Measured":
    chosen, own = _settled(data, parameters)
    return _measured(chosen, _values(chosen, own), _label(own))


def _of_pairs(chosen: "Chosen[Any]", parameters: Parameters) -> list[str]:
    pairs = {name for each in chosen.acquisitions.values() for name in each.content.pairs}
    used = [each for each in (parameters.reference_region, *parameters.regions) if each in pairs]
    return [f"For {listed(used)}, the left and right curves are averaged with equal weight"] if used else []


def _of_input(chosen: "Chosen[Any]", parameters: Parameters) -> list[str]:
    from nissl.mri.regional.arterial import input_of

    if not parameters.arterial:
        return []
    sources = dict.fromkeys(input_of(each.content).source for each in chosen.acquisitions.values())
    return [f"The input is {listed(sources, 'or')}, taken to be in the curves' unit, with no delay fitted"]


def _unsaid(results: "Sequence[Result]", text: str) -> str:
    """Return a sentence on the regions, of a few, that the answer leaves out."""
    parts = [
        f"{each.outcome.shown} {number(first.value)} ({p_if_tested(first.p)})"
        for each in results
        if (first := each.estimates[0]).levels and f"{each.outcome.shown} " not in text.replace(",", " ")
    ]
    return f" The same difference elsewhere: {listed(parts)}." if parts and len(results) <= _MOST_SAID else ""


def preview(data: "nissl.Dataset", parameters: Parameters) -> Preview:
    from nissl.designs import analysing

    chosen, own = _settled(data, parameters)
    measured, asked = (
        _measured(chosen, _values(chosen, own), _label(own)),
        chosen.asked(own).with_own_outcomes(),
    )
    design = analysing.preview(measured, asked) if asked.asks_for_design else None
    details = [_how(own), f"In {listed(own.regions)}", *_of_input(chosen, own), *_of_pairs(chosen, own)]
    if own.displacement:
        from nissl.mri.regional.displacement import conditions_of

        _, baseline, other = conditions_of(measured, own, own.baseline)
        details.append(f"Displacement is each person's fall from {baseline} to {other}, in percent")
    return chosen.card("PET binding", details, design)


def run(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    from nissl.designs.analysing import analyse
    from nissl.designs.verdicts import write_up
    from nissl.mri.regional import displacement
    from nissl.mri.regional.figures import binding_figure

    chosen, own = _settled(data, parameters)
    values, label, asked = _values(chosen, own), _label(own), chosen.asked(own).with_own_outcomes()
    if values.empty:
        raise InputError("The model fits no region's curve.")
    measured = _measured(chosen, values, label)
    chosen.report(with_exclusions=not asked.asks_for_design)
    of_reference = {"suvr": [], "logan": ["logan1996"], "srtm": ["lammertsma1996", "gunn1997"]}
    cites = ["innis2007"] if own.arterial else of_reference[own.kinetics]
    for line in _of_input(chosen, own):
        nissl.caveat(f"{line}.")
    nissl.method(
        "measure", f"The measure was {_how(own)}. Curves were taken as corrected for decay.", cites=cites
    )
    if failed := len(values) * len(own.regions) - int(values.count().sum()):
        nissl.caveat(f"{counted(failed, 'curve')} got no value: the model found no washout, or frames lack.")
    if label == "BPnd" and values.mean().median() < 0.1:
        nissl.caveat(
            f"Most regions bind hardly more than {own.reference_region}, which may be no true reference."
        )
    nissl.save_table(values.reset_index(names="scan"), "binding")
    for line in _of_pairs(chosen, own):
        nissl.note(f"{line}.")
    results: list[Result] = []
    statement = analyse(measured, asked, results.extend) if asked.asks_for_design else None
    first = next(iter(chosen.acquisitions.values())).content
    nissl.save_figure(
        binding_figure(first, first.with_pairs().get(own.reference_region), values, label), "binding"
    )
    if own.displacement:
        if own.arterial:
            nissl.caveat("A fall in VT understates the occupancy, since VT includes what is not bound.")
        if own.kinetics == "suvr":
            nissl.caveat(
                "A fall in SUVR understates the displacement, since SUVR includes what is not bound."
            )
        text = displacement.report(measured, own, own.baseline)
        if not statement:
            write_up.results(text)
            return Statement(verdict="Measured.", text=text)
        return Statement(verdict=statement.verdict, text=f"{text} {statement.text}")
    if statement:
        text = f"{statement.text}{_unsaid(results, statement.text)} The measure is {_how(own)}."
        return Statement(verdict=statement.verdict, text=text)
    frame = measured.table.frame
    people = frame.groupby(next(iter(measured.ids)))[[each.name for each in measured.outcomes]].mean()
    means = people.mean().sort_values(ascending=False)
    for name, mean in means.items():
        nissl.record(str(name), mean, n=int(people[name].count()))
    said = listed(f"{str(name).removesuffix(f' {label}')} {number(mean)}" for name, mean in means.items())
    text = f"{_how(own)}, over {counted(len(values), 'scan')}: {said}."
    if 1 < len(values) <= _MOST_SAID:
        top = str(means.index[0]).removesuffix(f" {label}")
        scans = listed(f"{name} {number(value)}" for name, value in values[top].dropna().items())
        text += f" Those are means. By scan, {top} has {scans}. The table has every scan and region."
    write_up.results(text)
    return Statement(verdict="Measured.", text=text)
