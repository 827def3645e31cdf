"""A small seeded table for each kind of design, with the question that leads to it."""

import numpy as np
import pandas as pd

from nissl import output
from nissl.designs import analysing
from nissl.designs.parameters import DesignParameters
from nissl.study.measured import Measured
from nissl.study.variables import Variable
from nissl.tables.table import Table


def mice(seed=0):
    """48 mice of two genotypes under three doses, with an outcome of every kind."""
    random, n = np.random.default_rng(seed), 48
    genotype, dose = np.repeat(["KO", "WT"], 24), np.tile(np.repeat(["High", "Low", "Vehicle"], 8), 2)
    drug, is_ko = pd.Series(dose).map({"High": 2, "Low": 1, "Vehicle": 0}).to_numpy(), genotype == "KO"
    columns = {
        "mouse": [f"M{each}" for each in range(n)],
        "genotype": genotype,
        "dose": dose,
        "mg": drug * 5,
        "stress": np.tile(["High", "Low"], 24),
        "age": random.normal(90, 9, n).round(1),
        "grip": random.normal(40 + 4 * drug * is_ko, 3),
        "speed": random.normal(9 + drug, 1),
        "seized": (random.random(n) < 0.25 + 0.5 * is_ko) * 1,
        "falls": random.poisson(2 + 2 * is_ko),
        "score": np.clip(random.normal(2.5 + is_ko, 1).round(), 1, 5),
        "days": random.exponential(30 + 40 * is_ko).round() + 1,
        "died": (random.random(n) < 0.85) * 1,
        "phase": np.degrees(random.vonmises(0.5 + 0.6 * is_ko, 6)) % 360,
    }
    return pd.DataFrame(columns)


def cells(seed=0):
    """Three cells from each of 12 mice, in each of three weeks."""
    random = np.random.default_rng(seed)
    mouse, week = np.repeat(np.arange(12), 9), np.tile(np.repeat([1, 2, 3], 3), 12)
    rate = random.normal(random.normal(10, 1, 12)[mouse] + week * (mouse < 6), 1)
    columns = {
        "mouse": [f"M{each}" for each in mouse],
        "genotype": np.where(mouse < 6, "KO", "WT"),
        "week": week,
    }
    return pd.DataFrame(columns).assign(rate=rate, soma=random.normal(rate, 2))


def hearts(seed=0):
    """30 males and 60 females, whose weights recur. The males' hearts vary more, in proportion to their size."""
    random, is_male = np.random.default_rng(seed), np.arange(90) < 30
    body = random.uniform(2, 4, 90).round(1)
    heart = (1 + 3 * is_male) * (2 + body) * np.exp(np.resize([-0.1, 0.05, 0.1, -0.05, 0], 90))
    return pd.DataFrame({"sex": np.where(is_male, "M", "F"), "body": body, "heart": heart})


def trials(seed=0):
    random = np.random.default_rng(seed)
    cue = random.choice(["left", "right"], 90)
    return pd.DataFrame(
        {"time": np.arange(90) * 2.0, "cue": cue, "pupil": random.normal(2.0 * (cue == "left"))}
    )


_KINDS = {
    "seized": {"kind": "binary"},
    "falls": {"kind": "count"},
    "score": {"kind": "ordered"},
    "days": {"kind": "duration", "event": "died", "unit": "d"},
    "phase": {"kind": "angle", "unit": "°"},
    "grip": {"kind": "amount", "unit": "N"},
}


def _asked(table, measures, *factors, **more):
    return table, {"measures": measures.split(), "factors": list(factors), **more}


def _with_gaps():
    return cells().drop(index=[0, 1, 2, 66, 67, 68])


QUESTIONS = {
    "two groups": _asked(mice, "grip", "genotype"),
    "one sample": _asked(mice, "grip", against=40),
    "one way": _asked(mice, "speed", "dose"),
    "adjusted": _asked(mice, "grip", "genotype", covariates=["age"], where=["dose != Vehicle"]),
    "dunnett": _asked(mice, "grip", "genotype", "dose", post_hoc="dunnett"),
    "three way": _asked(mice, "speed", "genotype", "dose", "stress"),
    "trend": _asked(mice, "speed", "mg", trend=True),
    "paired": _asked(cells, "rate", "week", where=["week != 2"]),
    "repeated": _asked(cells, "rate", "genotype", "week"),
    "mixed model": _asked(_with_gaps, "rate", "genotype", "week"),
    "ranks": _asked(mice, "speed", "dose", ranks=True),
    "paired ranks": _asked(cells, "rate", "week", ranks=True),
    "trials": _asked(trials, "pupil", "cue"),
    "family": _asked(mice, "grip speed age", "genotype"),
    "shares": _asked(mice, "seized", "genotype"),
    "three shares": _asked(mice, "seized", "dose"),
    "logistic": _asked(mice, "seized", "genotype", covariates=["age"]),
    "counts": _asked(mice, "falls", "genotype"),
    "scores": _asked(mice, "score", "genotype"),
    "survival": _asked(mice, "days", "genotype"),
    "angles": _asked(mice, "phase", "genotype"),
    "one angle": _asked(mice, "phase", against=30),
    "correlation": _asked(mice, "speed", analysis="relate", predictors=["grip"]),
    "within units": _asked(cells, "rate", analysis="relate", predictors=["soma"]),
    "regression": _asked(mice, "speed", analysis="relate", predictors=["grip", "age", "dose"]),
    "prediction": _asked(mice, "grip speed", analysis="predict", target="genotype", permutations=100),
    "equivalence": _asked(mice, "speed", "genotype", analysis="equivalence", margin=1),
    "reliability": _asked(cells, "rate", "week", analysis="reliability"),
    "power": _asked(mice, "grip", "genotype", analysis="power"),
    "description": _asked(cells, "rate", "genotype", analysis="describe"),
}


def posed(name, frame=None, **changes):
    """Return the measure and the parameters of an example."""
    table, asked = QUESTIONS[name]
    outcomes = [Variable(name=each, **fields) for each, fields in _KINDS.items() if table is mice]
    measured = Measured(Table("table", table() if frame is None else frame), outcomes)
    return measured, DesignParameters(**asked | changes)


def written_up(name, folder, monkeypatch, frame=None, **changes):
    """Return an example's results, and what they report for a paper. No figure is drawn."""
    monkeypatch.setenv("NISSL_OUTPUT", str(folder))
    measured, asked = posed(name, frame, **changes)
    results = analysing.results_of(measured, analysing.prepare(measured, asked), asked)
    analysing.write_up(results, asked)
    return results, output.read_result(folder)
