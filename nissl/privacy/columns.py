"""Tells which columns of a table identify people, and which hold free text."""

import re
from typing import NamedTuple

import pandas as pd

from nissl.privacy import BLANKED, fields
from nissl.privacy.identifiers import Kind
from nissl.privacy.text import dictionary, remarks
from nissl.privacy.text.dates import DATE, LAST_BIRTH_YEAR
from nissl.privacy.text.words import TOKEN, words
from nissl.tables.table import Table, as_label, is_missing

_SAMPLE = 200
_PSEUDONYM = re.compile(r"(person|record|anonymous-)\d+")
_SCIENCE = re.compile(
    r"\b(channels?|electrodes?|neurons?|cells?|regions?|areas?|rois?|genes?|structure|acronym|units|hemisphere"
    r"|symbol|proteins?|atlas)\b"
)
_LABELS = re.compile(
    r"\b(diagnos\w+|dx|group|condition|site|cent\w+|hospital|city|country|medication|drug|treatment|task|type"
    r"|institution|institute|university"
    r"|stim\w*|label|occupation|ethnicity|race|lesion|location|scanner|device|species|event|genotype|strain)\b"
)
_NOTES = re.compile(r"\b(notes?|comments?|remarks?|observations?|history|bemerkung\w*|notiz\w*)\b")
_PARTICLES = {"van", "von", "de", "den", "der", "del", "da", "di", "la", "le", "bin", "al"}


class ColumnFinds(NamedTuple):
    """What a table holds that must not get out, and what it is of."""

    kinds: dict[str, Kind]
    of_people: bool
    of_animals: bool


def read(table: Table) -> ColumnFinds:
    """Find the columns that identify people. A table counts as of animals only if its values bear that out."""
    frame = table.frame.iloc[: 50 * _SAMPLE]
    frame = frame if frame.columns.is_unique else frame.loc[:, ~frame.columns.duplicated()]
    headers = [name for name in frame.columns if isinstance(name, str)]
    stated = {name: fields.kind_of(name, table.meaning(name).description) for name in headers}
    people = fields.of_people([table.name, *headers]) or "birth" in stated.values()
    text = set(frame.select_dtypes(exclude=["number", "bool"]).columns)
    kinds: dict[str, Kind] = {}
    for name in headers:
        if kind := stated[name]:
            kind = None if _is_science(name, kind, frame[name], headers, people) else kind
        elif people and fields.says_number(name) and _are_long_numbers(sample(frame[name])):
            kind = "code"
        elif name in text:
            kind = _by_look(frame, name, [*headers, "region"] if _lists_regions(table) else headers, people)
        if kind:
            kinds[name] = kind
    if who := next((name for name, kind in kinds.items() if kind == "name"), None):
        kinds = {name: kind for name in headers if (kind := _beside_name(frame, name, who))} | kinds
    species = [cell for name in headers if words(name) == ["species"] for cell in sample(frame[name])]
    if any(map(fields.is_human, species)) or fields.only_of_people(headers):
        return ColumnFinds(kinds, True, False)
    if _are_animals(frame, kinds, bool(species) or fields.names_animal(table.name)):
        # An animal has a name and a birthday, but an experimenter's full name is still a person's.
        kinds = {
            name: kind for name, kind in kinds.items() if kind == "name" and _are_full(sample(frame[name]))
        }
        return ColumnFinds(kinds, False, True)
    return ColumnFinds(kinds, bool(kinds), False)


def names_in_headers(table: Table) -> list[str]:
    """Find the headers that are people's full names, as in a table with a column for each patient."""
    headers = [name for name in table.frame.columns if isinstance(name, str)]
    full = [name for name in headers if _is_full_name(name) and _is_listed(name)]
    unlisted = [name for name in headers if _is_full_name(name) and name not in full]
    is_about_people = fields.only_of_people([table.name]) or len(full) >= len(unlisted) / 2
    if not is_about_people or len(full + unlisted) < max(2, len(headers) / 4):
        return []
    # Among names, so is a surname by itself, and any header of two capitalised words.
    named = [
        name
        for name in headers
        if name in full + unlisted
        or re.fullmatch(r"[^\W\d_a-z]\D* [^\W\d_a-z]\D*", name)
        or (not re.search(r"\d", name) and 2 in map(dictionary.weight, TOKEN.findall(name)))
    ]
    return named if len(named) >= len(headers) / 2 else []


def names_in_titles(titles: list[str]) -> list[str]:
    """Find the titles of blocks of rows that are people's full names."""
    full = [title for title in titles if _is_full_name(title, title.istitle())]
    return full if len(full) >= len(titles) / 2 and any(map(_is_listed, full)) and _are_full(full) else []


def remark_level(frame: pd.DataFrame, name: str) -> int:
    """Say how closely `remarks.masked` must look at a column: STRICT for free text, else TITLED."""
    header = " ".join(words(name))
    if _NOTES.search(header):
        return remarks.STRICT
    if _LABELS.search(header) or _SCIENCE.search(header) or _about_science(list(map(str, frame.columns))):
        return remarks.TITLED
    values = frame[name].dropna()
    if not values.astype(str).str.contains(r"\S \S+ \S+ \S").any():
        return remarks.TITLED
    key = next((each for each in frame.columns if fields.is_key(str(each))), None)
    sharers = values.value_counts() if key is None else frame[key].groupby(frame[name]).nunique()
    own = (cell for cell in sharers.index[sharers < 2][: 50 * _SAMPLE] if isinstance(cell, str))
    return remarks.STRICT if any(map(remarks.is_sentence, own)) else remarks.TITLED


def is_unlisted(table: Table, name: str) -> bool:
    """Say whether a column holds names, ids, dates or free text, which a profile never lists."""
    header, values = set(words(name)), table.frame[name]
    if table.meaning(name).description == BLANKED or header & {"date", "dates", "birth", "dob"}:
        return True
    if fields.kind_of(name) or fields.is_key(name):
        return not (header == {"patient"} and _is_yes_or_no(values))
    if fields.says_name(name) and (not _is_shared(table.frame, name) or any(map(_is_listed, sample(values)))):
        return True
    if header & {"family", "hospital"} and header & {"id", "number"}:
        return True
    if pd.api.types.is_numeric_dtype(values):
        return False
    cells = sample(values)
    is_masked = any("[name " in cell for cell in cells)
    return is_masked or any(map(DATE.match, cells)) or remark_level(table.frame, name) == remarks.STRICT


def names_things(table: Table, name: str) -> bool:
    """Say whether a column holds the names of regions, genes or the like, which may be listed even if each occurs once.

    Its header says so, or else the whole table is of such things and has no column for whose they are.
    """
    if pd.api.types.is_numeric_dtype(table.frame[name]) or is_unlisted(table, name):
        return False
    found, headers = read(table), list(map(str, table.frame.columns))
    if _SCIENCE.search(" ".join(words(name))):
        return not (found.of_people and has_own_remark(table.frame[name].value_counts()))
    return _about_science(headers) and not (found.of_people or any(map(fields.is_key, headers)))


def has_own_remark(counts: pd.Series) -> bool:
    """Say whether a value that only one row has is a sentence or a name, so that its column is no category."""
    own = [str(value) for value in counts.index[counts == 1]]
    return any(remarks.is_sentence(value) or _is_full_name(value) for value in own)


def is_label(name: str) -> bool:
    """Say whether the header is that of a group, a site or the like, whose levels are no names."""
    header = " ".join(words(name))
    return bool(_LABELS.search(header) or _SCIENCE.search(header)) and not _NOTES.search(header)


def is_notes(name: str) -> bool:
    return bool(_NOTES.search(" ".join(words(name))))


def are_pseudonyms(values: pd.Series) -> bool:
    cells = sample(values)
    return bool(cells) and all(map(_PSEUDONYM.fullmatch, cells))


def sample(values: pd.Series, size: int = _SAMPLE) -> list[str]:
    """List a column's first cells that are not empty, as text."""
    cells = (as_label(cell) for cell in values.dropna().head(size))
    return [cell for cell in cells if not is_missing(cell)]


def _are_animals(frame: pd.DataFrame, kinds: dict[str, Kind], has_species: bool) -> bool:
    """An animal's id settles its name and birthday. Full names that are as many as the animals are patients."""
    key = next((name for name in frame.columns if fields.is_animal_key(str(name))), None)
    if key is None and not has_species:
        return False
    animals = frame[key].astype(str) if key is not None else frame.index.to_series()
    for name, kind in kinds.items():
        cells = sample(frame[name], len(frame))
        if kind == "code" or (_are_full(cells) and len(set(cells)) > animals.nunique() / 2):
            return False
        if kind == "birth" and frame[name].astype(str).groupby(animals).nunique().max() > 1:
            return False
    return True


def _beside_name(frame: pd.DataFrame, name: str, who: str) -> Kind | None:
    """Judge a column in which each named person has one value of their own: a long number, or a date long ago."""
    cells = sample(frame[name])
    if _mostly([bool(re.fullmatch(r"\d{8,}", cell)) for cell in cells]):
        kind: Kind = "code"
    elif _mostly([_is_long_ago(cell) for cell in cells]):
        kind = "birth"
    else:
        return None
    values, people = frame[name].astype(str), frame[who].astype(str)
    is_own = values.groupby(people).nunique().max() == 1 and values.nunique() > people.nunique() / 2
    return kind if is_own and not fields.is_key(name) else None


def _is_long_ago(cell: str) -> bool:
    year = re.search(r"(?<!\d)(19|20)\d\d(?!\d)", cell) if DATE.match(cell) else None
    return year is not None and int(year[0]) <= LAST_BIRTH_YEAR


def _are_long_numbers(cells: list[str]) -> bool:
    return _mostly([bool(re.fullmatch(r"\D{0,3}\d[\d /-]{4,}\d\D?", cell)) for cell in cells])


def _is_yes_or_no(values: pd.Series) -> bool:
    cells = {cell.casefold() for cell in sample(values)}
    return bool(cells) and cells <= {"0", "1", "yes", "no", "y", "n", "true", "false"}


def _is_science(name: str, kind: Kind, values: pd.Series, headers: list[str], people: bool) -> bool:
    """Headers with a second meaning: a region's full name, a spoken phone, a gene called ZIP4."""
    cells, header = sample(values), "".join(words(name))
    if _is_yes_or_no(values) or (cells and all(re.fullmatch(r"-?\d{1,3}\.\d+(e-?\d+)?", c) for c in cells)):
        return True
    if header in ("fname", "lname"):
        return any(re.search(r"[\d/]|\.\w", cell) for cell in cells)
    if header == "fullname":
        return not people and _about_science(headers)
    if kind == "code" and re.fullmatch(r"(phone|tel|zip|rec(ord)?(number|no|nr))\d*", header):
        return all(len(cell) < 4 for cell in cells)
    return header in ("birth", "born") and not any(DATE.match(cell) for cell in cells)


def _lists_regions(table: Table) -> bool:
    """An atlas's table of labels is headed only "index" and "name", so its file's name has to tell."""
    return "index" in table.frame and bool({"dseg", "atlas"} & set(words(table.name)))


def _by_look(frame: pd.DataFrame, name: str, headers: list[str], people: bool) -> Kind | None:
    """Judge a column whose header leaves it open by what its values are."""
    cells = sample(frame[name])
    distinct, header = set(cells), " ".join(words(name))
    if _mostly([bool(remarks.CONTACT.fullmatch(cell)) for cell in distinct]):
        return "code"
    wordy = [cell for cell in distinct if not re.search(r"\d", cell) and not cell.startswith("sub-")]
    if not wordy or len(wordy) < len(distinct) / 2 or is_label(name) or _NOTES.search(header):
        return None
    listed = sum(map(_is_listed, wordy)) >= len(wordy) / 3
    asks_who = fields.says_name(name) or fields.is_key(name)
    is_own = len(distinct) >= max(3, 0.9 * len(cells))
    if _are_full(wordy):
        if listed or (not _about_science(headers) and (people or asks_who or is_own)):
            return "name" if listed or _one_each(frame, name, headers) else None
        return None
    if _about_science(headers) or not _one_each(frame, name, headers):
        return None
    weights = [max(map(dictionary.weight, TOKEN.findall(cell)), default=0) for cell in wordy]
    if fields.says_name(name):
        return "name" if (people and not _is_shared(frame, name)) or (listed and any(weights)) else None
    if fields.is_key(name):
        return "name" if sum(map(bool, weights)) >= len(wordy) / 2 else None
    are_short = all(len(words(cell)) <= 4 for cell in wordy)
    are_names = are_short and _mostly([weight == 2 or (listed and weight > 0) for weight in weights])
    return "name" if are_names and people and (is_own or listed) and len(distinct) > 2 else None


def _are_full(cells: list[str]) -> bool:
    """Say whether cells are full names. Among enough clear ones, a name may have a common word in it."""
    distinct = set(cells)
    is_clear = sum(map(_is_full_name, distinct)) >= len(distinct) / 3
    return is_clear and _mostly([_is_full_name(cell, cell.istitle()) for cell in distinct])


def _is_full_name(cell: str, lenient: bool = False) -> bool:
    """Say whether a cell is two to four words that could all be names, as "Doe, J." is and "Motor Cortex" is not."""
    parts = [part for part in TOKEN.findall(cell) if part not in _PARTICLES]
    if not 2 <= len(parts) <= 4 or re.search(r"[^\w ,.^'’-]|\d", cell):
        return False
    common = [part for part in parts if len(part) > 1 and dictionary.standing(part) == "word"]
    # A surname may be a common word, but then the given name is a known one.
    allowed = lenient or (cell.istitle() and dictionary.standing(parts[0]) == "proper")
    alike = len({part.islower() for part in parts}) == 1
    return alike and len(common) <= allowed and any(map(dictionary.weight, parts))


def _is_listed(cell: str) -> bool:
    """Say whether the dictionary has one of the cell's words as a name."""
    parts = TOKEN.findall(cell)
    return any(
        dictionary.weight(part) and dictionary.standing(part) in ("proper", "either") for part in parts
    )


def _one_each(frame: pd.DataFrame, name: str, headers: list[str]) -> bool:
    """A person has one name. Many for one subject are those of channels or regions."""
    key = next((each for each in headers if each != name and fields.is_key(each)), None)
    return key is None or frame[name].astype(str).groupby(frame[key].astype(str)).nunique().mean() < 1.5


def _is_shared(frame: pd.DataFrame, name: str) -> bool:
    """Say whether several people have each value, as they have a drug's name or a site's."""
    people = (frame[key].astype(str).nunique() for key in frame.columns if fields.is_key(str(key)))
    return bool(frame[name].nunique() <= max(people, default=0) / 3)


def _about_science(headers: list[str]) -> bool:
    spaced = " ; ".join(" ".join(words(header)) for header in headers)
    return bool(_SCIENCE.search(spaced)) and not (
        re.search(r"\b(age|sex|gender|birth|dob)\b", spaced) or fields.only_of_people(headers)
    )


def _mostly(flags: list[bool]) -> bool:
    return sum(flags) >= 0.7 * len(flags) > 0
