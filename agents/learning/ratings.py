"""People's marks of right and wrong on an answer.

A "wrong" waits for its reason. That is a reply like any other, and so can state a fact or correct the analysis.
"""

import time
from collections.abc import Sequence

from nissl.agents.store import runs
from nissl.agents.store.records import Run
from nissl.agents.values.answers import Rating
from nissl.errors import InputError

# After this long, a message is more likely to be meant for somebody else.
REASON_SECONDS = 3600


def rate(run_id: str, by: str, is_right: bool) -> Run:
    """Record a person's mark. Their last one counts, and pressing the same button twice adds nothing."""
    with runs.changing(run_id) as run:
        if not run.answer:
            raise InputError("That answer has been deleted.")
        last = run.answer.standing_ratings.get(by)
        if not (last and last.is_right == is_right and (is_right or _is_waiting(last, time.time()))):
            _store(run, [*run.answer.ratings, Rating(by=by, is_right=is_right, at=time.time())])
    return run


def awaiting_reason(thread: Sequence[Run], by: str, written: float) -> Run | None:
    """Return the run whose "wrong" a message explains, given who wrote it and when."""
    marked = [
        (rating.at, run)
        for run in thread
        if run.answer and (rating := run.answer.standing_ratings.get(by)) and _is_waiting(rating, written)
    ]
    return max(marked, key=lambda pair: pair[0])[1] if marked else None


def close(run_id: str, by: str) -> None:
    """Note that a person has said what was wrong."""
    with runs.changing(run_id) as run:
        if run.answer:
            explained = {"is_explained": True}
            _store(
                run,
                [each.model_copy(update=explained) if each.by == by else each for each in run.answer.ratings],
            )


def _is_waiting(rating: Rating, now: float) -> bool:
    return not (rating.is_right or rating.is_explained) and now < rating.at + REASON_SECONDS


def _store(run: Run, ratings: list[Rating]) -> None:
    assert run.answer
    run.answer = run.answer.model_copy(update={"ratings": ratings})
