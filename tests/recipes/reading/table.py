"""The tables of questions under questions/, and the short form in which they give a plan.

    [wheel]                          the profile for the lines below
    question => outcome
      > follow-up => outcome         revises the last question that is not indented

An outcome is "asks", "refuses", or calls joined by " & ", such as
`decode choice[1, -1] goCueTime[0, 0.5] where(contrast > 0)`. A window between two events reads
`first..second`, and parameters at their defaults are left out. A follow-up that changes nothing is
asked about, as in a run, unless the same plan is expected.
"""

import re
from pathlib import Path
from typing import NamedTuple

from nissl.errors import InputError
from nissl.recipes import catalog
from nissl.recipes.reading import Unable, Unclear, read

_VERBS = {
    "classify_subjects": "classify",
    "band_power": "power",
    "decode_trials": "decode",
    "raster_psth": "psth",
    "search_eeg_models": "search",
    "search_spike_models": "search",
}
_SHOWN_APART = ("named_test", "target", "groups", "event", "start", "until", "stop")


class Case(NamedTuple):
    profile: str
    earlier: str
    question: str
    expected: str

    def __str__(self):
        return f"{self.profile}: {self.question}"


def cases(name):
    found, profile, first = [], "", ""
    for line in (
        (Path(__file__).parent / "questions" / f"{name}.txt").read_text(encoding="utf-8").splitlines()
    ):
        if heading := re.fullmatch(r"\[(.+)\]", line):
            profile = heading[1]
        elif line.strip() and not line.startswith("#"):
            question, expected = (part.strip() for part in line.split(" => "))
            if question.startswith("> "):
                found.append(Case(profile, first, question[2:], expected))
            else:
                found.append(Case(profile, "", first := question, expected))
    return found


def outcome(case, profile):
    try:
        earlier = read(case.earlier, profile)[0] if case.earlier else []
        found = read(case.question, profile, earlier)[0]
        return "asks" if found == earlier and case.expected == "asks" else short(found)
    except Unable:
        return "refuses"
    except Unclear:
        return "asks"
    except InputError:
        return "refuses"


def short(calls):
    return " & ".join(map(_short, calls))


def _short(call):
    values, fields = call.parameters, catalog.find(call.recipe).parameters.model_fields
    parts = [
        _VERBS.get(call.recipe, call.recipe),
        values.get("target", "") + (f"[{', '.join(values['groups'])}]" if values.get("groups") else ""),
    ]
    if "event" in values:
        offsets = f"[{values['start']:g}, {values['stop']:g}]" if values["start"] or values["stop"] else ""
        parts.append(values["event"] + (f"..{values['until']}" if values["until"] else "") + offsets)
    for name, value in sorted(values.items()):
        if (
            name not in _SHOWN_APART or (name in ("start", "stop") and "event" not in values)
        ) and value != fields[name].default:
            items = sorted(value) if name.endswith("where") else value
            parts.append(f"{name}({', '.join(items) if isinstance(value, list) else value})")
    return " ".join(filter(None, parts))


def is_same(found, expected):
    """Return whether two outcomes are the same but for the order of groups, values and steps."""
    steps = [
        sorted(sorted(re.findall(r"[\w.!=<>-]+|\|", step.casefold())) for step in each.split(" & "))
        for each in (found, expected)
    ]
    return steps[0] == steps[1]
