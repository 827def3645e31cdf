"""Sums up what a test or a score was computed from."""

import zlib
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nissl.placebo.outside.claims import Inputs
from nissl.placebo.outside.returned import mentions

_SKETCHED, _MOST_VALUES = 48, 200_000


def samples_among(arguments: Iterable[Any]) -> list[NDArray[Any]]:
    """Return the arguments that are data, as arrays. A list of unequal samples counts as those."""
    found = []
    for each in arguments:
        if isinstance(each, list | tuple) and each and isinstance(each[0], np.ndarray | pd.Series):
            found += (
                samples_among(each) if len(each) < 6 else samples_among([np.concatenate(each, axis=None)])
            )
        elif isinstance(each, np.ndarray | pd.Series | pd.DataFrame | list) and len(np.shape(each)):
            found.append(np.asarray(each))
    return found


def of_test(arguments: list[Any], named: Mapping[str, Any], target: str, is_paired: bool) -> Inputs:
    """`arguments` include the result and the object whose method was called, either of which may hold a model."""
    models = [each.model for each in arguments if hasattr(getattr(each, "model", None), "endog")]
    table = named.get("data")
    if models:
        outcome, name = np.asarray(models[-1].endog), str(models[-1].endog_names)
        samples = samples_among([outcome, models[-1].exog])
    elif isinstance(table, pd.DataFrame):
        name = next((named[key] for key in ("dv", "y") if isinstance(named.get(key), str)), "")
        outcome = np.asarray(table[name] if name in table else table.iloc[:, -1])
        samples = [outcome, np.asarray(table)]
    else:
        samples = samples_among(arguments[1:])
        lengths = [len(each) for each in samples]
        return Inputs(
            rows=lengths[0] if is_paired and len(set(lengths)) == 1 else sum(lengths),
            digest=digest(*samples),
            samples=[_sketch(each) for each in samples[:4]],
            autocorrelation=max(map(_autocorrelation, samples), default=0),
        )
    # Grouping by the target reorders the rows, which leaves a measurement the same as a set, and labels too.
    is_measured = outcome.dtype.kind == "f" and len(np.unique(outcome)) > 10 and not mentions(name, target)
    return Inputs(
        rows=len(outcome),
        digest=digest(*samples),
        outcome=digest(np.sort(outcome, axis=None) if is_measured else outcome) or 1,
        autocorrelation=_autocorrelation(outcome),
    )


def of_score(features: Any, labels: NDArray[Any], is_measured: bool) -> Inputs:
    rows = row_digests(features)
    return Inputs(
        rows=len(labels),
        digest=digest(labels, np.array(rows)),
        outcome=(digest(labels) or 1) if is_measured else 0,
        autocorrelation=_autocorrelation(labels if is_measured else pd.factorize(labels.ravel())[0]),
        duplicates=len(rows) - len(set(rows)),
    )


def digest(*arrays: NDArray[Any]) -> int:
    total = 0
    for array in arrays:
        flat = array.ravel()[:: array.size // _MOST_VALUES + 1]
        # Single precision, since a sum depends on the order of its terms.
        content = (
            flat.astype(np.float32).tobytes() if flat.dtype.kind in "biuf" else str(flat.tolist()).encode()
        )
        total = zlib.crc32(content, total)
    return total


def row_digests(features: Any) -> list[int]:
    samples = samples_among([np.asarray(features)])
    if not samples or samples[0].dtype.kind not in "biuf":
        return [digest(row) for row in samples[0].reshape(len(samples[0]), -1)] if samples else []
    rows = samples[0].reshape(len(samples[0]), -1)
    return [zlib.crc32(row.tobytes()) for row in rows[:, :: rows.shape[1] // 200 + 1]]


def _sketch(sample: NDArray[Any]) -> list[int]:
    """Return the smallest digests, so that two samples' sketches share values as the samples do."""
    if sample.dtype.kind not in "biuf":
        return []
    digests = pd.util.hash_array(sample.ravel()[:_MOST_VALUES].astype(np.float32)) % 2**31
    return [int(each) for each in np.unique(digests)[:_SKETCHED]]


def _autocorrelation(sample: NDArray[Any]) -> float:
    if sample.dtype.kind not in "biuf" or len(sample) < 20:
        return 0
    series = sample.reshape(len(sample), -1)[:, 0].astype(float)
    series = np.nan_to_num(series - np.nanmean(series), posinf=0, neginf=0)
    return float(series[1:] @ series[:-1] / (series @ series)) if series.any() else 0
