"""Methods, written from what each step recorded as it ran, and from nothing else."""

from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter
from typing import get_args

from nissl.agents.report.evidence import Analysis, RunEvidence
from nissl.agents.report.sections.references import bibliography
from nissl.documents.blocks import Alert, Block, Heading, Paragraph, with_aside
from nissl.findings import Stage
from nissl.phrases import counted, left_out, listed
from nissl.recipes.settings import as_text
from nissl.references import Bibliography

# A script may call the library in a loop.
_MOST_IN_A_STAGE = 40
# A search's own record, which a rerun has among its parameters.
_UNASKED = ("steering", "failed")
_LONGER_THAN_A_POINTER = 120


def section(results: Sequence[RunEvidence]) -> list[Block]:
    analyses, works = [each for found in results for each in found.finished], bibliography(results)
    blocks: list[Block] = []
    first_in: dict[str, str] = {}
    for each in analyses:
        if len(analyses) > 1:
            blocks.append(Heading(text=each.heading, level=3))
        if gap := gap_in(each):
            blocks.append(Alert(lead="Incomplete.", text=gap))
        for lead, text in _paragraphs(each, works):
            is_repeated = first_in.setdefault(text, each.label) != each.label
            is_long = len(text) > _LONGER_THAN_A_POINTER
            shown = f"As in {first_in[text].lower()}." if is_repeated and is_long else text
            blocks.append(Paragraph(lead=lead, text=shown))
    if not analyses:
        return []
    if len(analyses) > 1:
        blocks.append(Heading(text="Data, multiple tests and software", level=3))
    closing = {
        "Data set.": _sources(results),
        "Multiple tests.": _multiplicity(results),
        "Software.": _software(results),
    }
    return blocks + [Paragraph(lead=lead, text=text) for lead, text in closing.items() if text]


def gap_in(analysis: Analysis) -> str:
    """Return what the record of a step lacks, with what is known of it otherwise; or ""."""
    step, part = analysis.step, analysis.part
    if part.has_methods:
        return ""
    given = [
        f"{name.replace('_', ' ')}: {text}"
        for name, value in step.parameters.items()
        if name not in _UNASKED and (text := as_text(value))
    ]
    settings = f" Its settings were {'; '.join(given)}." if given else ""
    if analysis.is_shipped:
        return (
            f"“{analysis.title}” ran without a record of its steps, as analyses did in earlier versions of Nissl. "
            f"Ask for it again, or rerun it, to get its methods.{settings}"
        )
    library = " Only those that Nissl's library took for it are given here." if part.result.methods else ""
    return f"The code of “{analysis.title}” recorded no steps of its own.{library} The notebook has the code.{settings}"


def _paragraphs(analysis: Analysis, works: Bibliography) -> list[tuple[str, str]]:
    result, found = analysis.part.result, [("Code.", _authorship(analysis))]
    if first := analysis.part.copied_from:
        found.insert(0, ("Origin.", f"This result is that of run {first}, and no further analysis."))
    for stage in get_args(Stage):
        if stage == "statistics":
            found.append(
                ("Exclusions.", left_out(result.exclusions).replace("Left out:", "The analysis left out", 1))
            )
        steps = [each for each in result.methods if each.stage == stage]
        sentences = list(dict.fromkeys(with_aside(each.text, works.cite(each.cites)) for each in steps))
        if rest := sentences[_MOST_IN_A_STAGE:]:
            sentences[_MOST_IN_A_STAGE:] = [
                f"[The run's reported.jsonl has {counted(len(rest), 'more step')}.]"
            ]
        found.append((f"{stage.capitalize()}.", " ".join(sentences)))
    return [(lead, text) for lead, text in found if text]


def _authorship(analysis: Analysis) -> str:
    step, part = analysis.step, analysis.part
    read = [analysis.labels.get(each, f"step {each}").lower() for each in step.needs]
    read += [each.in_words() for each in step.reads]
    if analysis.is_shipped:
        return f"The recipe took its table from {listed(read)}." if read else ""
    if part.recipe:
        return f"The analysis ran the lab's own recipe {part.recipe}, version {step.version}."
    sentences = [
        f"The script was {'supplied by the researcher' if step.check else 'written by a language model'}."
    ]
    if step.is_measure:
        sentences.append("It only made the measure, which Nissl's own statistics then tested.")
    if read:
        sentences.append(f"It read the outputs of {listed(read)}.")
    if part.placebo and part.placebo.runs:
        sentences.append(
            f"It was also run {counted(part.placebo.runs, 'time')} on data in which {step.target} had been "
            f"shuffled, by which it was judged {part.placebo.verdict}."
        )
    return " ".join(sentences)


def _sources(results: Sequence[RunEvidence]) -> str:
    users: dict[str, list[str]] = {}
    for found in results:
        origin = found.profile.origin
        name = f"“{origin.title}” ({origin.reference})" if origin else found.data_name
        simulated = ", which was simulated with a planted effect" if found.profile.simulated else ""
        users.setdefault(name + simulated, []).extend(each.label.lower() for each in found.finished)
    if len(users) == 1:
        return f"The data came from {next(iter(users))}."
    return " ".join(f"The data of {listed(labels)} came from {name}." for name, labels in users.items())


def _multiplicity(results: Sequence[RunEvidence]) -> str:
    sentences, late = [], []
    for found in results:
        for _, same in groupby(sorted(found.answer.family, key=attrgetter("run")), attrgetter("run")):
            tests = list(same)
            names = listed((found.labels[each.step].lower() for each in tests), most=len(tests))
            sentences.append(
                f"The main tests of {names} were corrected together by Holm's method."
                if tests[0].among <= len(tests)
                else f"For {names}, p was corrected by Holm's method for the {tests[0].among} tests of one plan."
            )
        late += [
            each.label.lower() for each in found.finished if found.answer.is_exploratory(each.part.number)
        ]
    if late:
        is_alone = sum(len(found.finished) for found in results) == 1
        names = "The analysis" if is_alone else listed(late, most=len(late)).capitalize()
        sentences.append(
            f"{names} {'were' if late[1:] else 'was'} exploratory: chosen after earlier results on the same data "
            "had been seen, with no correction of p for that."
        )
    return " ".join(sentences)


def _software(results: Sequence[RunEvidence]) -> str:
    used: dict[str, dict[str, None]] = {}
    for found in results:
        installed = found.manifest.versions
        for each in found.finished:
            # Without a record, all that can be told is what was installed.
            names = ("nissl", "python") if each.part.has_methods else ("nissl", *installed)
            versions = {
                name: installed[name] for name in names if name in installed
            } | each.part.result.versions
            for name, version in versions.items():
                used.setdefault({"nissl": "Nissl", "python": "Python"}.get(name, name), {})[version] = None
    packages = listed((f"{name} {' and '.join(versions)}" for name, versions in used.items()), most=len(used))
    seeds = listed(dict.fromkeys(found.manifest.seed for found in results), "or")
    return f"Analyses ran in {packages}. Random draws used the seed {seeds}."
