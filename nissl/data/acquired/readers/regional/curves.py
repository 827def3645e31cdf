"""PET's time-activity curves: a row for each frame, and a column for each region."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd

from nissl.arrays import Floats
from nissl.data.acquired.acquisition import Acquisition, Claimed
from nissl.data.acquired.readers.regional.located import Located, subject_in
from nissl.data.acquired.readers.regional.names import bare, partners, sided
from nissl.files.listing import is_placeholder
from nissl.phrases import counted
from nissl.study.hints import Hint, hint_of

_UNIT = r"(s|sec|secs|seconds|min|mins|minutes)?"
_TIMES = {
    "start": re.compile(rf"(frame)?(times?)?start(times?)?{_UNIT}"),
    "end": re.compile(rf"(frame)?(times?)?(end|stop)(times?)?{_UNIT}"),
    "length": re.compile(rf"(frame)?(dur|duration|length){_UNIT}"),
    "middle": re.compile(rf"(frame)?(mid)?(frame)?times?(mid)?{_UNIT}"),
}
_OF_PET = re.compile(r"(?<![a-z])(pet|tacs?)(?![a-z])|time.?activity", re.I)
# PMOD puts the unit of the activity after the name of a column of times.
_ACTIVITY_UNIT = re.compile(r"\[[^\]]*(bq|ci|suv|g) ?/ ?(cc|ml)[^\]]*\]", re.I)
_NO_REGION = re.compile(r"weight|frame|blood|plasma|^column\d|^unnamed|std$|volume")
_OF_BLOOD = re.compile(r"(?<![a-z])(blood|plasma|aif)(?![a-z])", re.I)
_OF_CONTENT = re.compile(
    r"(?<![a-z])((recording|desc|seg)-[a-z0-9]+|blood|plasma|aif|tacs?|pet)(?![a-z])", re.I
)
_FEWEST_FRAMES, _MOST_FRAMES, _LONGEST_MINUTES = 8, 150, 300


@dataclass(frozen=True)
class Blood:
    """A scan's arterial samples. Times are in minutes. `table` has a column for plasma, and maybe others."""

    times: Floats
    table: pd.DataFrame


@dataclass(frozen=True)
class Curves:
    """`activity` has a row for each frame. Times are in minutes after the injection."""

    activity: pd.DataFrame
    middles: Floats
    lengths: Floats
    pairs: dict[str, tuple[str, str]] = field(default_factory=dict)
    """The left and right curves that a name without a side stands for."""
    blood: Blood | None = None

    def with_pairs(self) -> pd.DataFrame:
        """Return the activity, and the mean of each pair."""
        means = {
            name: self.activity[list(own)].mean(axis=1, skipna=False) for name, own in self.pairs.items()
        }
        return self.activity.join(pd.DataFrame(means, self.activity.index))


def add_pmod(found: Claimed, files: list[Path], root: Path) -> None:
    """Add PMOD's .tac files, which are tables with tabs."""
    for file in (each for each in files if each.suffix.lower() == ".tac" and not is_placeholder(each)):
        try:
            frame = pd.read_csv(file, sep="\t", index_col=False, encoding_errors="replace")
        except ValueError:
            frame = pd.DataFrame()
        own = curves_in([Located(frame, file.relative_to(root).as_posix(), (file,), ())])
        found.acquisitions += own
        found.warnings += [] if own else [f"{file.name} holds no curves in PMOD's layout, and is left out."]
        found.files.add(file)


def curves_in(tables: Sequence[Located]) -> list[Acquisition[Curves]]:
    found, sampled = [], {_scan_in(each.path): each for each in tables if _OF_BLOOD.search(_stem(each.path))}
    for table in tables:
        numbers = table.frame.select_dtypes("number")
        times = {
            role: name
            for name in numbers
            for role, form in _TIMES.items()
            if form.fullmatch(bare(_ACTIVITY_UNIT.sub("", name)))
        }
        clock = times.get("start") or times.get("middle")
        is_named = bool(_OF_PET.search(table.path) or _ACTIVITY_UNIT.search(" ".join(times.values())))
        # kinfitr's tables give each frame's start, length and weight.
        is_weighted = {"start", "length"} <= times.keys() and "weights" in map(bare, numbers)
        is_blood = "blood" in table.path.lower() or _OF_BLOOD.search(_stem(table.path))
        if not clock or not (is_named or is_weighted or "frame" in bare(clock)) or is_blood:
            continue
        # The clock starts again with each scan of a long table.
        scans = [rows for _, rows in table.frame.groupby((numbers[clock].diff() < 0).cumsum())]
        fixed = [name for name in table.frame if all(each[name].nunique() <= 1 for each in scans)]
        regions = [
            name
            for name in numbers
            if name not in (*fixed, *times.values()) and not _NO_REGION.search(bare(name))
        ]
        if len(regions) < 2 or not all(_are_frames(each[clock].to_numpy(float), is_named) for each in scans):
            continue
        person = next((name for name in fixed if hint_of(name) == Hint.INDIVIDUAL), "")
        for at, rows in enumerate(scans, 1):
            curves, said = _curves(rows, times, regions), rows[fixed].iloc[0].dropna().to_dict()
            drawn = [] if scans[1:] else list(filter(None, [sampled.get(_scan_in(table.path))]))
            curves = replace(curves, blood=_blood(drawn[0].frame) if drawn else None)
            read = [table, *drawn] if curves.blood else [table]
            minutes = curves.middles[-1] + curves.lengths[-1] / 2
            found.append(
                Acquisition(
                    "regional_curves",
                    f"{table.path}:{at}" if scans[1:] else table.path,
                    curves,
                    f"{counted(len(regions), 'region')}, {len(curves.middles)} frames over {minutes:.0f} min",
                    str(said.pop(person, "")) or subject_in(table.path),
                    {str(name): value for name, value in said.items()},
                    names=[*curves.pairs, *regions],
                    files=[file for each in read for file in each.files],
                    tables=[name for each in read for name in each.names],
                )
            )
    return found


def _stem(path: str) -> str:
    return PurePosixPath(path).stem


def _scan_in(path: str) -> tuple[str, ...]:
    """Return the words of a path that say whose scan it is, which its curves and its blood share."""
    own = _OF_CONTENT.sub("", str(PurePosixPath(path).with_suffix("")))
    return tuple(re.findall(r"[^\W_]+", own.casefold()))


def _blood(frame: pd.DataFrame) -> Blood | None:
    numbers = frame.select_dtypes("number")
    clock = next((name for name in numbers if "time" in bare(name)), "")
    if not clock or len(numbers) < _FEWEST_FRAMES or numbers.shape[1] < 2:
        return None
    rows = numbers.dropna(subset=clock).sort_values(clock)
    times = rows.pop(clock).to_numpy(float)
    return Blood(times / (60 if times[-1] > _LONGEST_MINUTES else 1), rows)


def _are_frames(times: Floats, may_be_even: bool) -> bool:
    """Return whether these can be PET's frames, which mostly lengthen as the tracer decays."""
    steps = np.diff(times)
    is_rising = _FEWEST_FRAMES <= len(times) <= _MOST_FRAMES and bool((steps >= 0).all())
    return is_rising and bool(may_be_even or steps[-1] > 2 * steps[0])


def _curves(rows: pd.DataFrame, times: dict[str, str], regions: list[str]) -> Curves:
    own = {role: rows[name].to_numpy(float) for role, name in times.items()}
    clock = own["start" if "start" in own else "middle"]
    # No scan lasts under five minutes or over five hours.
    own = {role: values / (60 if clock[-1] > _LONGEST_MINUTES else 1) for role, values in own.items()}
    if "start" in own:
        steps = np.diff(own["start"])
        lengths: Floats = own["length"] if "length" in own else np.r_[steps, steps[-1]]
        lengths = own["end"] - own["start"] if "end" in own else lengths
        middles = own["start"] + lengths / 2
    else:
        middles = own["middle"]
        lengths = own["length"] if "length" in own else np.asarray(np.gradient(middles))
    kept = lengths > 0
    taken = set(map(bare, regions))
    pairs = {name: pair for pair in partners(regions) if bare(name := sided(pair[0])[0]) not in taken}
    return Curves(rows.loc[kept, regions].astype(float), middles[kept], lengths[kept], pairs)
