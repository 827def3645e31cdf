"""Finds the p-values in what a library hands back: by attribute, by column, or by the names in its documentation."""

import inspect
import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nissl.placebo.outside.rewriting import P_NAME

LIBRARIES = ("scipy.stats", "statsmodels", "sklearn", "mne", "pingouin")
_P_COLUMN = re.compile(r"(?i)p([-_ ]?val(ue)?s?|[-_](?!spher)\w+([-_]corr)?)?$|pr? ?\(?>")
_CORRECTED = re.compile(r"(?i)corr|adj|tukey")
_ASSUMPTION = re.compile(
    r"(?i)normality|from (a |the )?normal|assumed normal|equal(ity of)? (co)?variance|scedastic|sphericity"
    r"|stationarity|unit root|autocorrelation|skew|kurtosis"
)
_NO_EFFECT = re.compile(r"(?i)(intercept|const)$|.* (var|cov)$")
_TERM_COLUMNS = ("Source", "names", "Contrast")


class Tests(NamedTuple):
    """`p` is the very object that the script can get. `terms` name its values, where they belong to a model."""

    p: Any
    terms: list[str] | None = None
    statistic: Any = None
    is_family: bool = False
    """They are corrected for each other."""
    is_resampled: bool = False
    is_overall: bool = False
    """The test of a whole model, which a summary shows without anyone's asking."""


def tests_in(function: Callable[..., Any], result: Any) -> Iterator[Tests]:
    names = returned_names(function)
    if isinstance(table := getattr(result, "anova_table", result), pd.DataFrame):
        yield from _in_table(table)
    elif (p := _attribute(result, "pvalue", "pvalues", "p_value")) is not None:
        is_model = hasattr(result, "params") and hasattr(result, "model")
        terms = list(p.index) if isinstance(p, pd.Series) else getattr(result, "model", None)
        terms = getattr(terms, "exog_names", terms) if is_model else None
        yield Tests(
            p,
            list(map(str, terms)) if isinstance(terms, list) and len(terms) == np.size(p) else None,
            _attribute(result, "statistic", "tvalues"),
            is_family=bool(re.search("Tukey|Dunnett", type(result).__name__)),
            is_resampled=hasattr(result, "null_distribution"),
        )
        if is_model and (overall := _attribute(result, "f_pvalue", "llr_pvalue")) is not None:
            yield Tests(overall, is_overall=True)
    elif type(result) is tuple or hasattr(result, "_fields"):
        names = getattr(result, "_fields", names)
        has_null = any(re.search("H0|permutation", name) for name in names)
        for name, value in zip(names, result, strict=False):
            if isinstance(value, pd.DataFrame):
                yield from (each._replace(is_family=True) for each in _in_table(value))
            elif P_NAME.search(name) and are_probabilities(value):
                statistic = result[0] if value is not result[0] else None
                yield Tests(value, None, statistic, has_null or corrects(function), has_null)
    elif names and P_NAME.search(names[0]) and are_probabilities(result):
        yield Tests(result, is_family=corrects(function))


def about_target(terms: list[str], target: str) -> list[bool | None]:
    """Say of each term whether it tests the target. None: its name does not tell, so the placebo has to."""
    effects = [not _NO_EFFECT.match(term) for term in terms]
    if not any(effects):
        return [None if at == 0 else False for at in range(len(terms))]
    named = [is_effect and mentions(term, target) for term, is_effect in zip(terms, effects, strict=True)]
    return [*named] if any(named) else [None if is_effect else False for is_effect in effects]


def mentions(text: str, name: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text))


def checks_assumption(function: Callable[..., Any], samples: int) -> bool:
    summary = _documentation(function).partition("\n\n")[0]
    return bool(_ASSUMPTION.search(summary)) or (samples < 2 and "goodness of fit" in summary.lower())


def pairs_rows(function: Callable[..., Any], given: Mapping[str, Any]) -> bool:
    """Return whether a test takes samples of one length for the same rows, as a correlation does."""
    if "paired" in parameters(function):
        return bool(given.get("paired"))
    is_independent = re.search(r"\bindependent\b", _documentation(function).partition("\n\n")[0])
    return "rel" in function.__name__ or ("y" in given and not is_independent)


def corrects(function: Callable[..., Any]) -> bool:
    """Return whether the function takes p-values."""
    first = next(iter(parameters(function)), "")
    return first != "p" and bool(P_NAME.search(first))


def are_probabilities(value: Any) -> bool:
    try:
        values = np.asarray(value)
    except ValueError:
        return False
    return values.dtype.kind == "f" and not ((values < 0) | (values > 1)).any()


def parameters(function: Callable[..., Any]) -> tuple[str, ...]:
    names = _parameters(getattr(function, "__func__", function))
    return names[1:] if inspect.ismethod(function) else names


def returned_names(function: Callable[..., Any]) -> tuple[str, ...]:
    return _returned_names(_documentation(function))


def _documentation(function: Callable[..., Any]) -> str:
    return _cleaned(function.__doc__ or "")


_cleaned = cache(inspect.cleandoc)


@cache
def _returned_names(documentation: str) -> tuple[str, ...]:
    section = re.search(r"(?ms)^Returns\n-+\n(.*?)(^\w[\w ]*\n-{3,}|\Z)", documentation)
    heads = re.findall(r"(?m)^(\w[^:\n]*?) *(?::|$)", section[1]) if section else []
    return tuple(name.strip() for head in heads for name in head.split(","))


@cache
def _parameters(function: Callable[..., Any]) -> tuple[str, ...]:
    try:
        return tuple(inspect.signature(function).parameters)
    except (TypeError, ValueError):
        return ()


def _attribute(result: Any, *names: str) -> Any:
    for name in names:
        try:
            value = getattr(result, name)
        except Exception:  # A model computes these when asked, and not every model can.
            continue
        if value is not None and not callable(value):
            return value
    return None


def _in_table(table: pd.DataFrame) -> Iterator[Tests]:
    columns = [name for name in table if _P_COLUMN.match(str(name)) and are_probabilities(table[name])]
    if not columns:
        return
    labels = next((table[name] for name in _TERM_COLUMNS if name in table), table.index)
    has_terms = len(table) > 1 and all(isinstance(each, str) for each in labels)
    terms = list(labels) if has_terms else None
    corrected = [name for name in columns if _CORRECTED.search(str(name))]
    # An ANOVA's correction for sphericity is for some rows only, and makes no family of them.
    is_family = bool(corrected) and "Source" not in table
    for name in corrected if is_family else columns[:1] + corrected:
        yield Tests(table[name], terms, is_family=is_family)
