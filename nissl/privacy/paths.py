"""Finds the people whom files and folders are named after.

A word that is no common word is taken for a name, unless the paths show it to be a label: a label is shared by several
people, and a name is not.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import PurePath
from typing import NamedTuple

from nissl.privacy import fields
from nissl.privacy.identifiers import Identifiers
from nissl.privacy.mirror import ENDING
from nissl.privacy.text import dates, dictionary
from nissl.privacy.text.scrubber import Scrubber
from nissl.privacy.text.words import TOKEN, fold, words

_RECORDINGS = {".edf", ".bdf", ".vhdr", ".set", ".fif", ".dcm", ".ima", ".nii", ".snirf"}
# Programs name these files, or cells do.
_NEVER_PERSONAL = {".npy", ".swc", ".py", ".ipynb", ".m", ".r", ""}
_CODE = re.compile(r"(?i)(?<![a-z])(sub|subj|subject|participant|patient|pat|pt|id|vp|s|p)[-_ ]?(\d+)")
_GAP = re.compile(r"[ _^.'’-]?|[,.] |,_?")
_DAY = re.compile(r"(?<!\d)(\d{4}[-_.]?\d\d[-_.]?\d\d|\d\d[-_.]?\d\d[-_.]?\d{4})(?:[-_T ]\d{6})?(?!\d)")
_FEWEST_MEMBERS = 5


class _Place(NamedTuple):
    """The name of a file without its ending, or of a folder, `depth` levels below the source."""

    depth: int
    text: str


class _Run(NamedTuple):
    place: _Place
    start: int
    end: int

    @property
    def spelled(self) -> str:
        return self.place.text[self.start : self.end]

    @property
    def shape(self) -> tuple[int, str, str]:
        """What stands around it, with numbers made alike."""
        around = (self.place.text[: self.start], self.place.text[self.end :])
        before, after = (re.sub(r"\d+", r"\\d+", re.escape(text.casefold())) for text in around)
        return self.place.depth, before, after


def learn(source: PurePath, files: Sequence[PurePath], known: Identifiers) -> None:
    """Add to `known` the names, birth dates and record numbers in the paths of a source's files."""
    paths = {
        file: _places(file.relative_to(source.parent)) for file in files if file.is_relative_to(source.parent)
    }
    places = {place for own in paths.values() for place in own}
    above = {_Place(-1, text) for text in source.parent.parts}
    has_recordings = any(map(_is_recording, paths))
    of_animals = known.of_animals or any(fields.names_animal(place.text) for place in places)
    runs: list[_Run] = []
    if known.of_people or not of_animals:
        ordinary = {word for text in known.ordinary for word in words(text)}
        runs = _names(paths, ordinary, is_clinical=known.of_people or has_recordings)
        runs += _names_above(above, source.parent.name if source in paths else "", ordinary)
    _note(runs, known)
    known.of_people |= has_recordings and not of_animals
    named = Scrubber(Identifiers(names=known.names, ordinary=known.ordinary, linked=known.linked))
    personal = {place for place in places | above if named.spans(place.text)}
    for place in personal | {own[-1] for own in paths.values() if personal.intersection(own[1:])}:
        _note_numbers(place.text, known)
    scrubber = Scrubber(known)
    for place in places | above:
        found = [place.text[start:end] for start, end, _ in scrubber.spans(place.text)]
        known.linked.update(each for each in found if not any(each in other for other in {*found} - {each}))


def names_among(labels: list[str], known: Identifiers) -> set[str]:
    """Find the names among labels that stand side by side as files do, such as the titles of sheets."""
    paths = {PurePath(f"{at}.sheet"): [_Place(1, label)] for at, label in enumerate(labels)}
    ordinary = {word for text in known.ordinary for word in words(text)}
    return set() if known.of_animals else {run.spelled for run in _names(paths, ordinary, is_clinical=False)}


def _places(path: PurePath) -> list[_Place]:
    parts = [*path.parts[:-1], "" if _ending(path) in _NEVER_PERSONAL else ENDING.sub("", path.name, count=1)]
    # Below a BIDS subject or in a Zarr store, a standard chooses the names.
    last = next((at for at, part in enumerate(parts) if re.match(r"sub-|.*\.zarr$", part)), len(parts))
    return [
        _Place(depth, re.sub(r"^(sub-[^_]*).*", r"\1", part))
        for depth, part in enumerate(parts[: last + 1])
        if part and not part.startswith((".", "sub-emptyroom"))
    ]


def _ending(path: PurePath) -> str:
    return PurePath(path.name.lower().removesuffix(".gz")).suffix


def _is_recording(path: PurePath) -> bool:
    return _ending(path) in _RECORDINGS


def _names(paths: dict[PurePath, list[_Place]], ordinary: set[str], is_clinical: bool) -> list[_Run]:
    recorded = {place for file, own in paths.items() if _is_recording(file) for place in own}
    # A lower-case word that names a whole folder is the study's name.
    recorded -= {own[0] for own in paths.values() if len(own) > 1 and own[0].depth == 0}
    places = {place for own in paths.values() for place in own}
    recorded |= _in_lower_case(paths, ordinary, is_clinical)
    suspects = {place: _suspects(place, ordinary, 1 if place in recorded else 2) for place in places}
    labels = _labels(paths, suspects)
    runs = [
        run
        for place, tokens in suspects.items()
        for run in _runs(
            place, [token for token in tokens if fold(token[0]) not in labels], labels | ordinary
        )
    ]
    return _by_siblings(runs, places, labels | ordinary, is_clinical)


def _in_lower_case(paths: dict[PurePath, list[_Place]], ordinary: set[str], is_clinical: bool) -> set[_Place]:
    """Find levels at which most names are unusual words. That of a file needs two: "moca" and "updrs" are tests."""
    levels: dict[tuple[int, str], set[_Place]] = defaultdict(set)
    for own in paths.values():
        for place, inside in zip(own, [*own[1:], None], strict=False):
            levels[place.depth, ""].add(place)
            # People's folders hold files of the same names.
            if inside and is_clinical:
                levels[place.depth, inside.text].add(place)
    found = set()
    for (_, content), places in levels.items():
        unusual = {place for place in places if len(_suspects(place, ordinary, 1)) > (0 if content else 1)}
        if len(unusual) >= max(3, len(places) / 2):
            found |= places
    return found


def _suspects(place: _Place, ordinary: set[str], least: int) -> list[re.Match[str]]:
    tokens = [token for token in TOKEN.finditer(place.text) if fold(token[0]) not in ordinary]
    weights = {token: dictionary.weight(token[0]) for token in tokens}
    # "John_Smith" is two common words, and still a name.
    paired = [
        token
        for first, second in pairwise(tokens)
        if _GAP.fullmatch(place.text[first.end() : second.start()])
        and all(dictionary.standing(each[0]) in ("either", "proper") for each in (first, second))
        and max(weights[first], weights[second])
        and min(len(first[0]), len(second[0])) > 2
        for token in (first, second)
    ]
    return [token for token in tokens if (weights[token] >= least or token in paired) and not _is_code(token)]


def _is_code(token: re.Match[str]) -> bool:
    """Say whether the letters belong to a number, as in NDARAB12, Camk2a or an author with a year."""
    number = r"\d{3}|\d+[A-Z]" if token[0].isupper() else r"\d+[a-z]|(19|20)\d\d(?!\d)"
    return bool(re.match(number, token.string[token.end() :])) and dictionary.standing(token[0]) == "unknown"


def _labels(paths: dict[PurePath, list[_Place]], suspects: dict[_Place, list[re.Match[str]]]) -> set[str]:
    """Find the suspect words that several people share."""
    codes, members, partners, below = (defaultdict(set) for _ in range(4))  # type: ignore[var-annotated]
    rating: dict[str, tuple[int, int]] = {}
    for own in paths.values():
        text = "/".join(place.text for place in own)
        found = [(place, token) for place in own for token in suspects[place]]
        for at, (place, token) in enumerate(found):
            word = fold(token[0])
            rating[word] = (dictionary.weight(token[0]), -at)
            codes[word].update(int(number) for _, number in _CODE.findall(text))
            if token[0].islower() and dictionary.standing(word) != "proper":
                members[word].add(tuple(re.findall(r"\d+", _DAY.sub("", text))))
            partners[word].update(fold(other[0]) for _, other in found if fold(other[0]) != word)
            deeper = tuple(other[0] for there, other in found if there.depth > place.depth)
            # A folder with a full name is a person's, whoever is in it.
            if (
                deeper
                and len(suspects[place]) == 1
                and max(map(dictionary.weight, deeper)) >= rating[word][0]
            ):
                below[word].add(deeper)
    labels = {word for word in rating if len(codes[word]) > 1 or len(members[word]) >= _FEWEST_MEMBERS}
    # A person has one name, so words that take turns beside one code are that person's tasks.
    coded = defaultdict(set)
    for word in rating.keys() - labels:
        for code in codes[word]:
            coded[code].add(word)
    labels |= {word for own in coded.values() for word in own if own - partners[word] - {word}}
    labels |= {word for word in rating if _is_crossed(word, partners, rating)}
    return labels | {
        word for word in rating if len({each for each in below[word] if not _within(each, labels)}) > 1
    }


def _within(spelled: tuple[str, ...], labels: set[str]) -> bool:
    return all(fold(word) in labels for word in spelled)


def _is_crossed(word: str, partners: dict[str, set[str]], rating: dict[str, tuple[int, int]]) -> bool:
    """Say whether the word is one of a few, such as tasks, that each go with most of the other words."""
    own = partners[word]
    if dictionary.standing(word) == "proper" or len(own) < max(2, len(rating) / 2):
        return False
    alternatives = [
        other for other in rating if other != word and other not in own and len(partners[other] & own) > 1
    ]
    rank = (rating[word][0], -len(own), rating[word][1])
    theirs = [(rating[other][0], -len(partners[other]), rating[other][1]) for other in own]
    return bool(alternatives) and sum(rank < each for each in theirs) > len(theirs) / 2


def _runs(place: _Place, suspects: list[re.Match[str]], kept: set[str]) -> Iterator[_Run]:
    """Join suspects that stand side by side, with the initials and short names beside them."""
    spans = {token.span() for token in suspects}
    groups: list[list[re.Match[str]]] = []
    for token in TOKEN.finditer(place.text):
        could_be = dictionary.standing(token[0]) != "word" or len(token[0]) == 1
        is_numbered = place.text[token.end() : token.end() + 1].isdigit()
        is_neighbour = could_be and token[0].istitle() and not is_numbered and fold(token[0]) not in kept
        if token.span() not in spans and not is_neighbour:
            continue
        last = groups[-1][-1] if groups else None
        if (
            last
            and _GAP.fullmatch(place.text[last.end() : token.start()])
            and last[0].islower() == token[0].islower()
        ):
            groups[-1].append(token)
        else:
            groups.append([token])
    for group in groups:
        if any(token.span() in spans for token in group):
            yield _Run(place, group[0].start(), group[-1].end())


def _by_siblings(runs: list[_Run], places: set[_Place], kept: set[str], is_clinical: bool) -> list[_Run]:
    """Let files that are named alike vote: among surnames "Brown" is one, and among regions "Striatum" is not."""
    by_shape = defaultdict(list)
    for run in runs:
        by_shape[run.shape].append(run)
    # "miller" beside "baker" is a name, but "scan" by itself is a word.
    result = {run for run in runs if not _is_lower_word(run.spelled) or len(by_shape[run.shape]) > 1}
    for (depth, before, after), own in sorted(by_shape.items(), key=lambda item: -len(item[1]))[:50]:
        if not (own := [run for run in own if run in result]):
            continue
        pattern = re.compile(rf"{before}([^\W\d_](?:[^\W\d_]|[ _^.,'’-])*){after}", re.I)
        matches = ((place, pattern.fullmatch(place.text)) for place in places if place.depth == depth)
        longest = max(len(words(run.spelled)) for run in own)
        siblings = [_Run(place, *found.span(1)) for place, found in matches if found]
        # A full name may have any number of parts, but one that goes on after another's is that person again.
        others = [
            run
            for run in siblings
            if run not in own
            and len(words(run.spelled)) <= (1 if longest == 1 else 5)
            and not any(
                run.spelled.startswith(each.spelled) and each.spelled != run.spelled for each in siblings
            )
        ]
        if len(own) >= max(len(others) / min(longest, 2), 2):
            joining = [run for run in others if _could_be_name(run.spelled, kept)]
            result -= {run for run in result if run.place in {each.place for each in joining}}
            result |= set(joining)
        elif len(own) <= len(others) and not is_clinical:
            result -= {run for run in own if dictionary.standing(run.spelled) == "unknown" and longest == 1}
    return sorted(result)


def _is_lower_word(spelled: str) -> bool:
    return spelled.islower() and dictionary.standing(spelled) == "either"


def _could_be_name(spelled: str, kept: set[str]) -> bool:
    parts = TOKEN.findall(spelled)
    alike = spelled.islower() or sum(not part.islower() for part in parts) >= min(len(parts), 2)
    unusual = any(dictionary.standing(part) != "word" for part in parts)
    return alike and unusual and not kept.issuperset(map(fold, parts))


def _names_above(places: set[_Place], holder: str, ordinary: set[str]) -> list[_Run]:
    """Find full names in the folders above the source, and any name in the `holder` of a single file."""
    runs = [run for place in places for run in _runs(place, _suspects(place, ordinary, 2), ordinary)]
    return [run for run in runs if len(words(run.spelled)) > 1 or run.place.text == holder]


def _note(runs: list[_Run], known: Identifiers) -> None:
    """Add each name that is not already known."""
    names = [set(words(name)) for name in known.names]
    bearers = Counter(word for name in names for word in name)
    for run in runs:
        parts = set(words(run.spelled))
        if sum(parts <= name for name in names if all(bearers[word] for word in parts)) != 1:
            known.names.add(run.spelled)
        known.linked.add(run.spelled)


def _note_numbers(text: str, known: Identifiers) -> None:
    """Add the birth dates and record numbers in the name of a file or folder that is a person's."""
    for day in _DAY.findall(text):
        years = [year for year, _, _ in dates.readings([re.sub(r"\D", "", day)])]
        if any(1900 < year <= dates.LAST_BIRTH_YEAR for year in years):
            known.births.add(day)
    undated = _DAY.sub(lambda day: "" if dates.readings([re.sub(r"\D", "", day[1])]) else day[0], text)
    known.codes.update(re.findall(r"\d{7,}", undated))
