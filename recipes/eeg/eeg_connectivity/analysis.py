"""Describe or compare the coupling between sensors."""

from collections.abc import Mapping
from functools import partial
from itertools import combinations
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
from pydantic import Field

import nissl
from nissl import output
from nissl.eeg.rhythms.parameters import Comparison
from nissl.errors import InputError
from nissl.findings import ALPHA, Bound, Preview, Reported, Statement
from nissl.phrases import counted, evidence, number, p_value
from nissl.roles import Options
from nissl.study.variables import Variable

if TYPE_CHECKING:
    from nissl.eeg.per_person import MeasuredEEG
    from nissl.eeg.rhythms.study import RestingStudy
    from nissl.study.measured import Choice

_MOST_CHANNELS = 306
_METHOD = "measure of coupling"
_WORDS = {
    "wpli": "debiased squared wPLI",
    "coherence": "coherence",
    "imaginary_coherence": "imaginary coherence",
    "plv": "PLV",
    "envelope": "envelope correlation",
}
_SAID = {
    "wpli": ("wpli", "dwpli", "phase lag index"),
    "imaginary_coherence": (
        "imaginary coherence",
        "imaginary coherency",
        "imag coherence",
        "imaginary part of coherence",
        "imcoh",
        "icoh",
    ),
    "coherence": ("coherence", "coh"),
    "plv": ("plv", "phase locking value", "phase-locking value"),
    "envelope": ("envelope", "envelopes", "aec", "amplitude coupling"),
}


class Parameters(Comparison):
    method: Annotated[
        Literal["wpli", "coherence", "imaginary_coherence", "plv", "envelope"], Options({**_SAID})
    ] = Field("wpli", description="The measure; coherence and plv are inflated by volume conduction")


def preview(data: "nissl.Dataset", parameters: Parameters) -> Preview:
    study, what = _study(data, parameters), _WORDS[parameters.method]
    method = "The mean over every pair of channels in each band; then the single pairs"
    return study.preview(data, what, _outcomes(study, what), _choices(study, parameters), method)


def measure(data: "nissl.Dataset", parameters: Parameters) -> "MeasuredEEG":
    """Return each person's mean coupling over the pairs of channels, in each band and condition."""
    return _measure(data, parameters)[1]


def run(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    from nissl.eeg.rhythms.answering import answer

    study, measured, links = _measure(data, parameters)
    cohort, asked, what = study.cohort, study.asked, _WORDS[parameters.method]
    statement = answer(measured, asked, "{}_connectivity")
    names = [f"{band} {one}–{other}" for band in cohort.bands for one, other in combinations(cohort.picks, 2)]
    is_plain = asked.analysis == "compare" and not (asked.factors or asked.predictors or asked.trend)
    if is_plain and links.shape[2] > 1 and (study.grouped or (study.paired and not asked.target)):
        statement = statement.model_copy(
            update={"text": f"{statement.text} {_report_links(study, links, names)}".strip()}
        )
    if parameters.method in ("coherence", "plv"):
        nissl.caveat(
            f"One source that reaches two sensors raises {what} with no coupling at all; wPLI resists that."
        )
    nissl.note(
        "Links join sensors, not brain regions, and a stronger rhythm also makes coupling easier to see."
    )

    flat = np.ma.masked_invalid(links.reshape(len(links), -1))
    by_row = {
        name: flat[study.rows.labels == at].mean(axis=0).filled(np.nan)
        for at, name in enumerate(study.rows.names)
    }
    nissl.save_table({"link": names, **by_row}, "links")
    return statement


def _measure(
    data: "nissl.Dataset", parameters: Parameters
) -> tuple["RestingStudy", "MeasuredEEG", np.ndarray]:
    """Return the study, its measure, and its rows' links in each band."""
    from nissl.eeg.methods import averaged_over
    from nissl.eeg.per_person import Values, Variants
    from nissl.eeg.rhythms.connectivity import by_channel, measure_links
    from nissl.eeg.rhythms.figures import plot_links
    from nissl.eeg.scalp.contrasts import Scalp
    from nissl.eeg.variants import Treatment

    study, links = measure_links(_study(data, parameters), parameters.method)
    cohort, what = study.cohort, _WORDS[parameters.method]

    def vary(options: Mapping[str, str]) -> Values:
        method = _other_method(parameters) if _METHOD in options else parameters.method
        other, own = measure_links(study, method, Treatment.of(options)) if options else (study, links)
        return Values(_outcomes(study, _WORDS[method]), study.aligned(other, np.nanmean(own, axis=2)))

    output.method(
        "measure",
        f"Coupling was {averaged_over(cohort.picks, cohort.channels).replace('over', 'over the pairs of', 1)}.",
    )
    scalp = None
    if head := study.head(cohort.picks):
        scalp = Scalp(
            head, _outcomes(study, f"{what} to the other channels"), by_channel(links, len(cohort.picks))
        )
    summary = f"Values are means over the pairs of {cohort.sites}"
    panel = partial(plot_links, study=study, links=links, what=what)
    return study, study.hand_on(Variants(_choices(study, parameters), vary), summary, [panel], scalp), links


def _choices(study: "RestingStudy", parameters: Parameters) -> list["Choice"]:
    from nissl.eeg.variants import cleaning_choices
    from nissl.study.measured import Choice

    method = Choice(_METHOD, _WORDS[parameters.method], (_WORDS[_other_method(parameters)],), is_costly=True)
    return [method, *cleaning_choices(study.cohort.preprocessing, is_costly=True)]


def _other_method(parameters: Parameters) -> str:
    """Return a second measure that volume conduction does not raise."""
    return "imaginary_coherence" if parameters.method == "wpli" else "wpli"


def _outcomes(study: "RestingStudy", what: str) -> list[Variable]:
    return [Variable(name=band, kind="amount", label=f"{band} {what}") for band in study.cohort.bands]


def _study(data: "nissl.Dataset", parameters: Parameters) -> "RestingStudy":
    from nissl.eeg.rhythms.study import select_study

    study = select_study(data, parameters)
    if study.cohort.picks and not 2 <= len(study.cohort.picks) <= _MOST_CHANNELS:
        raise InputError(
            f"Connectivity needs from 2 to {_MOST_CHANNELS} channels, not {len(study.cohort.picks)}."
        )
    return study


def _report_links(study: "RestingStudy", links: np.ndarray, names: list[str]) -> str:
    """Test the single links as a second family, which never decides the verdict, and return a sentence on them."""
    from nissl.eeg.rhythms.connectivity import MOST_LINKS_TESTED, compare_links

    people = study.cohort.people
    flat = study.by_state(links.reshape(len(links), -1))
    tests = compare_links(flat, people.labels, study.asked.permutations, study.cohort.adjustment())
    if tests.empty:
        nissl.note(
            "Single links were not tested: that needs six people, links that everyone has, "
            f"and at most {MOST_LINKS_TESTED:,} links over all bands."
        )
        return ""
    sides = people.names if study.grouped else study.conditions
    tests["link"] = [names[at] for at in tests["link"]]
    tests["contrast"] = [
        f"{sides[one]} minus {sides[other]}" for one, other in tests[["first", "second"]].to_numpy()
    ]
    table = tests[["link", "contrast", "difference", "p"]].rename(columns={"p": "corrected p"})
    nissl.save_table(table, "link_tests")
    passed = tests[tests["p"] < ALPHA].sort_values("t", key=abs, ascending=False)
    nissl.record("differing_links", len(passed))
    text = f"In a second family of tests, {len(passed):,} of {counted(len(tests), 'single link')} passed"
    paragraph = f"Of {counted(len(tests), 'single link')}, {len(passed):,} differed after correction"
    if passed.empty:
        output.report(Reported(results=[f"{paragraph}."]))
        return f"{text}."
    best = passed.iloc[0]
    # The table keeps no Bound.
    is_floor = np.isclose(best["p"], 1 / (study.asked.permutations + 1))
    finding = nissl.record(
        f"link_difference {best['link']}",
        best["difference"],
        p=Bound(best["p"]) if is_floor else best["p"],
        n=len(people.labels),
    )
    p = p_value(finding.p or 1, is_exact=True)
    paragraph += (
        f", most clearly {best['link']} ({best['contrast']}: {number(best['difference'])}; t = {number(best['t'])}, "
        f"corrected {p}, n = {counted(len(people.labels), 'person')})."
    )
    output.report(Reported(results=[paragraph]))
    return f"{text}, most clearly {best['link']}, where {best['contrast']} is {evidence(finding)}."
