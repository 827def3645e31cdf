"""Tables with a row for each person and a column for each region, as asegstats2table and aparcstats2table write."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import NamedTuple

import pandas as pd

from nissl.data.acquired.acquisition import Acquisition
from nissl.data.acquired.readers.regional.located import Located
from nissl.data.acquired.readers.regional.names import BOTH, bare, count_anatomical, in_full, sided, spoken
from nissl.phrases import counted, listed
from nissl.study.hints import Hint, hint_of
from nissl.tables.table import as_label

HEAD_SIZE = "eTIV"
TIME_POINT = "timepoint"
ABOUT = {
    HEAD_SIZE: "Head size: intracranial volume (ICV, TIV)",
    TIME_POINT: "Time point: scan, session or visit",
}
CORTEX = "whole cortex"
UNNAMED = "value"
_HEAD_SIZE = re.compile(r"e?tiv|e?icv|(estimated)?(total)?intracranialvol(ume)?")
_OF_IMAGING = ("FA", "MD", "RD", "SUVR", "SUV", "BPnd", "CBF")
_QUANTITIES = {"thickavg": "thickness", "surfavg": "area", "vol": "volume", "meancurv": "curvature"}
_QUANTITIES |= {each: each for each in ("thickness", "area", "volume")}
_QUANTITIES |= {each.lower(): each for each in _OF_IMAGING}
_TOTALS = {
    "meanthickness": CORTEX,
    "whitesurfarea": CORTEX,
    "cortexvol": CORTEX,
    "cerebralwhitemattervol": "white matter",
    "corticalwhitemattervol": "white matter",
    "totalgrayvol": "grey matter",
    "subcortgrayvol": "subcortical grey matter",
    "brainsegvol": "total brain",
}
_NO_REGION = re.compile(r"brainseg|supratent|maskvol|holes|numvert|choroidvol")
_TISSUES = re.compile(r"ctx[-_]|[-_](proper|area)$", re.I)
_FEWEST_SIDED = 6
_OF_ENIGMA = {
    "LatVent": "Lateral-Ventricle",
    "Thickness": "MeanThickness_thickness",
    "SurfArea": "WhiteSurfArea_area",
}


class Key(NamedTuple):
    """What a number is. `atlas` is FreeSurfer's name for a parcellation other than its usual ones."""

    quantity: str
    region: str
    side: str = ""
    atlas: str = ""

    @property
    def is_total(self) -> bool:
        return self.region in _TOTALS.values()


Values = dict[Key, float]


def is_head_size(name: str) -> bool:
    return bool(_HEAD_SIZE.fullmatch(bare(name)))


def key_of(name: str, quantity: str, side: str = "", atlas: str = "") -> Key | None:
    """Return what a column or a row of FreeSurfer's holds, or None if it is no part of the brain."""
    region, own_side = sided(name)
    if total := _TOTALS.get(bare(region)):
        return Key("volume" if bare(region).endswith("vol") else quantity, total, own_side or side)
    if _NO_REGION.search(bare(region)):
        return None
    region = " ".join(re.split(r"[-_\s]+", _TISSUES.sub("", region))).strip()
    return Key(quantity, region if region.isupper() else region.lower(), own_side or side, atlas)


def atlas_in(name: str) -> str:
    """Return the parcellation in such as lh.aparc.a2009s.thickness."""
    return next((each for each in ("a2009s", "DKTatlas", "wmparc") if each.lower() in name.lower()), "")


def ways_to_say(keys: Iterable[Key]) -> dict[str, str]:
    """Return the region that each phrase names. With a side, a phrase would hide a table's own column."""
    return {form: region for region in dict.fromkeys(key.region for key in keys) for form in spoken(region)}


def described(keys: Iterable[Key]) -> tuple[str, list[str]]:
    """Return a summary of what was measured, and the names that a question may use."""
    keys = sorted(keys, key=lambda key: key.atlas)
    regions = {(key.region, key.side) for key in keys if not key.is_total}
    quantities = listed(dict.fromkeys(key.quantity for key in keys))
    names = [*ways_to_say(keys), *(f"{BOTH} {each}" for each in ways_to_say(key for key in keys if key.side))]
    return f"{quantities} in {counted(len(regions), 'region')}", names


def person_and_time(id: str) -> tuple[str, dict[str, str | float]]:
    """Return whose scan it is, and its time point as a column. A longitudinal run is called VISIT.long.TEMPLATE.

    >>> person_and_time("P1_02.long.P1_base"), person_and_time("P1")
    (('P1', {'timepoint': 2}), ('P1', {}))
    """
    visit, is_long, template = id.partition(".long.")
    if not is_long:
        return id, {}
    person = re.sub(r"(?i)^(base|template)[-_.]|[-_.]?(base|template)$", "", template) or template
    if person not in visit:
        return template, {}
    time = visit.replace(person, "", 1).strip("-_.") or "baseline"
    return person, {TIME_POINT: int(time) if time.isdecimal() else time}


@dataclass
class _Person:
    """The rows of one scan, from all the tables that have one."""

    id: str
    name: str
    values: Values = field(default_factory=dict)
    columns: dict[str, str | float] = field(default_factory=dict)
    tables: list[Located] = field(default_factory=list)

    def can_take(self, values: Values, columns: Mapping[str, str | float]) -> bool:
        is_repeat = any(key in self.values and not key.is_total for key in values)
        texts = {name: value for name, value in columns.items() if isinstance(value, str)}
        return not is_repeat and all(self.columns.get(name, value) == value for name, value in texts.items())


def people_in(tables: Sequence[Located]) -> list[Acquisition[Values]]:
    """Return each person's regional measures. The tables can still be asked about as tables."""
    people: dict[str, list[_Person]] = {}
    for table in tables:
        keys = _regions(table)
        if not keys or not (id_column := _id_column(table.frame, keys)):
            continue
        others = {
            name: HEAD_SIZE if is_head_size(name) else name
            for name in table.frame
            if name not in keys and name != id_column and key_of(name, "")
        }
        for row in table.frame.dropna(subset=id_column).to_dict("records"):
            values = {key: float(row[name]) for name, key in keys.items()}
            columns = {new: row[name] for name, new in others.items() if pd.notna(row[name])}
            own = people.setdefault(id := as_label(row[id_column]), [])
            person = next((each for each in own if each.can_take(values, columns)), None)
            if not person:
                own.append(person := _Person(id, f"{table.path}:{id}" + (f" {len(own) + 1}" if own else "")))
            person.values |= values
            person.columns |= columns
            person.tables.append(table)
    every = [person for own in people.values() for person in own]
    summary, names = described(dict.fromkeys(key for each in every for key in each.values))
    return [
        Acquisition(
            "regional_measures",
            each.name,
            each.values,
            summary,
            person_and_time(each.id)[0],
            person_and_time(each.id)[1] | each.columns,
            names=names,
            files=[file for table in each.tables for file in table.files],
            tables=[name for table in each.tables for name in table.names],
            is_certain=all(key.quantity != UNNAMED for key in each.values),
            descriptions=ABOUT,
        )
        for each in every
    ]


def _regions(table: Located) -> dict[str, Key]:
    """Return what each regional column holds, or nothing if this is another kind of table."""
    frame = table.frame
    numbers = [str(name) for name in frame.select_dtypes("number")]
    spelled = _spelled_out(numbers)
    corner = str(frame.columns[0]) if numbers else ""
    is_freesurfer = bool(re.match(r"Measure:|[lr]h\.", corner))
    if sum(bool(sided(name)[1]) for name in spelled.values()) < (2 if is_freesurfer else _FEWEST_SIDED):
        return {}
    titles = [corner, PurePosixPath(table.path).name] if is_freesurfer else [table.path]
    usual = next(filter(None, (_quantity_in(each)[0] for each in titles)), "")
    keys, is_labelled = {}, {}
    for name in (
        each for each in numbers if not (is_freesurfer and each == corner) and not is_head_size(each)
    ):
        # In FreeSurfer's table of volumes, the accumbens is called an area.
        quantity, rest = ("", name) if "accumbens-area" in name.lower() else _quantity_in(spelled[name])
        if key := key_of(rest, quantity or usual or UNNAMED, atlas=atlas_in(" ".join(titles))):
            keys[name], is_labelled[name] = key, bool(quantity)
    has_anatomy = count_anatomical(spelled[name] for name in keys) >= _FEWEST_SIDED
    if not (has_anatomy or is_freesurfer or any(key.quantity in _OF_IMAGING for key in keys.values())):
        return {}
    if not usual and any(
        key.region == "hippocampus" and frame[name].median() > 1000 for name, key in keys.items()
    ):
        keys = {
            name: key._replace(quantity=key.quantity.replace(UNNAMED, "volume")) for name, key in keys.items()
        }
    # Age and scores stand beside the regions, and only a side, a quantity or anatomy tells them apart.
    return {
        name: key
        for name, key in keys.items()
        if key.side or key.is_total or is_labelled[name] or count_anatomical([name]) or _is_midline(name)
    }


def _spelled_out(names: Sequence[str]) -> dict[str, str]:
    """Return each name as FreeSurfer has it. ENIGMA's tables shorten a pair to such as Lhippo and Rhippo."""
    spelled = {name: name for name in names}
    for short in (name[1:] for name in names if name.startswith("L") and f"R{name[1:]}" in spelled):
        region = _OF_ENIGMA.get(short) or in_full(short)
        if region != short or (short.islower() and short.isalpha() and count_anatomical([short])):
            spelled |= {f"L{short}": f"Left-{region}", f"R{short}": f"Right-{region}"}
    return spelled


def _is_midline(name: str) -> bool:
    return bool(re.search(r"ventricle|brain.?stem|^[gbs]?cc(_|$)|vermis|hypointens|chiasm|^csf$", name, re.I))


def _quantity_in(name: str) -> tuple[str, str]:
    """Return the quantity that a name states, and the name without it."""
    for word in reversed(list(re.finditer("[A-Za-z0-9]+", name))):
        if quantity := _QUANTITIES.get(word[0].lower()):
            return quantity, (name[: word.start()] + name[word.end() :]).strip("_-. ") or name
    return "", name


def _id_column(frame: pd.DataFrame, keys: Mapping[str, Key]) -> str:
    others = [str(name) for name in frame if name not in keys and frame[name].dtype.kind != "f"]
    named = [name for name in others if hint_of(name).is_id and frame[name].nunique() > len(frame) / 12]
    distinct = [name for name in others if frame[name].is_unique]
    individuals = sorted(named, key=lambda name: hint_of(name) != Hint.INDIVIDUAL)
    return next(iter([*individuals, *distinct]), "")
