"""Finding a source's sessions."""

import re
from collections import Counter, defaultdict
from pathlib import Path

from nissl.data.dataset import Dataset
from nissl.data.sessions.exports import caiman, inscopix, phy, spike_table, suite2p
from nissl.data.sessions.exports.folders import interval_tables
from nissl.data.sessions.exports.suite2p import Plane, Suite2pSession
from nissl.data.sessions.nwb.session import Session

SUFFIXES = (".nwb",)
_SUITE2P = {"iscell.npy", "Fneu.npy", "spks.npy", "ops.npy", "stat.npy"}
_OUTPUT = re.compile(r"(?!trial|event|behav).*\.(npy|mat|dat|bin)|cluster_.*|params\.py|phy\.log")


def add_sessions(data: Dataset, files: list[Path], root: Path) -> set[Path]:
    """Returns the files that belong to sessions, which no other reader should take."""
    stores = {
        file.parent.parent
        for file in files
        if file.parent.name in ("identifier", "session_description")
        and file.parent.parent.is_relative_to(root)
        and (file.parent.parent / ".zgroup").exists()
    }
    taken = {file for file in files if not stores.isdisjoint(file.parents)} if stores else set()
    # A Zarr asset that is not downloaded is a single pointer file.
    single = {file for file in files if file.name.lower().endswith((*SUFFIXES, ".nwb.zarr"))} - taken
    sessions = [Session(path, _name(path, root)) for path in stores | single]
    taken |= single
    sessions += _file_sessions([file for file in files if file not in taken], root, taken)
    sessions += _folder_sessions([file for file in files if file not in taken], root, taken)
    data.sessions = sorted(sessions, key=lambda session: session.path)
    return taken


def _name(path: Path, root: Path) -> str:
    return root.resolve().name if path == root else path.relative_to(root).as_posix()


def _file_sessions(files: list[Path], root: Path, taken: set[Path]) -> list[Session]:
    """Return the exports that are one file each."""
    kinds = {
        caiman.is_export: caiman.CaimanSession,
        inscopix.is_export: inscopix.InscopixSession,
        spike_table.is_export: spike_table.SpikeTableSession,
    }
    found = {file: kind for file in files for fits, kind in kinds.items() if fits(file)}
    taken.update(found)
    return [kind(file, _name(file, root), members=(_name(file, root),)) for file, kind in found.items()]


def _folder_sessions(files: list[Path], root: Path, taken: set[Path]) -> list[Session]:
    inside: dict[Path, list[Path]] = defaultdict(list)
    for file in files:
        inside[file.parent].append(file)
    planes: dict[Path, list[Plane]] = {}
    sessions: list[Session] = []
    for folder, own in inside.items():
        names = {file.name for file in own}
        if phy.TIMES in names and names & set(phy.CLUSTERS):
            planes[folder] = []
            continue
        exports = [file for file in own if suite2p.is_export(file)]
        arrays = "F.npy" in names and (names & _SUITE2P or exports or (folder / "iscell.npy").exists())
        nested = folder != root and re.fullmatch(r"plane\d+|combined", folder.name)
        if arrays or (nested and len(exports) == 1):
            export = next((file for file in exports if file.name == "Fall.mat" or not arrays), None)
            planes.setdefault(folder.parent if nested else folder, []).append(Plane(folder, export))
            exports = [file for file in exports if file != export]
        for file in exports:
            name, plane = _name(file, root), Plane(folder, file, alone=True)
            sessions.append(Suite2pSession(file, name, members=(name,), planes=(plane,)))
            taken.add(file)
    below = Counter(parent for folder in planes for parent in folder.parents)
    for folder, parts in planes.items():
        folders, exported = [each.folder for each in parts] or [folder], {each.export for each in parts}
        output = [
            file
            for each in folders
            for file in inside[each]
            if _OUTPUT.fullmatch(file.name) or file in exported
        ]
        tables = interval_tables(inside[folder])
        # A table one level up is this session's only if there is no other that it could belong to.
        if not tables and below[folder.parent] == 1:
            tables = interval_tables(inside[folder.parent])
        taken.update(output, tables)
        name, intervals = _name(folder, root), tuple(tables.values())
        members = tuple(
            _name(file, root) for file in (*output, *tables) if file.suffix not in (".dat", ".bin")
        )
        sessions.append(
            Suite2pSession(folder, name, tables=intervals, members=members, planes=tuple(parts))
            if parts
            else phy.PhySession(folder, name, tables=intervals, members=members)
        )
    return sessions
