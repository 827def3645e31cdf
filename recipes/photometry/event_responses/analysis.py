"""Responses of fibres or cells around events."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

import nissl
from nissl import output
from nissl.errors import InputError
from nissl.findings import ALPHA, Bound, Preview, Statement
from nissl.photometry.parameters import ResponseParameters
from nissl.phrases import counted, evidence, listed, number, which_ones

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from nissl.designs.result import Result
    from nissl.photometry.trials import Cut, Trials

_TITLE, _FEWEST_POOLED = "Responses around events", 3


class Parameters(ResponseParameters):
    pass


def _asked(trials: "Trials") -> ResponseParameters | None:
    """Return what the statistics are asked, or None if each recording is tested by itself against its baseline."""
    from nissl.photometry.trials import EXTREMES

    chosen, asked = trials.recordings.chosen, trials.parameters
    asked = chosen.asked(asked).model_copy(update={"measures": []})
    if (
        trials.is_stored
        and asked.design_columns
        and asked.pairing == "found"
        and trials.doubts_pairing(asked)
    ):
        asked = asked.model_copy(update={"pairing": "paired"})
    is_few = len(chosen.acquisitions) < _FEWEST_POOLED
    if asked.over_trials and not trials.is_stored:
        if is_few and asked.design_columns:
            raise InputError(
                "To compare changes over trials I need three recordings. Ask about one kind of event."
            )
        if not asked.design_columns:
            return None if is_few else asked.model_copy(update={"analysis": "compare", "against": 0})
    if asked.design_columns or asked.analysis not in ("compare", "describe") or asked.against:
        return asked
    if not trials.is_stored and is_few:
        trials.parameters = trials.parameters.model_copy(update={"measures": []})
        return None
    if {*EXTREMES, "responsive"} & set(trials.parameters.measures):
        # The highest of noisy samples is above zero with no response too.
        return asked.model_copy(update={"analysis": "describe", "against": None})
    return asked.model_copy(update={"analysis": "compare", "against": 0})


def preview(data: "nissl.Dataset", parameters: Parameters) -> Preview:
    from nissl.designs import analysing
    from nissl.photometry.slopes import as_slopes
    from nissl.photometry.trials import Trials, sizes

    trials = Trials.of(data, parameters)
    chosen = trials.recordings.chosen
    if not chosen.is_downloaded:
        return chosen.card(_TITLE, ["The mean response after each event, less its baseline"])
    with output.muted():
        _ = trials.kinds, trials.window
        rows = chosen.each(trials.rows)
        asked = _asked(trials)
        measured = trials.measured()[0]
        if asked and asked.over_trials:
            measured = as_slopes(measured, asked.design_columns)
    window = trials.window
    details = ["The trials are used as stored" if trials.is_stored else trials.recordings.how()]
    details.append(f"{sizes(rows, trials.kinds)}; {trials.definition}")
    if window.unit != "s":
        details.append(
            "The trials have no clock, so no baseline is subtracted. "
            "Name other samples, or the rate and the event's sample"
        )
    if asked and asked.pairing != parameters.pairing:
        details.append(
            "An id that occurs in several conditions is taken as one animal. If not, say “unpaired”"
        )
    settled = (
        {"start": window.start, "stop": window.stop} if window.unit == "s" and not parameters.start else {}
    )
    if asked:
        card = chosen.card(_TITLE, details, analysing.preview(measured, asked))
    else:
        shifts = f"Each trace is tested against {parameters.permutations:,} shifts of the events"
        details.append("A line is fitted over each trace's trials" if parameters.over_trials else shifts)
        card = chosen.card(_TITLE, details).model_copy(update={"unit": "events, within one recording"})
    files = [
        one for each in trials.recordings.sources.values() for one in each.files if (data.root / one).exists()
    ]
    return card.model_copy(update={"settled": settled, "files": list(dict.fromkeys([*card.files, *files]))})


def run(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    import pandas as pd

    from nissl.designs.analysing import analyse
    from nissl.designs.files import warn_if_no_animals
    from nissl.photometry.figures import design_figure
    from nissl.photometry.slopes import as_slopes
    from nissl.photometry.trials import Trials, sizes, stacked

    trials = Trials.of(data, parameters)
    chosen, window, kinds = trials.recordings.chosen, trials.window, trials.kinds
    cuts = trials.cuts()
    asked = _asked(trials)
    chosen.report(with_exclusions=not asked)
    counts = sizes({name: each.rows for name, each in cuts.items()}, kinds)
    pooled = (
        " Cells were averaged in each trial." if asked and next(iter(cuts.values())).cells is not None else ""
    )
    nissl.method("measure", f"In each of {counts}, {trials.definition.replace(' is ', ' was ')}.{pooled}")
    tests = pd.concat([each.tests.assign(recording=name) for name, each in cuts.items()], ignore_index=True)
    if len(tests):
        nissl.save_table(
            tests[["recording", "trace", "of", "trials", "response", "t", "p", "corrected p"]], "responses"
        )
    measured, traces = trials.measured(cuts)
    nissl.save_table(measured.table.frame, "trials")
    if parameters.over_trials:
        nissl.caveat("Bleaching of the sensor can also shrink responses over a session.")
        if not asked:
            return _change_within(trials, cuts)
        measured = as_slopes(measured, asked.design_columns)
    if not asked:
        return _within(trials, cuts, tests, parameters.measures)
    more: list[str] = []
    if parameters.z_scored and set(asked.design_columns) & set(chosen.about.frame):
        nissl.caveat(
            "Each recording is scaled by its own standard deviation, which any large response raises. "
            "So z-scores can differ where ΔF/F does not."
        )

    def present(results: "Sequence[Result]") -> "Figure | None":
        if not trials.is_stored:
            warn_if_no_animals(results)
        is_of_trials = "responsive" not in parameters.measures and not parameters.over_trials
        if not is_of_trials or asked.analysis not in ("compare", "describe"):
            return None
        best, unit = results[0], next(iter(cuts.values())).unit
        lags, curves = stacked(
            cuts, traces[[each.name for each in measured.outcomes].index(best.outcome.name)]
        )
        more.extend(_course(trials, best, lags, curves))
        return design_figure(best, lags, curves, window, unit)

    statement = analyse(measured, asked, present)
    if trials.recordings.sources and len(tests) and not parameters.over_trials:
        more.append(_count_cells(tests)[0])
    return statement.model_copy(
        update={"text": " ".join([statement.text, f"T{trials.definition[1:]}.", *more])}
    )


def _course(trials: "Trials", result: "Result", lags: np.ndarray, curves: np.ndarray) -> list[str]:
    """Return a sentence on when the mean curve, or the difference of two, is largest."""
    import pandas as pd

    design = result.design
    factors = [design.frame[each.name] for each in design.factors]
    if len(factors) > 1 or (factors and factors[0].nunique() != 2):
        return []
    means = (
        pd.DataFrame(curves[design.frame.index], design.frame.index).groupby([*factors, design.units]).mean()
    )
    curve = means.groupby(level=0).mean().diff().iloc[1] if factors else means.mean()
    at = lags[int(np.nanargmax(curve.abs()))]
    when = f"{at:.2f} s".replace("-", "−") if trials.window.unit == "s" else f"sample {at:g}"
    width = trials.window.stop - trials.window.start
    is_plain = not (factors or trials.parameters.measures) and result.estimates[0].test
    mean = design.frame[result.outcome.name].groupby(design.units).mean().mean()
    area = [f"Its area in the window is {number(mean * width)}."] if is_plain else []
    size = number(curve.abs().max() if factors else curve.iloc[int(np.nanargmax(curve.abs()))])
    return [
        f"The {'difference' if factors else 'mean signal'} is largest at {when}, where it is {size}.",
        *area,
    ]


def _change_within(trials: "Trials", cuts: "dict[str, Cut]") -> Statement:
    """Report each trace's slope over its trials, which holds for these recordings only."""
    from nissl.designs.verdicts import write_up
    from nissl.photometry.figures import change_figure
    from nissl.photometry.slopes import slope_test
    from nissl.stats.correction import adjusted

    series = {
        f"{measure} of {trace}" + (f" in {name}" if len(cuts) > 1 else ""): (cut, measure, at)
        for name, cut in cuts.items()
        for at, trace in enumerate(cut.names)
        for measure in trials.parameters.measures or ["response"]
    }
    fits = {
        name: slope_test(cut.rows["trial"].to_numpy(float), cut.values[measure][:, at])
        for name, (cut, measure, at) in series.items()
    }
    held = dict(zip(fits, adjusted([p for _, _, p in fits.values()]), strict=True))
    order, sentences, correction = sorted(held, key=held.__getitem__), [], "Holm" if len(fits) > 1 else ""
    for name in order:
        (cut, measure, _), (slope, interval, _) = series[name], fits[name]
        unit = f"{cut.unit}{' × s' if measure == 'area' else ''} a trial"
        own = f"slope of the {name}" if correction else "slope"
        found = nissl.record(own, slope, interval=interval, p=held[name], n=len(cut.rows), unit=unit)
        tabled = write_up.tabled(name, found, "t test of the slope", correction=correction)
        write_up.results(f"The slope of the {name} was {tabled}.")
        sentences.append(
            f"In {unit}, the slope of the {name} is {evidence(found, more=[counted(len(cut.rows), 'trial')])}."
        )
    cut, measure, at = series[order[0]]
    nissl.save_figure(change_figure(cut, measure, at, trials.window), "responses")
    direction = "rises" if fits[order[0]][0] > 0 else "falls"
    return Statement(
        verdict=f"The {measure} {direction} over trials."
        if held[order[0]] < ALPHA
        else "No evidence of a change over trials.",
        text=f"{' '.join(sentences[:6])}{' Each p is corrected by Holm.' if correction else ''} "
        f"For {listed(trials.kinds)}, {trials.definition}. {_scope(cuts)}",
    )


def _scope(cuts: "dict[str, Cut]") -> str:
    return f"This holds for {'this one recording' if len(cuts) == 1 else 'these recordings'}, not for other animals."


def _within(
    trials: "Trials", cuts: "dict[str, Cut]", tests: "pd.DataFrame", measures: list[str]
) -> Statement:
    """Report the tests against shifted events, which hold for these recordings only."""
    from nissl.designs.verdicts import write_up
    from nissl.photometry.figures import session_figure
    from nissl.photometry.trials import EXTREMES, stacked
    from nissl.stats.correction import adjusted

    if tests.empty:
        raise InputError("No recording has three such events, which the test needs.")
    window, first, events = trials.window, next(iter(cuts.values())), listed(trials.kinds)
    scope = _scope(cuts)
    if first.cells is not None:
        text, count = _count_cells(tests)
        write_up.results(text)
        lags, curves = stacked({name: each for name, each in cuts.items() if len(each.tests)}, "", cells=True)
        order = np.argsort(-tests["response"].to_numpy(), kind="stable")
        signs = (np.sign(tests["response"]) * (tests["corrected p"] < ALPHA)).to_numpy()[order]
        groups = {"Excited": signs > 0, "Suppressed": signs < 0, "Others": signs == 0}
        subject = f"Each cell's mean around {events}. Cells are sorted and grouped by these same trials."
        nissl.save_figure(
            session_figure(lags, curves[order], groups, "cell", window, first.unit, subject), "responses"
        )
        verdict = "Some cells respond." if count else "No evidence that any cell responds."
        return Statement(verdict=verdict, text=f"{text} The response is the mean of {window}. {scope}")
    family = adjusted(
        [Bound(p) if is_bound else p for p, is_bound in zip(tests["p"], tests["is_bound"], strict=True)]
    )
    tests = tests.assign(held=family, strength=-tests["t"].abs()).sort_values(["held", "strength"])
    sentences, correction = [], "Holm" if len(tests) > 1 else ""
    for at, row in tests.iterrows():
        name = row["trace"] if len(cuts) == 1 else f"{row['trace']} in {row['recording']}"
        own = f" {name}" if len(tests) > 1 else ""
        found = nissl.record(
            f"response{own}",
            row["response"],
            interval=(row["low"], row["high"]),
            p=family[int(str(at))],
            n=row["trials"],
            unit=cuts[row["recording"]].unit,
        )
        nissl.record(f"t{own}", row["t"], n=row["trials"])
        write_up.results(
            f"The response of {name} was {write_up.tabled(name, found, 'shift test', correction=correction)}."
        )
        sentences.append(
            f"{name}, {evidence(found, more=[f't = {number(row.t)}', counted(row['trials'], 'event')])}"
        )
    best = tests.iloc[0]
    lags, curves = stacked({"": cuts[best["recording"]]}, best["trace"])
    mean = np.nanmean(curves, axis=0)
    is_asked = bool(set(EXTREMES) & set(measures))
    side = -1 if "trough" in measures else 1 if "maximum" in measures else np.sign(best["response"])
    is_inside = (lags >= window.start) & (lags < window.stop)
    is_searched = is_inside if is_asked and trials.parameters.stop else lags >= min(window.start, 0)
    at = int(np.argmax(np.where(is_searched, mean * side, -np.inf)))
    holds = best["held"] < ALPHA
    peak = ""
    if holds or is_asked:
        height, latency = nissl.record("peak", mean[at]).value, nissl.record("peak_latency", lags[at]).value
        area = nissl.record("area", best["response"] * (window.stop - window.start)).value
        peak = (
            f" The mean of {best['trace']} {'peaks at' if side > 0 else 'dips to'} {number(height)} "
            f"after {latency:.2f} s, and its area in the window is {number(area)}."
        )
    subject = f"{best['trace']} around {events}, in one recording."
    every = {f"{best['trace']}: {events}": np.ones(len(curves), bool)}
    nissl.save_figure(session_figure(lags, curves, every, "trial", window, first.unit, subject), "responses")
    direction = "rises" if best["response"] > 0 else "falls"
    corrected = ", corrected by Holm" if correction else ""
    tested = (
        f" The response to {events} is the mean of {window}, tested against shifted events{corrected}. "
        f"In {first.unit}: {'; '.join(sentences[:6])}."
    )
    return Statement(
        verdict=f"The signal {direction}." if holds else "No evidence of a response.",
        text=f"{peak + tested if is_asked or 'area' in measures else tested + peak} {scope}".strip(),
    )


def _count_cells(tests: "pd.DataFrame") -> tuple[str, int]:
    """Record how many cells pass each test, and return that in words, with the count of the last."""
    from nissl.photometry.trials import ALL_TRIALS

    parts, count = [], 0
    for name, own in tests.groupby("of", sort=False):
        passed = own[own["corrected p"] < ALPHA].sort_values("t", key=abs, ascending=False)
        count, up, of = (
            len(passed),
            int((passed["response"] > 0).sum()),
            "" if name == ALL_TRIALS else f" {name}",
        )
        nissl.record(f"responsive_cells{of}", count, n=len(own))
        nissl.record(f"share_responsive{of}", count / len(own), n=len(own))
        does = f"differ in{of}" if " minus " in of else f"respond to{of}" if of else "respond"
        signs = f" ({up or 'none'} up, {count - up or 'none'} down)" if count else ""
        parts.append(f"{count or 'none'} {does}{signs}")
    named = (
        which_ones(passed["trace"], "", "t", "responses")
        if count and tests["recording"].nunique() == 1
        else ""
    )
    return (
        f"Of {counted(len(own), 'cell')}, {listed(parts)}, at a false discovery rate of 5%.{named}",
        count,
    )
