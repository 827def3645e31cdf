"""What the names of files and folders say about who was recorded, and under what condition."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

import pandas as pd

from nissl.data.signals.sidecars import entities

_DATE = re.compile(
    r"(?<!\d)(?:19|20)\d\d([-_.]?)[01]\d\1[0-3]\d(?:[-_T ]?\d\d[-_.:]?\d\d(?:[-_.:]?\d\d)?)?(?!\d)"
)
_TOKEN = re.compile(r"([^\W\d_]+)[-_ ]?(\d+)|([^\W\d_]+)|(\d+)")
_PERSON = re.compile(r"sub|subj|subject|participant|id")
_SESSION = re.compile(r"ses|sess|session|visit|day|night|week|month")
_RUN = re.compile(r"r|run|block|trial|part|seg|segment|chunk")
_NUMBERED_KIND = re.compile(r"group|site|cohort|batch|cond|condition|dose|exp|experiment|study")
_TASK = re.compile(r"rest\w*|task|e[oc]|(eyes?)?(open|closed?)|eyes?|oddball|sleep|a?wake|motor|imagery")
_STATE = re.compile(
    r"(meds?|drug|dbs|stim)?(on|off)(meds?)?|pre|post|before|after|baseline|followup|drug|placebo|sham"
)
_GROUP = re.compile(r"patients?|controls?|ctrl?|ctl|healthy|hc|ad|pd|mci|mdd|ftd|adhd|asd|sz|ko|wt|young|old")
_MOST_GROUPS = 6
SITTING_MINUTES = 20


@dataclass
class Naming:
    """`words` are the other words of the path, and `leading` those of them that come before the id."""

    subject: str
    session: str = ""
    run: str = ""
    activity: str = ""
    condition: str = ""
    group: str = ""
    words: list[str] = field(default_factory=list)
    leading: list[str] = field(default_factory=list)
    is_timed: bool = False
    """Whether only the time in its name says whose it is."""


def bids_naming(file: Path) -> Naming | None:
    found = {key: value for part in (*file.parts[:-1], file.stem) for key, value in entities(part).items()}
    if "sub" not in found or ("task" not in found and not re.search(r"_(i?eeg|meg)$", file.stem)):
        return None
    session = f"ses-{found['ses']}" if "ses" in found else ""
    kinds = " ".join(f"{key}-{found[key]}" for key in ("acq", "proc", "desc") if key in found)
    run = f"run-{found['run']}" if "run" in found else ""
    return Naming(f"sub-{found['sub']}", session, run, found.get("task", ""), kinds)


def plain_namings(files: Sequence[Path], listed: Callable[[list[str]], int]) -> list[Naming]:
    """`listed` counts how many of some ids a table has. The reading that a table bears out best is taken."""
    tokens = [_tokens(file) for file in files]
    everywhere = set.intersection(*({text for text, _, _ in each} for each in tokens))
    # Of two pseudonyms in one path, the rarer is the person's.
    uses = Counter(
        text for each in tokens for text, word, _ in each if word == "person" and text not in everywhere
    )
    readings = [
        [_parse(file, own, everywhere, pseudonyms) for file, own in zip(files, tokens, strict=True)]
        for pseudonyms in ([uses, Counter[str]()] if uses else [uses])
    ]
    namings = max(readings, key=lambda reading: listed([each.subject for each in reading]))
    stems, folders = [file.stem for file in files], [file.parent.name for file in files]
    if not any(re.search(r"\d", each.subject) for each in namings):
        repeats = Counter(stems)
        mostly = sum(repeats[stem] > 1 for stem in stems) > len(stems) / 2
        for naming, stem, folder in zip(namings, stems, folders, strict=True):
            if _is_kind(folder.casefold()):
                naming.leading = [folder] if _GROUP.fullmatch(folder.casefold()) else []
            elif mostly:  # anna/rest.edf and ben/rest.edf
                naming.subject, naming.words = folder, [stem]
            elif repeats[stem] > 1:
                naming.leading = [folder]
    _tell_namesakes_apart(namings, listed)
    _undo_chance_matches(stems, namings, listed)
    best = listed([each.subject for each in namings])
    if listed(stems) > best and listed(stems) >= listed(folders):
        # A row for each file does not make two people of "P1_on" and "P1_off", but a year is nobody.
        subjects = {each.subject for each in namings}
        if len(subjects) == len(files) or all(re.fullmatch(r"(19|20)\d\d", each) for each in subjects):
            for naming, stem in zip(namings, stems, strict=True):
                naming.subject, naming.session = stem, ""
    elif listed(folders) > best:
        namings = [
            Naming(folder, words=[stem.replace(folder, "").strip("_- ")])
            for folder, stem in zip(folders, stems, strict=True)
        ]
    if not listed([each.subject for each in namings]):
        _join_sittings(files, namings)
    _sort_words(namings)
    return namings


def _join_sittings(files: Sequence[Path], namings: list[Naming]) -> None:
    """Make runs of one person of the files that are named by nothing but times which follow each other closely."""
    timed = defaultdict(list)
    for file, naming in zip(files, namings, strict=True):
        digits = re.sub(r"\D", "", found[0]) if (found := _DATE.search(file.stem)) else ""
        start = pd.to_datetime(digits[:12], format="%Y%m%d%H%M", errors="coerce")
        if len(digits) >= 12 and re.sub(r"\D", "", naming.subject) == digits and not pd.isna(start):
            timed[file.parent, re.sub(r"[\d_]", "", naming.subject)].append((start, digits, naming))
    for own in timed.values():
        own.sort(key=lambda each: each[1])
        for (before, _, earlier), (after, _, later) in pairwise(own):
            if after - before <= pd.Timedelta(minutes=SITTING_MINUTES):
                earlier.run, earlier.is_timed = earlier.run or "1", True
                later.subject, later.run, later.is_timed = earlier.subject, str(int(earlier.run) + 1), True


def _is_kind(word: str) -> bool:
    return any(pattern.fullmatch(word) for pattern in (_TASK, _STATE, _GROUP))


def _tokens(file: Path) -> list[tuple[str, str, str]]:
    """Each piece as it is spelled, its letters and its digits."""
    found = []
    for match in _TOKEN.finditer(_DATE.sub("/", file.with_suffix("").as_posix())):
        word, digits = (match[1] or match[3] or "").casefold(), match[2] or match[4] or ""
        if match[1] and (_TASK.fullmatch(word) or _STATE.fullmatch(word)):
            found += [(match[1], word, ""), (digits, "", digits)]
        else:
            found.append((match[0], word, digits))
    return list(dict.fromkeys(found))


def _parse(
    file: Path, tokens: list[tuple[str, str, str]], everywhere: set[str], pseudonyms: Counter[str]
) -> Naming:
    ids = [
        each
        for each in tokens
        if each[2] and not any(kind.fullmatch(each[1]) for kind in (_SESSION, _NUMBERED_KIND))
    ]
    ids = [each for each in ids if not _RUN.fullmatch(each[1])] or [each for each in ids if each[1] == "r"]
    ranked = sorted(
        ids,
        key=lambda each: (
            not _PERSON.fullmatch(each[1]),
            each[1] not in ("s", "p"),
            pseudonyms[each[0]] or math.inf,
            each[0] in everywhere,
        ),
    )
    if not ranked:
        # "anna_on" and "anna_off" are one person.
        kinds = [
            text for text, word, digits in tokens if _is_kind(word) or (digits and _SESSION.fullmatch(word))
        ]
        rest = [each for each in _TOKEN.finditer(file.stem) if each[0] not in kinds]
        return Naming("_".join(each[0] for each in rest) or file.stem, words=kinds)
    naming, at = Naming(ranked[0][0]), tokens.index(ranked[0])
    for position, (text, word, digits) in enumerate(tokens):
        if position == at:
            continue
        if digits and _SESSION.fullmatch(word):
            naming.session = f"{naming.session} {text}".strip()
        elif digits and (_RUN.fullmatch(word) or (not word and position > at)):
            naming.run = text
        elif text not in everywhere or _TASK.fullmatch(word):
            naming.words.append(text)
            if (position < at or _GROUP.fullmatch(word)) and not (
                _TASK.fullmatch(word) or _STATE.fullmatch(word)
            ):
                naming.leading.append(text)
    return naming


def _by_subject(namings: list[Naming], value: Callable[[Naming], str]) -> dict[str, set[str]]:
    found = defaultdict(set)
    for naming in namings:
        found[naming.subject].add(value(naming).casefold())
    return found


def _tell_namesakes_apart(namings: list[Naming], listed: Callable[[list[str]], int]) -> None:
    """patients/01 and controls/01 are two people, unless a table lists one person 01."""
    if all(len(each) == 1 for each in _by_subject(namings, lambda each: " ".join(each.leading)).values()):
        return
    longer = ["_".join([*each.leading, each.subject]) for each in namings]
    grouped = any(_GROUP.fullmatch(word.casefold()) for each in namings for word in each.leading)
    if grouped or listed(longer) >= listed([each.subject for each in namings]):
        for naming, subject in zip(namings, longer, strict=True):
            naming.subject = subject


def _undo_chance_matches(stems: list[str], namings: list[Naming], listed: Callable[[list[str]], int]) -> None:
    """Part files that share only the beginning of a random id, or a date, as 240105_anna and 240105_ben do.

    A word for a condition comes again with other people, so one that does not tells whose a file is. An id that a
    table lists, or that is numbered after a usual prefix as P01 is, holds whatever follows it.
    """
    subjects = [each.subject for each in namings]
    pieces = [
        [
            text
            for text, word, _ in _tokens(Path(f"{stem}.file"))
            if not _is_kind(word) and text not in subject
        ]
        for stem, subject in zip(stems, subjects, strict=True)
    ]
    holders = Counter(
        text for text, _ in {(text, who) for own, who in zip(pieces, subjects, strict=True) for text in own}
    )
    marks = [frozenset(text for text in own if holders[text] == 1) for own in pieces]
    people: dict[str, set[frozenset[str]]] = defaultdict(set)
    for subject, mark in zip(subjects, marks, strict=True):
        people[subject].add(mark)
    prefixes = Counter(re.sub(r"\d", "", each) for each in people)
    is_numbered = max((count for prefix, count in prefixes.items() if prefix), default=0) >= len(people) / 2
    if is_numbered or 2 * sum(map(bool, marks)) <= len(marks) or 2 * listed(subjects) > len(people):
        return
    is_rare = 2 * sum(len(each) > 1 for each in people.values()) < len(people)
    for naming, stem, mark in zip(namings, stems, marks, strict=True):
        is_dated = re.fullmatch(r"\d\d[01]\d[0-3]\d", naming.subject) and any(map(str.isalpha, mark))
        if len(own := people[naming.subject]) > 1 and all(own) and (is_rare or is_dated) and len(people) > 2:
            is_alone = marks.count(mark) == 1
            naming.subject = stem if is_alone else "_".join([naming.subject, *sorted(mark)])


def _sort_words(namings: list[Naming]) -> None:
    """A word that changes within a person is a condition, and one that changes between people a group."""
    files = Counter(each.subject for each in namings)
    uses = Counter(
        (each.subject, word) for each in namings for word in {word.casefold() for word in each.words}
    )
    changing = {word for (subject, word), count in uses.items() if count < files[subject]}
    lasting, states = {}, {}
    for naming in namings:
        tasks = [word for word in naming.words if _TASK.fullmatch(word.casefold())]
        others = [word for word in naming.words if word not in tasks]
        naming.activity = " ".join(tasks)
        naming.condition = " ".join(word for word in others if word.casefold() in changing)
        lasting[naming.subject] = " ".join(word for word in others if word.casefold() not in changing)
        letters = match[0] if (match := re.match(r"[^\W\d_]+(?=[-_ ]?\d)", naming.subject)) else ""
        states[naming.subject] = "" if _PERSON.fullmatch(letters.casefold()) else letters
    for groups in (lasting, states):
        sizes = Counter(name.casefold() for name in groups.values())
        # A word that only one person has may be their name.
        if "" not in sizes and 2 <= len(sizes) <= _MOST_GROUPS and min(sizes.values()) >= 2:
            for naming in namings:
                naming.group = groups[naming.subject]
            return
