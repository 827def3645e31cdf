"""A small analysis as the Coder would write it, and as the Distiller would make a recipe of it."""

import numpy as np
import pandas as pd

SCRIPT = """
import nissl, scipy.stats
rows = nissl.open().table().frame
rows = rows[rows.latency < {cutoff}]
first, second = (own for _, own in rows.groupby("strain").latency)
test = scipy.stats.ttest_ind(first, second)
nissl.record("latency_gap", first.mean() - second.mean(), p=test.pvalue, n=len(rows))
figure, (axes,) = nissl.figures.panels()
axes.plot(rows.latency, ".")
nissl.save_figure(figure, "latencies")
"""
STEP = {"title": "Compare latencies", "task": "Compare them.", "unit": "row", "target": "strain"}

CODE = """
from typing import Annotated

from pydantic import BaseModel, Field

import nissl
from nissl.findings import Preview, Statement
from nissl.phrases import evidence
from nissl.roles import Amount, Names


class Parameters(BaseModel, extra="forbid"):
    target: str = Field(description="The column of the groups")
    measure: Annotated[str, Names("column", "numbers")] = Field(description="What is compared")
    cutoff: Annotated[float, Amount(("cutoff",))] = Field(60.0, description="Rows from here up are dropped")


def preview(data, parameters):
    return Preview(title=f"Compare {data.table().column(parameters.measure)}", unit="row", details=["A t test"])


def run(data, parameters):
    import scipy.stats

    rows = data.table().frame
    rows = rows[rows[parameters.measure] < parameters.cutoff]
    first, second = (own for _, own in rows.groupby(parameters.target)[parameters.measure])
    test = scipy.stats.ttest_ind(first, second)
    finding = nissl.record("gap", first.mean() - second.mean(), p=test.pvalue, n=len(rows))
    figure, (axes,) = nissl.figures.panels(height=1)
    axes.plot(rows[parameters.measure], ".")
    nissl.save_figure(figure, "values")
    return Statement(verdict="They differ." if test.pvalue < 0.05 else "No evidence of it.", text=evidence(finding))
"""
SIMULATION = """
import numpy, pandas

def simulate(folder, effect):
    kind = numpy.arange(60) % 2
    size = numpy.random.default_rng(0).normal(20, 1, 60) - 5 * effect * kind
    pandas.DataFrame({"kind": numpy.where(kind, "b", "a"), "size": size}).to_csv(folder / "rows.csv", index=False)
"""


def settings(**values):
    return [{"name": name, "value": value} for name, value in values.items()]


WRITTEN = {
    "name": "trimmed_gap",
    "aim": "Compare a measure between two groups without time-outs",
    "data": ["tables"],
    "asks": ["trimmed gap", "trimmed comparison"],
    "examples": ["trimmed gap in size by kind"],
    "check": {
        "settings": settings(target="kind", measure="size"),
        "finding": "gap",
        "value": 5,
        "tolerance": 1,
    },
    "manual": "## Method\n\nRows at the cutoff or above are dropped, then a t test.",
    "code": CODE,
    "simulation": SIMULATION,
}
DISTILLED = WRITTEN | {"settings": settings(target="strain", measure="latency")}


def latencies(file, group="strain", measure="latency", gap=8):
    """Two groups `gap` apart, and two rows that timed out at 60."""
    values = np.random.default_rng(gap).normal(20, 2, 40) + gap * (np.arange(40) % 2)
    values[[0, 2]] = 60
    file.parent.mkdir(parents=True, exist_ok=True)
    pd.DataFrame({group: ["x", "y"] * 20, measure: values}).to_csv(file, index=False)
    return file
