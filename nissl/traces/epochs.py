"""Labels on the traces' clock, such as stimuli or types of bout, and the stretches that they mark."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nissl import output
from nissl.arrays import Floats
from nissl.errors import InputError
from nissl.traces.activity import Activity

UNLABELLED, FEWEST_EPOCHS = "", 5
_MOST_CODES = 8


@dataclass(frozen=True)
class LabelRuns:
    """Runs of one label: their first frames, their ends, and their places in `names`."""

    starts: NDArray[np.intp]
    stops: NDArray[np.intp]
    labels: NDArray[np.intp]
    names: list[str]

    def means(self, values: Floats) -> Floats:
        return np.array([values[a:b].mean(axis=0) for a, b in zip(self.starts, self.stops, strict=True)])


def is_labelled(activity: Activity) -> bool:
    """Tell whether the behaviour is labels: text, or a few whole numbers that each stay for several frames."""
    values = activity.behaviour.iloc[:, 0]
    if values.dtype.kind != "f":
        return True
    lasting = (values.diff() == 0).mean() > 0.6
    return bool(lasting and 2 < values.nunique() <= _MOST_CODES and (values % 1 == 0).all())


def epochs_of(activity: Activity) -> LabelRuns:
    column = activity.behaviour.iloc[:, 0]
    values = column.map("{:g}".format if column.dtype.kind == "f" else str).to_numpy()
    starts = np.flatnonzero(np.r_[True, values[1:] != values[:-1]])
    runs = pd.DataFrame({"start": starts, "stop": np.r_[starts[1:], len(values)], "label": values[starts]})
    runs = runs[runs["label"] != UNLABELLED]
    rare = runs.groupby("label")["label"].transform("size") < FEWEST_EPOCHS
    output.exclude(int(rare.sum()), "epoch", f"its label occurs fewer than {FEWEST_EPOCHS} times")
    labels, names = pd.factorize(runs["label"][~rare], sort=True)
    if len(names) < 2:
        raise InputError(f"{column.name} needs two labels that each occur {FEWEST_EPOCHS} times or more.")
    output.method(
        "measure",
        f"An epoch was a run of frames with one label of {column.name}, and its activity the mean over those frames.",
    )
    return LabelRuns(runs["start"][~rare].to_numpy(), runs["stop"][~rare].to_numpy(), labels, list(names))
