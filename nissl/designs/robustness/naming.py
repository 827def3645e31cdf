"""What a unit is called in the sentence and the table."""

from collections.abc import Callable

from nissl.designs.result import Result
from nissl.findings import code_of
from nissl.study.hints import hint_of
from nissl.study.measured import Measured


def namer(measured: Measured, result: Result) -> Callable[[object], str]:
    """Return a function from a unit to such as "mouse m7".

    A unit with no id goes by its value. So does one whose id could be a person's name.
    """
    design, outcome, table = result.design, result.outcome, measured.table.frame
    ids = [name for name in table if name in measured.ids or hint_of(name).is_id]
    own = next((table[name] for name in ids if table.loc[design.frame.index, name].is_unique), None)
    means = design.frame[outcome.name].astype(float).groupby(design.units).mean()
    is_shared = means.duplicated(keep=False)
    measure = outcome.shown if design.units.is_unique else f"mean {outcome.shown}"

    def name(unit: object) -> str:
        label = str(unit) if design.groupings else "" if own is None else str(own.at[unit])
        # This sentence goes into the paper, so it is as strict with animals as with people.
        if code_of(label, "person"):
            return label if label.casefold().startswith(design.unit.casefold()) else f"{design.unit} {label}"
        return (
            f"{'one' if is_shared.at[unit] else 'the'} {design.unit} whose {measure} is {means.at[unit]:.4g}"
        )

    return name
