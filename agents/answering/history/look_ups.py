"""Means that a direct answer gave, and that the analysis after it gives otherwise."""

from nissl.agents.store import runs
from nissl.agents.store.records import Run
from nissl.agents.values.answers import Answer
from nissl.phrases import listed

_MOST = 3
_WHY = (
    "A look-up averages each individual's rows as they stand. The analysis keeps only the rows of its plan, and "
    "averages through each level of its design."
)


def moved(run: Run, answer: Answer) -> list[str]:
    """Return a remark on the groups' means that differ from those looked up since the run that this one follows."""
    parent, now = runs.parent(run), {each.name: each.value for each in answer.findings}
    told: dict[str, float] = {}
    for each in [parent, *runs.children([parent], run.created_at)] if parent else []:
        earlier = each.answer if each.source == run.source else None
        if earlier and (query := earlier.query) and query.statistic == "mean" and len(query.columns) == 1:
            name = f"mean {query.columns[0]}"
            told |= {name + one.name.removeprefix("mean"): one.value for one in earlier.looked_up}
    shown = {name: (f"{value:.4g}", f"{now[name]:.4g}") for name, value in told.items() if name in now}
    phrases = [f"{name} was {old} and is {new}" for name, (old, new) in shown.items() if old != new]
    return [f"Against the earlier look-up, {listed(phrases, most=_MOST)}. {_WHY}"] if phrases else []
