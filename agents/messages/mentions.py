"""Which data a message names, and which could be offered if it names none."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from nissl.agents.settings import settings
from nissl.archives import references_in

_SEARCH_DEPTH = 3
_CANDIDATE = re.compile(r"`([^`\n]+)`|[\"“]([^\"”\n]+)[\"”]|([^\s`\"“”]+)")
_DATA_FILE = re.compile(
    r".+\.(nwb|edf|bdf|vhdr|set|fif|zip|mat|npy|npz|h5ad|h5|hdf5|swc|jsonl?|xls[xmb]?|ods|parquet|pqt?"
    r"|pzfx|prism|z?sav|dta|sas7bdat|(csv|tsv|mtx)(\.gz)?|txt\.gz)",
    re.I,
)


@dataclass(frozen=True)
class SourceMention:
    """Words in a message that name data, and the paths that they could mean."""

    words: str
    paths: list[str]


def mentioned(text: str, roots: Sequence[Path], plain_words: bool = False) -> list[SourceMention]:
    """Return the data that a message names: by path, by the name of something under a root, or in an archive.

    An ordinary word such as "pilot" counts only with `plain_words`, after "in", "on" or "from", and
    where nothing else is named: "from spikes" seldom means the folder `spikes`.
    """
    definite: list[SourceMention] = []
    doubtful: list[SourceMention] = []
    names = _names_under(roots)
    for match in _CANDIDATE.finditer(text):
        quoted = match[3] is None
        words = (match[1] or match[2] or match[3].lstrip("(").rstrip(".,;:!?)")).strip()
        beneath = [
            root / words
            for root in roots
            if "/" in words.strip("/") and os.path.lexists(root / words.split("/")[0])
        ]
        found = [path for path in beneath if os.path.lexists(path)] or beneath[:1]
        found = found or names.get(words.strip("/").casefold(), [])
        if re.match(r"~?/\w|~?/\.|\.\.?/", words):
            definite.append(
                SourceMention(words, [str(roots[0] / words) if words[0] == "." and roots else words])
            )
        elif found and (quoted or re.search(r"[\d/_.-]", words)):
            definite.append(SourceMention(words, [str(path) for path in found]))
        elif _DATA_FILE.fullmatch(words) and ":" not in words and not references_in(words):
            definite.append(SourceMention(words, []))
        elif found and re.search(
            r"(\A|\b(in|on|from|folder|the|use)\s+|;\s*)\Z", text[: match.start()][-20:]
        ):
            doubtful.append(SourceMention(words, [str(path) for path in found]))
    # A copy on the lab's disk comes before the archive's data set of the same name.
    local = {mention.words for mention in definite}
    definite += [
        SourceMention(words, [str(named)]) for words, named in references_in(text) if words not in local
    ]
    return definite or (doubtful if plain_words else [])


def without_names(text: str) -> str | None:
    """Return the text with "this" for each path, file or archive's id, or None if it has nothing else.

    >>> without_names("what is in mice.csv?"), without_names("ds000001")
    ('what is in this?', None)
    """
    for mention in mentioned(text, roots=[]):
        text = text.replace(mention.words, "\0")
    return text.replace("\0", "this") if re.search(r"\w", text) else None


def offered(roots: Sequence[Path]) -> list[Path]:
    """Return the data sets under the roots, looking inside folders that merely sort them."""
    found: list[Path] = []
    level = [path for root in roots for path in _children(root)]
    for _ in range(_SEARCH_DEPTH):
        shelves = [path for path in level if _is_shelf(path)]
        found += [path for path in level if path not in shelves]
        level = [child for shelf in shelves for child in _children(shelf)]
    return found + level


def _is_shelf(path: Path) -> bool:
    inside = _children(path) if path.is_dir() and not path.is_symlink() else []
    return bool(inside) and all(
        each.is_dir() and not re.match(r"(sub\w*|s)\W?\d|sub-", each.name, re.I) for each in inside
    )


def _names_under(roots: Sequence[Path]) -> dict[str, list[Path]]:
    names: dict[str, list[Path]] = {}
    level = list(roots)
    for _ in range(_SEARCH_DEPTH + 1):
        for path in level:
            # "without sub-014" names a person to leave out, not a folder to read.
            if path.is_file() or not path.name.startswith(("sub-", "ses-")):
                names.setdefault(path.name.casefold(), []).append(path)
        level = [
            child for path in level if path.is_dir() and not path.is_symlink() for child in _children(path)
        ]
    return names


def _children(folder: Path) -> list[Path]:
    if not os.access(folder, os.R_OK | os.X_OK):
        return []
    wanted = (path for path in folder.iterdir() if path.is_dir() or _DATA_FILE.fullmatch(path.name))
    return sorted(path for path in wanted if not path.name.startswith(".") and path != settings().home)
