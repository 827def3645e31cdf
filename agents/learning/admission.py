"""Admission: what every candidate must pass, wherever it came from, before a person is asked about it."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from nissl.agents.inputs import deidentification
from nissl.agents.learning import keeping
from nissl.agents.learning.candidates import KINDS, Candidate
from nissl.agents.learning.trial import TOLERANCE, Trial
from nissl.agents.settings import settings
from nissl.agents.store import runs
from nissl.agents.store.records import Run
from nissl.agents.values.answers import agree
from nissl.agents.values.plans import Plan
from nissl.agents.verification import static_checks
from nissl.agents.verification.step_forms import Setting
from nissl.errors import InputError
from nissl.findings import Finding, Reported
from nissl.phrases import counted, listed
from nissl.profile import Profile
from nissl.recipes import catalog, lab
from nissl.recipes.imports.upgrading import upgraded

_OWN_READING = re.compile(
    r"NISSL_DATA|\bdata\.path\b|\bread_(csv|excel|parquet|table|json)\(|\b(h5py|loadtxt|pynwb)\b"
)


@dataclass(frozen=True)
class Precedent:
    """The run that a candidate came from: how to repeat it, and the `findings` that must come out, if it had any.

    `further` checks get the trial and its planted data, and return their lines for the card.
    """

    settings: list[Setting]
    findings: list[Finding]
    target: str
    unit_column: str
    # Its paths and the name of its data, which have no place in a recipe.
    private: list[str]
    further: Callable[[Trial, Path], list[str]] | None = None


def private_names(run: Run, profile: Profile) -> list[str]:
    """Return the names of the data and its files. One plain word, such as "trials", gives nothing away."""
    files = [each.name for kind in (profile.tables, profile.sessions, profile.traces) for each in kind]
    names = [run.source, Path(run.source).name, profile.name, *files]
    return [name for name in names if len(name) > 3 and not name.isalpha() and name != "participants.tsv"]


def imported(run: Run, folder: Path) -> Plan:
    if absent := [name for name in lab.SHARED_FILES if not (folder / name).is_file()]:
        raise InputError(
            f"{folder.name} has no {listed(absent, 'or')}. `nissl recipes export` writes such a folder."
        )
    files = {name: (folder / name).read_text(encoding="utf-8", errors="replace") for name in lab.SHARED_FILES}
    return admit(run, Candidate.read(files))


def first_admitted(
    run: Run, write: Callable[[list[tuple[str, str]]], tuple[Candidate, Precedent | None]]
) -> Plan:
    """Have a model `write` candidates, given its earlier ones with their faults, until one is admitted."""
    rejected: list[tuple[str, str]] = []
    while len(rejected) < settings().code_attempts:
        candidate, precedent = write(rejected)
        try:
            return admit(run, candidate, precedent, attempt=len(rejected))
        except InputError as error:
            rejected.append((candidate.model_dump_json(), str(error)))
    reason = rejected[-1][1].partition("\n")[0]
    raise InputError(f"No recipe passed admission in {counted(len(rejected), 'attempt')}. {reason}")


def admit(run: Run, candidate: Candidate, precedent: Precedent | None = None, attempt: int = 0) -> Plan:
    """Return the plan to keep it, with today's names for what it imports. Raises InputError if a check fails."""
    code = upgraded(candidate.code, "analysis.py")
    simulation = upgraded(candidate.simulation, "simulation.py")
    candidate = candidate.model_copy(update={"code": code, "simulation": simulation})
    _read_through(candidate)
    if precedent:
        _require_anonymous(run, candidate, precedent)
    runs.report_progress(run.id, None, "Trying the recipe on simulated data")
    trial = Trial(run, candidate, attempt)
    simulated = trial.simulate(as_the_data=precedent is None)
    check, passed = candidate.check, [trial.recovers(*simulated)]
    view = deidentification.blanked_view(run)
    arguments = trial.arguments(precedent.settings if precedent else check.settings)
    result = trial.analyse(view, arguments, "the data")
    if precedent and precedent.further:
        passed[:0] = precedent.further(trial, simulated[0])
    if precedent and precedent.findings:
        passed.append(_reproduces(result, precedent.findings))
    runs.report_progress(run.id, None, "Trying the recipe on renamed data")
    passed.append(trial.renamed(view, arguments, result))
    tested = precedent or check
    passed.append(trial.placebo(view, arguments, result, tested.target, tested.unit_column))
    return keeping.new_version(candidate, trial.declaration(), passed)


def _read_through(candidate: Candidate) -> None:
    if not re.fullmatch(r"[a-z][a-z0-9]*(_[a-z0-9]+){1,5}", candidate.name) or len(candidate.name) > 50:
        raise InputError("Its name must be a few lower-case words joined by underscores.")
    if candidate.name in catalog.shipped():
        raise InputError(f"{candidate.name} is the name of a shipped recipe. It needs another.")
    if not candidate.data or {kind for entry in candidate.data for kind in entry.split("+")} - set(KINDS):
        raise InputError(f"Its kinds of data must be among {listed(KINDS, most=20)}.")
    if not candidate.asks or "## Method" not in candidate.manual:
        raise InputError("It needs phrases in `asks`, and a section “## Method”.")
    faults = []
    for name, code in (("analysis.py", candidate.code), ("simulation.py", candidate.simulation)):
        try:
            faults += static_checks.internal_names(code)
        except (SyntaxError, ValueError) as error:
            raise InputError(f"{name} is not valid Python: {error}.") from None
    faults += static_checks.typed_results(candidate.code)
    if own := _OWN_READING.search(candidate.code):
        faults.append(f"It reads files itself ({own[0]}). A recipe gets everything from its `data`.")
    if faults:
        raise InputError(faults[0])


def _require_anonymous(run: Run, candidate: Candidate, precedent: Precedent) -> None:
    for name, text in candidate.files(1).items():
        if deidentification.scrubber(run).text(text) != text:
            raise InputError(f"{name} holds something that identifies a person.")
        if any(re.search(rf"(?<!\w){re.escape(each)}(?!\w)", text) for each in precedent.private):
            raise InputError(f"{name} names the data set or one of its files. A recipe is for any data.")


def _reproduces(result: Reported, wanted: list[Finding]) -> str:
    """Findings are compared by their numbers, since their names may have held a column's."""
    lost = [
        each.name for each in wanted if not any(agree(each, found, TOLERANCE) for found in result.findings)
    ]
    if lost or not agree(wanted[0], result.findings[0], TOLERANCE):
        raise InputError(
            f"It does not reproduce {listed(lost) or 'the headline'} of the run that it came from."
        )
    return f"It reproduces the run that it came from ({counted(len(wanted), 'finding')})"
