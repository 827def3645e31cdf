"""Running the check, and saving its sentence, its table and its curve."""

import pandas as pd

from nissl import output
from nissl.designs.parameters import Extent
from nissl.designs.robustness import grid, wording
from nissl.designs.robustness.curve import specification_curve
from nissl.designs.robustness.grid import Analysis, Checked, Refit
from nissl.figures import saving
from nissl.findings import Reported, Robustness

_CURVE = "specification_curve"


def check(analysis: Analysis, extent: Extent = "usual") -> None:
    """Redo an analysis under its other choices and without each unit, and report whether its verdict holds.

    No finding is recorded, so the variants count neither as results nor as tries.
    """
    if not grid.is_wanted(extent) or not (analysis.choices or analysis.units):
        return
    checked, figure = grid.run(analysis, extent), ""
    table = _table(checked)
    if refits := [*checked.variants, *checked.omissions]:
        cites = ["steegen2016", "simonsohn2020"] if checked.variants else []
        output.method("robustness", wording.method(checked), cites=cites)
        output.save_table(table, "variants")
    if any(each.found for each in refits):
        saving.save_draft(specification_curve(checked, table), _CURVE)
        figure = f"{_CURVE}.png"
    found = Robustness(
        sentence=wording.sentence(checked),
        is_fragile=checked.is_fragile,
        figure=figure,
        offer=wording.offer(checked, extent),
    )
    output.report(Reported(robustness=found), found.sentence)


def _table(checked: Checked) -> pd.DataFrame:
    """Return a row for the main analysis and for each repeat."""
    analysis, main = checked.analysis, checked.analysis.headline
    rows = []
    for refit in (Refit(main, main), *checked.variants, *checked.omissions):
        is_main = not (refit.options or refit.unit)
        row: dict[str, object] = {"analysis": "main" if is_main else wording.change_of(analysis, refit)}
        row |= {
            f"choice of {each.name}": refit.options.get(each.name, each.main) for each in analysis.choices
        }
        if found := refit.found:
            low, high = found.interval or (None, None)
            row |= {"quantity": found.quantity or analysis.quantity, "value": found.value, "low": low}
            row |= {"high": high, "p": found.p, "n": found.n, "z": found.z()}
            row |= {"test": found.test} if found.test else {}
        rows.append(row | {"verdict": _verdict(refit)})
    return pd.DataFrame(rows).astype({"n": "Int64"})


def _verdict(refit: Refit) -> str:
    if not refit.found:
        return "no test"
    return "turns" if refit.is_decisive else "turns narrowly" if refit.turns else "same"
