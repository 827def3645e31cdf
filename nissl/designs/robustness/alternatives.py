"""The defensible alternatives of each design. None depends on how the outcome goes with what is compared."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from nissl.designs.outcomes.comparing import has_no_mean
from nissl.designs.parameters import DesignParameters
from nissl.designs.preparing import Prepared
from nissl.designs.relations.confounds import PossibleConfound
from nissl.designs.robustness.grid import Options
from nissl.phrases import listed
from nissl.study.measured import Choice, Measured

SCALE, ADJUSTMENT, FOLDS = "scale", "adjustment", "number of folds"
TESTED = ("compare", "relate", "predict", "equivalence")
_RANKS, _VALUES = "a rank test", "a test of the values themselves"
_TRANSFORMS: dict[str, tuple[str, Callable[[pd.DataFrame], pd.DataFrame]]] = {
    "log": ("logarithm", lambda values: values.apply(np.log)),
    "sqrt": ("square root", lambda values: values.apply(np.sqrt)),
}
_MOST_CONFOUNDS, _MOST_LEVELS = 2, 8
# A transform that skews the values far to the left has made outliers of the small ones.
_LEAST_SKEW, _NOTICEABLE_SKEW = -1.0, 0.5


@dataclass(frozen=True)
class Alternative:
    """One option of a choice: the parameters that it changes, or the transform of the outcomes."""

    choice: str
    main: str
    option: str
    changes: dict[str, object] = field(default_factory=dict)
    transform: str = ""


def of_design(
    measured: Measured, prepared: Prepared, parameters: DesignParameters, confounds: list[PossibleConfound]
) -> list[Alternative]:
    """Return what else this design could defensibly do. `confounds` were screened without the outcome."""
    if parameters.analysis == "equivalence":
        return []
    found = _adjustments(measured, prepared, parameters, confounds)
    if parameters.analysis == "predict":
        folds = 10 if parameters.folds < 10 else 5
        return [*found, Alternative(FOLDS, f"{parameters.folds} folds", f"{folds} folds", {"folds": folds})]
    if any(has_no_mean(each) or each.kind == "binary" for each in prepared.outcomes):
        return found
    if parameters.ranks:
        return [Alternative(SCALE, _RANKS, _VALUES, {"ranks": False}), *found]
    return [*_scales(measured, prepared, parameters), *found]


def as_choices(alternatives: list[Alternative]) -> list[Choice]:
    mains = {each.choice: each.main for each in alternatives}
    return [
        Choice(name, main, tuple(each.option for each in alternatives if each.choice == name))
        for name, main in mains.items()
    ]


def picked(alternatives: list[Alternative], options: Options) -> list[Alternative]:
    return [each for each in alternatives if options.get(each.choice) == each.option]


def applied(parameters: DesignParameters, alternatives: list[Alternative]) -> DesignParameters:
    return parameters.model_copy(update={k: v for each in alternatives for k, v in each.changes.items()})


def is_testable(parameters: DesignParameters) -> bool:
    """Return False for a rank test of groups with covariates, which does not exist."""
    return not (parameters.analysis == "compare" and parameters.ranks and parameters.covariates)


def transformed(
    prepared: Prepared, parameters: DesignParameters, transform: str
) -> tuple[Prepared, DesignParameters]:
    """Return the question with its outcomes, and any value that they are tested against, on another scale.

    Raises FloatingPointError where a value has no such transform.
    """
    design, names = prepared.design, [each.name for each in prepared.outcomes]
    function, against = _TRANSFORMS[transform][1], parameters.against
    with np.errstate(all="raise"):
        frame = design.frame.assign(**function(design.frame[names].astype(float)).to_dict("series"))
        against = None if against is None else function(pd.DataFrame([against])).iat[0, 0]
    outcomes = [each.model_copy(update={"kind": "amount", "unit": ""}) for each in prepared.outcomes]
    return (
        replace(prepared, design=replace(design, frame=frame), outcomes=outcomes),
        parameters.model_copy(update={"against": against}),
    )


def _scales(measured: Measured, prepared: Prepared, parameters: DesignParameters) -> list[Alternative]:
    design, outcomes, found = prepared.design, prepared.outcomes, []
    is_one_way = len(design.factors) == (1 if parameters.against is None else 0) and not parameters.trend
    is_ranked = any(each.kind == "ordered" for each in outcomes)
    has_groups = is_one_way and all(each.levels for each in design.factors)
    if parameters.analysis == "relate" or (has_groups and not is_ranked and not design.blocks):
        found.append(Alternative(SCALE, _VALUES, _RANKS, {"ranks": True}))
    # A recipe's values are not known when its plan is made, so it says which transform suits them.
    transform = measured.transform if measured.outcomes else _suitable_transform(prepared)
    if transform and not is_ranked and (parameters.against is None or parameters.against > 0):
        what = outcomes[0].shown if len(outcomes) == 1 else "each outcome"
        option = f"the {_TRANSFORMS[transform][0]} of {what}"
        found.append(Alternative(SCALE, _VALUES, option, transform=transform))
    return found


def _suitable_transform(prepared: Prepared) -> str:
    values = prepared.design.frame[[each.name for each in prepared.outcomes]].astype(float)
    if not (least := values.min().min()) >= 0:
        return ""
    transform = "log" if least > 0 else "sqrt"
    before, after = values.skew(), _TRANSFORMS[transform][1](values).skew()
    return "" if ((after < _LEAST_SKEW) & (after < before - _NOTICEABLE_SKEW)).any() else transform


def _adjustments(
    measured: Measured, prepared: Prepared, parameters: DesignParameters, confounds: list[PossibleConfound]
) -> list[Alternative]:
    shown, frame = listed((each.shown for each in prepared.design.covariates), most=3), measured.table.frame
    main = f"adjustment for {shown}" if shown else "no adjustment"
    found = [Alternative(ADJUSTMENT, main, f"no {main}", {"covariates": []})] if shown else []
    names = [
        name
        for name in dict.fromkeys(each.column for each in confounds if not each.coincides)
        if frame[name].dtype.kind in "iuf" or frame[name].nunique() <= _MOST_LEVELS
    ]
    for name in names[:_MOST_CONFOUNDS]:
        option = f"{'further ' if shown else ''}adjustment for {name}"
        found.append(Alternative(ADJUSTMENT, main, option, {"covariates": [*parameters.covariates, name]}))
    return found
