"""Describe or compare the coupling between sensors."""

from functools import partial
from itertools import combinations
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
from pydantic import Field

import nissl
from nissl.eeg.rhythms.parameters import Comparison
from nissl.errors import InputError
from nissl.findings import ALPHA, Preview, Statement
from nissl.phrases import counted, evidence
from nissl.roles import Options
from nissl.study.variables import Variable

if TYPE_CHECKING:
    from nissl.eeg.per_person import MeasuredEEG
    from nissl.eeg.rhythms.study import RestingStudy

_MOST_CHANNELS = 306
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
    return study.preview(data, what, _outcomes(study, what), method)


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
    from nissl.eeg.rhythms.connectivity import measure_links
    from nissl.eeg.rhythms.figures import plot_links

    study, links = measure_links(_study(data, parameters), parameters.method)
    what, method = _WORDS[parameters.method], f"Values are means over the pairs of {study.cohort.sites}"
    panel = partial(plot_links, study=study, links=links, what=what)
    return study, study.hand_on(_outcomes(study, what), np.nanmean(links, axis=2), method, [panel]), links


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
    if passed.empty:
        return f"{text}."
    best = passed.iloc[0]
    finding = nissl.record(
        f"link_difference {best['link']}", best["difference"], p=best["p"], n=len(people.labels)
    )
    return f"{text}, most clearly {best['link']}, where {best['contrast']} is {evidence(finding)}."
