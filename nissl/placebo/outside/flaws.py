"""Names the likely flaw of a spurious script, from the sizes, splits and fits that were seen while it ran."""

from nissl.placebo.outside.claims import Claim, Claimed, Event
from nissl.placebo.outside.notebooks import place
from nissl.placebo.reports import Flaw, FlawKind, Outline

_MANY, _AUTOCORRELATED = 4, 0.3


def likely(
    script: str, claim: Claim, tests: int, is_steady: bool, runs: list[Claimed], outline: Outline
) -> Flaw:
    """`claim` failed the placebo, as one of `tests`. It `is_steady` if its p was about as small every time."""
    events = next(run.events for run in runs if any(each.key == claim.key for each in run.claims))
    kind, line, text = (
        _of_test(claim, tests, is_steady, events, outline)
        if claim.chance is None and not (claim.is_resampled or _split(events))
        else _of_model(claim, events, outline) or _of_test(claim, tests, is_steady, events, outline)
    )
    if kind == "selection" and line == claim.line:
        line = _last_choice(runs, line)
    lead = "The flaw is at or before" if kind == "unknown" else "Likely flaw, at"
    return Flaw(
        kind=kind,
        unit=outline.unit,
        line=line,
        is_score=claim.chance is not None,
        text=f"{lead} {place(script, line)}: {text}",
    )


def _last_choice(runs: list[Claimed], line: int) -> int:
    """Return the last line up to this one whose choice changes with the placebo, or else this one."""
    changing = (at for at in runs[0].choices if len({run.choices.get(at) for run in runs}) > 1)
    return max((at for at in changing if at <= line), default=line)


def _split(events: list[Event]) -> Event | None:
    return max((each for each in events if each.kind != "select"), key=lambda each: each.rows, default=None)


def _of_model(claim: Claim, events: list[Event], outline: Outline) -> tuple[FlawKind, int, str] | None:
    if claim.is_on_training_rows:
        return "training score", claim.line, "the model is scored on the rows that it was fitted to."
    split = _split(events)
    if split and claim.inputs.duplicates > 0.15 * claim.inputs.rows > 0 and not _nests(claim, outline):
        copies = f"{claim.inputs.duplicates:,} of the {claim.inputs.rows:,} rows are copies"
        return "shared rows", split.line, f"{copies}, so the same row can be on both sides of a split."
    blind = [each for each in events if each.kind == "split"]
    blind = [each for each in blind if each.line == claim.line] or blind
    if blind and outline.unit and not outline.is_within and blind[0].rows > outline.units:
        text = (
            f"rows of one {outline.unit} are on both sides of a split. {blind[0].function} splits "
            f"{blind[0].rows:,} rows from {outline.units:,} values of {outline.unit} without regard to it."
        )
        return "shared units", blind[0].line, text
    if split:
        before = [each for each in events if each.kind == "select" and each.rows >= split.rows]
        if early := next((each for each in before if each.line != claim.line), None):
            text = (
                f"selection or fitting before the split. {early.function} sees the labels of all "
                f"{early.rows:,} rows, among them those that are later held out."
            )
            return "selection", early.line, text
    if claim.chance is not None and claim.count > 1:
        text = f"the best of {claim.count:,} scores is reported, from the same rows on which it was chosen."
        return "best of many", claim.picked_at or claim.line, text
    if blind and outline.is_slow:
        text = "autocorrelation. Rows that are close in time are alike, and lie on both sides of a split."
        return "autocorrelation", blind[0].line, text
    if blind and blind[0].rows > outline.rows > 0:
        text = (
            f"{blind[0].rows:,} rows are split, and the data has {outline.rows:,}. "
            "Rows that were made from the same one can be on both sides."
        )
        return "shared rows", blind[0].line, text
    if claim.chance is not None:
        text = "the held-out rows seem to have had a say in the choice of the features or the model."
        return "unknown", claim.line, text
    return None


def _of_test(
    claim: Claim, tests: int, is_steady: bool, events: list[Event], outline: Outline
) -> tuple[FlawKind, int, str]:
    many = f"{tests:,} tests are not corrected for their number."
    if _nests(claim, outline) or (
        claim.is_resampled and not outline.is_within and outline.rows > outline.units > 0
    ):
        text = (
            f"rows are treated as independent within each {outline.unit}. The test counts "
            f"{claim.inputs.rows or outline.rows:,} rows, and there are {outline.units:,} values of {outline.unit}."
        )
        return "pseudoreplication", claim.line, f"{text} Also, {many}" if tests >= _MANY else text
    if (outline.is_slow and claim.inputs.rows >= outline.rows / 4) or (
        outline.is_slow and claim.is_resampled
    ):
        text = "autocorrelation. The test takes rows for independent, though those close in time are alike."
        return "autocorrelation", claim.line, f"{text} Also, {many}" if tests >= _MANY else text
    if tests >= _MANY:
        return "many tests", claim.line, f"many uncorrected tests. {many}"
    chosen = next((each for each in events if each.kind == "select" and each.line != claim.line), None)
    # Where single rows are permuted, it cannot matter that neighbours are alike.
    is_alike = outline.is_slow and claim.inputs.autocorrelation > _AUTOCORRELATED
    if chosen or (is_steady and not is_alike):
        text = "selection before the test. What is tested was chosen by the target, on the same data."
        return "selection", chosen.line if chosen else claim.line, text
    if is_alike:
        text = "autocorrelation. Neighbouring rows are alike, or share a trend, yet count as independent."
        return "autocorrelation", claim.line, text
    return (
        "unknown",
        claim.line,
        "the test's assumptions fail here, or what it tests was chosen by the target.",
    )


def _nests(claim: Claim, outline: Outline) -> bool:
    return bool(outline.unit) and not outline.is_within and claim.inputs.rows > outline.units
