"""Making a run's data ready to read, and saying what is in it."""

from collections.abc import Sequence

from nissl.agents.inputs import deidentification, profile_cache, remote, sources, stated_facts
from nissl.agents.jobs import launching
from nissl.agents.jobs.refusals import raise_if_failed
from nissl.agents.settings import settings
from nissl.agents.store import workspace
from nissl.agents.store.records import Run
from nissl.errors import InputError, NisslError
from nissl.phrases import listed
from nissl.privacy import Scrubber
from nissl.privacy.reports import Survey
from nissl.profile import Profile
from nissl.recipes.harness import data_jobs
from nissl.study.facts import Fact, in_force


def profile_with_facts(run: Run, is_stored: bool = True) -> Profile:
    """Profile the data under what people have stated, and put those facts in the run's brief.

    What the run is stating is remembered only once it has been found to fit the data.
    """
    stating = run.brief.stating
    wanted = run.brief.facts if run.is_rerun else stated_facts.recalled(run, stating)
    try:
        found = _profile_under(run, wanted)
    except InputError:
        old = [fact for fact in wanted if fact.source == "person" and fact not in stating]
        if run.is_rerun or not old:
            raise
        # The data may have changed since, and an outdated fact must not lock it.
        new = [fact for fact in wanted if fact not in old]
        _profile_under(run, new)
        outdated = [fact for fact in old if not _fits(run, [*new, fact])]
        found = _profile_under(run, [fact for fact in wanted if fact not in outdated])
        warning = f"No longer fits the data, and is not applied: {listed(fact.line() for fact in outdated)}."
        found = found.model_copy(update={"warnings": [warning, *found.warnings]})
    scrub = deidentification.scrubber(run).text
    stated_facts.remember(
        run, [fact.model_copy(update={"value": scrub(fact.value)}) for fact in stating], is_stored
    )
    return found


def proposed(lines: Sequence[str]) -> list[Fact]:
    """Return the facts that the Planner proposes as KEY=VALUE. Raises InputError for any other form."""
    return in_force(Fact.parse(line, "proposed by the Planner") for line in lines if line.strip())


def assuming(run: Run, facts: Sequence[Fact]) -> Run:
    """Return a copy of a profiled run, as it would be if these facts were stated too. Nothing is remembered."""
    assert run.profile
    trial = Run(**{name: getattr(run, name) for name in Run.model_fields})
    if facts:
        held = [
            each for each in stated_facts.recalled(run, facts) if each in facts or each in run.brief.facts
        ]
        trial.brief = run.brief.model_copy(update={"facts": held})
        of_archive = {name: getattr(run.profile, name) for name in ("origin", "name", "warnings")}
        trial.profile = _profile(trial).model_copy(update=of_archive if run.profile.origin else {})
    return trial


def _profile_under(run: Run, facts: list[Fact]) -> Profile:
    run.brief = run.brief.model_copy(update={"facts": facts})
    return profile(run)


def _fits(run: Run, facts: list[Fact]) -> bool:
    try:
        _profile_under(run, facts)
    except InputError:
        return False
    return True


def profile(run: Run) -> Profile:
    """Make the run's data ready to read, and say what is in it."""
    origin = None
    notes: list[str] = []
    if named := remote.reference(run.source):
        origin, notes = remote.outline(run, named)
    else:
        workspace.clear(run)
        if sources.resolve(run).is_zip:
            _unpack(run)
    found = _profile(run)
    if origin is None:
        return found
    # That an archive's signals are not here yet is no fault: the plan says what will be fetched.
    warnings = notes + [warning for warning in found.warnings if "not downloaded" not in warning]
    return found.model_copy(update={"origin": origin, "name": origin.reference, "warnings": warnings})


def _profile(run: Run) -> Profile:
    view = sources.originals(run)
    stamp = deidentification.listing(view).stamp()
    # Uploads, unpacked zips and archives' files all lie in the home, and are not cached.
    place = (
        None
        if view.path.is_relative_to(settings().home)
        else profile_cache.place(view, stamp, run.brief.facts)
    )
    if place and (entry := profile_cache.recall(place)):
        if entry.survey:
            deidentification.remember(run, entry.survey, stamp)
        return entry.profile
    with launching.landing(run) as output:
        script = deidentification.surveying(run, view) + launching.calling(data_jobs.profile)
        outcome = launching.launch(run, view, script, output, trusted=True)
        if outcome.status not in ("ok", "error"):
            raise NisslError(f"Reading the data failed. {outcome.message}")
        survey = deidentification.take_survey(run, output, stamp)
        scrubber = Scrubber(survey.identifiers)
        raise_if_failed(run, outcome, output, scrubber)
        text = (output / data_jobs.PROFILE).read_text(encoding="utf-8")
    found = Profile.model_validate_json(scrubber.json(text, keys=False))
    if place and deidentification.listing(view).stamp() == stamp:
        profile_cache.keep(
            place, profile_cache.CachedProfile(profile=found, survey=None if survey.identifiers else survey)
        )
    return found


def _unpack(run: Run) -> None:
    with launching.landing(run) as output:
        outcome = launching.launch(
            run, sources.originals(run), launching.calling(data_jobs.unpack), output, trusted=True
        )
        raise_if_failed(run, outcome, output, Scrubber(Survey().identifiers))
        output.rename(workspace.folder(run) / "data")
