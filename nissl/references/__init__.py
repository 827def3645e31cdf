"""The works that methods cite. They are kept as BibTeX, in a file for each field."""

import re
from collections.abc import Iterable
from functools import cache
from itertools import groupby
from pathlib import Path
from string import ascii_lowercase
from typing import NamedTuple

_ENTRY = re.compile(r"^@\w+\{([^,\s]+),.*?(?=^[@%]|\Z)", re.M | re.S)
_IN_LATEX = {
    **{sign: f"\\{sign}" for sign in "&%$#_"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    # BibTeX counts even an escaped brace, and some readers take any @ for the start of an entry.
    **{"{": r"\textbraceleft{}", "}": r"\textbraceright{}", "@": r"{\char64}"},
}


class Work(NamedTuple):
    """`short` names the authors as a citation does, and `rest` follows the year in a list of references."""

    short: str
    year: str
    authors: str
    title: str
    rest: str
    bibtex: str


class Bibliography:
    """The works that one text cites, by author and year. A key that is not known cites nothing.

    Such a key comes from a script, or was taken for someone's name and scrubbed.
    """

    def __init__(self, keys: Iterable[str]) -> None:
        cited = {key: work(key) for key in keys if key in entries()}
        # Two fields may know one work by two keys.
        distinct = sorted({_identity(each): each for each in cited.values()}.values())
        self._works: dict[tuple[str, str], Work] = {}
        for _, group in groupby(distinct, lambda each: (each.short, each.year)):
            alike = list(group)
            for letter, each in zip(ascii_lowercase if alike[1:] else [""], alike, strict=False):
                self._works[_identity(each)] = each._replace(year=each.year + letter)
        self._by_key = {key: self._works[_identity(each)] for key, each in cited.items()}

    def cite(self, keys: Iterable[str]) -> str:
        """Return such as "Holm, 1979; Welch, 1947", or ""."""
        works = sorted({self._by_key[key] for key in keys if key in self._by_key})
        return "; ".join(f"{each.short}, {each.year}" for each in works)

    def lines(self) -> list[str]:
        works = sorted(self._works.values(), key=lambda each: (each.authors.casefold(), each.year))
        return [f"{each.authors} ({each.year}). {_closed(each.title)} {each.rest}".strip() for each in works]

    def bibtex(self) -> list[str]:
        return [each.bibtex for each in self._works.values()]


@cache
def entries() -> dict[str, str]:
    """Return the BibTeX of every work, by its key."""
    texts = (file.read_text(encoding="utf-8") for file in sorted(Path(__file__).parent.glob("*.bib")))
    return {found[1]: found[0].strip() for text in texts for found in _ENTRY.finditer(text)}


@cache
def work(key: str) -> Work:
    # pybtex finds a parser or a backend by name in every installed package's metadata, each time.
    from pybtex.database.input.bibtex import Parser

    entry = Parser().parse_string(entries()[key]).entries[key]
    people = entry.persons.get("author") or entry.persons["editor"]
    surnames = [_plain(" ".join(each.prelast_names + each.last_names)) for each in people]
    initials = [
        "".join(part[:1] for name in each.first_names + each.middle_names for part in _plain(name).split("-"))
        for each in people
    ]
    authors = ", ".join(f"{name} {letters}".strip() for name, letters in zip(surnames, initials, strict=True))
    is_many = len(people) > 2 or surnames[-1] == "others"
    field = {name.lower(): text for name, text in entry.fields.items()}
    venue = next(
        (field[name] for name in ("journal", "booktitle", "publisher", "howpublished") if name in field), ""
    )
    place = _plain(", ".join(filter(None, [venue, field.get("volume"), field.get("pages")])))
    return Work(
        short=f"{surnames[0]} et al." if is_many else " and ".join(surnames),
        year=field["year"],
        authors=re.sub(r", others$", " et al.", authors),
        title=_plain(field["title"]),
        rest=" ".join(filter(None, [place and _closed(place), field.get("doi") and f"doi:{field['doi']}"])),
        bibtex=entries()[key],
    )


def misc_entry(key: str, doi: str, /, **fields: str) -> str:
    """Return a BibTeX entry in which foreign text stays text, whatever signs it has."""
    lines = [
        f"  {name} = {{{{{' '.join(text.split()).translate(str.maketrans(_IN_LATEX))}}}}},"
        for name, text in fields.items()
        if text
    ]
    # A DOI is printed verbatim, so it cannot be escaped.
    if re.fullmatch(r"10\.[\w./:;()-]+", doi):
        lines.append(f"  doi = {{{doi}}},")
    return "\n".join([f"@misc{{{key},", *lines, "}"])


def _identity(each: Work) -> tuple[str, str]:
    return re.sub(r"\W", "", each.title.casefold()), each.year


def _plain(latex: str) -> str:
    from pybtex.backends.plaintext import Backend
    from pybtex.richtext import Text

    return str(Text.from_latex(latex).render(Backend()))


def _closed(text: str) -> str:
    return text if text.endswith((".", "?", "!")) else f"{text}."
