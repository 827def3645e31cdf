"""Goes through the files of a source: finds the identifiers, then writes copies without them."""

import re
import warnings
from collections.abc import Iterable, Iterator
from importlib import import_module
from pathlib import Path
from types import ModuleType

from nissl.data.deidentify import arrays, scans
from nissl.data.deidentify.formats import others
from nissl.privacy import paths
from nissl.privacy.identifiers import Identifiers
from nissl.privacy.reports import Copies, Copy, Survey
from nissl.privacy.text.scrubber import Scrubber

_FORMATS = {
    "delimited": ".csv .tsv .tab .txt",
    "workbooks": ".xlsx .xlsm",
    "parquet": ".parquet .pq .pqt",
    "sidecars": ".json .jsonl",
    "edf": ".edf .bdf",
    "fif": ".fif",
    "eeglab": ".set",
    "instruments": ".res4 .infods .con .sqd .xdf .gdf",
    "rigs": ".ncs .nev .nse .nst .ntt .nvt .nrd .ns1 .ns2 .ns3 .ns4 .ns5 .ns6 .sif .ccf .meta .openephys",
    "nwb": ".nwb",
    "snirf": ".snirf",
    "prose": ".vhdr .vmrk .md .rst .log .hist .newds .yaml .yml .xml .swc readme changes",
}
_BY_SUFFIX = {suffix: name for name, suffixes in _FORMATS.items() for suffix in suffixes.split()}
_RIG_SETTINGS = re.compile(r"(?i)settings(_\d+)?\.xml")
# These name a data set's authors, who want to be named.
_CREDITS = re.compile(r"(?i)(licen[cs]e|copying|citation|authors)(\.\w+)?|dataset_description\.json")
_WITH_FREE_TEXT = ("prose", "delimited", "edf", "fif", "eeglab")
# Nissl's readers of these blank what they load, so only other code needs a copy of a large file.
_BLANKED_ON_LOAD = ("edf", "fif", "eeglab", "instruments", "rigs", "nwb", "snirf", "others", "scans")


def survey(source: Path, files: list[Path], not_names: Iterable[str] = (), is_public: bool = False) -> Survey:
    """Find the identifiers in a source's files and, unless it `is_public`, in their paths."""
    found = Survey(identifiers=Identifiers(ordinary=set(not_names)), is_public=is_public)
    harmless: set[tuple[str, bytes]] = set()
    with warnings.catch_warnings(action="ignore"):
        for file, form in _with_formats(files):
            # Any parser may fail in any way on a damaged file, and the readers say so themselves.
            try:
                found.has_scans |= form is scans or (form is others and arrays.may_hold_a_head(file))
                twin = _likeness(file)
                if twin not in harmless and form.find(file, found.identifiers):
                    found.holders.append(file)
                elif twin:
                    harmless.add(twin)
            except Exception:
                continue
    if not is_public:
        paths.learn(source, files, found.identifiers)
    if not found.identifiers:
        found.identifiers.ordinary = set(not_names)
    return found


def write_copies(files: list[Path], found: Survey, folder: Path, for_nissl: bool = False) -> Copies:
    """Blank the files that hold or mention an identifier, and list those that cannot be.

    With `for_nissl`, files that its readers blank on load are passed over.
    """
    scrubber, holders, copies = Scrubber(found.identifiers), set(found.holders), Copies()
    formats = list(_with_formats(files))
    with warnings.catch_warnings(action="ignore"):
        if not for_nissl:
            copies.heads = [file for file, form in formats if _may_show_face(file, form)]
            copies.withheld += copies.heads
        is_personal, heads = found.is_personal, set(copies.heads)
        for file, form in formats:
            if file in heads:
                continue
            # With nobody known by name, only free text is left, which tables lose on load as well.
            is_table = not scrubber and not file.name.endswith(("events.tsv", ".json"))
            if for_nissl and (is_table or form.__name__.endswith(_BLANKED_ON_LOAD)):
                continue
            if form is others:
                is_unclear = is_personal and not others.is_clear(file, scrubber)
                if file in holders or is_unclear or (heads and scans.is_picture(file)):
                    copies.withheld.append(file)
                continue
            try:
                is_free = form.__name__.endswith(_WITH_FREE_TEXT)
                wanted = scrubber or file in holders or (is_personal and is_free and not for_nissl)
                wanted = wanted or (form is scans and not found.is_public)
                blanked = form.blank(file, scrubber) if wanted else None
            except Exception:
                if file in holders or not others.is_clear(file, scrubber):
                    copies.withheld.append(file)
                continue
            copy = Copy(original=file, name=f"{len(copies.made)}{file.suffix}")
            if isinstance(blanked, bytes):
                (folder / copy.name).write_bytes(blanked)
            elif blanked:
                copy.patches = [(offset, content.hex()) for offset, content in blanked]
            if blanked is not None:
                copies.made.append(copy)
    return copies


def _may_show_face(file: Path, form: ModuleType) -> bool:
    return scans.may_show_face(file) if form is scans else form is others and arrays.may_show_face(file)


def _with_formats(files: list[Path]) -> Iterator[tuple[Path, ModuleType]]:
    stores = {file.parents[2] for file in files if file.parent.parts[-2:] == ("general", "subject")}
    kinds = dict.fromkeys(sorted(stores), "nwb")
    for file in files:
        if (
            file.is_file()
            and not _CREDITS.fullmatch(file.name)
            and (not stores or stores.isdisjoint(file.parents))
        ):
            ending = ".fif" if file.name.lower().endswith(".fif.gz") else file.suffix or file.name
            kind = "rigs" if _RIG_SETTINGS.fullmatch(file.name) else _BY_SUFFIX.get(ending.lower(), "others")
            kinds[file] = "scans" if kind in ("others", "fif") and scans.is_scan(file) else kind
    for file, name in kinds.items():
        yield file, scans if name == "scans" else import_module(f"nissl.data.deidentify.formats.{name}")


def _likeness(file: Path) -> tuple[str, bytes] | None:
    """BIDS repeats the same channel table for every subject, and one look at it is enough."""
    if file.name.endswith(("_channels.tsv", "_electrodes.tsv", "_coordsystem.json")):
        return file.name.rsplit("_", 1)[1], file.read_bytes()
    return None
