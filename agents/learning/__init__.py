"""Learning, as a run of its own: its plan is a change to the repertoire, made only after approval.

`lab_defaults` makes defaults from corrections, `distiller` and `crystallizer` write recipes
from a thread or a paper, `repairing` mends one that has failed, `admission` puts every candidate through a `trial`,
and `keeping` makes the change. `ratings` has people's marks of right and wrong.
"""

from pathlib import Path

from nissl.agents.jobs import misfits
from nissl.agents.learning import admission, crystallizer, distiller, keeping, lab_defaults, repairing
from nissl.agents.learning.keeping import enact
from nissl.agents.store import runs
from nissl.agents.store.records import Audience, Run
from nissl.agents.values.answers import Answer
from nissl.agents.values.lessons import OFFERS, Offer, Teaching
from nissl.agents.values.plans import Plan
from nissl.errors import InputError

__all__ = ["draft", "enact", "offers"]


def draft(run: Run) -> Plan:
    teaching = run.brief.teaching
    assert teaching
    if run.audience == Audience.CONVERSATION:
        raise InputError(
            "The whole lab sees what I learn, so I learn nothing from a private conversation. "
            "Ask again in a public channel."
        )
    plan = _proposal(run, teaching)
    taught = runs.parent(run) if teaching.kind in OFFERS else None
    if taught and taught.answer and taught.answer.is_disputed:
        warning = "The answer that this is learned from has been marked wrong."
        return plan.model_copy(update={"warnings": [warning, *plan.warnings]})
    return plan


def offers(run: Run, answer: Answer | None) -> list[Offer]:
    """Return what could be learned from a run that has ended, with an answer or without."""
    repair: list[Offer] = ["repair"] if misfits.can_be_repaired(run) else []
    return repair + (lab_defaults.offers(run, answer) if answer else [])


def _proposal(run: Run, teaching: Teaching) -> Plan:
    match teaching.kind:
        case "rollback":
            return keeping.rollback(teaching.name, teaching.version)
        case "import":
            return admission.imported(run, Path(teaching.place))
        case "repair":
            return repairing.repair(run)
        case "paper":
            return crystallizer.crystallize(run, teaching)
        case "recipe" if distiller.has_new_code(run):
            return distiller.distil(run)
    return lab_defaults.propose(run, for_lab=teaching.kind == "lab_default")
