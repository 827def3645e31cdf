"""Files that stand in for the data's own, rewritten in place. Nothing here parses them."""

import shutil
from pathlib import Path


class StandIn:
    """A copy of `original` at `path` that keeps its inode, and the original's mode and times."""

    def __init__(self, original: Path, path: Path) -> None:
        self.original, self.path = original, path
        self._undo: list[tuple[int, bytes]] | None = None

    def become(self, content: bytes | list[tuple[int, bytes]] | Path) -> None:
        """Take new content, that of another file, or patches to the original, which is then copied only once."""
        self.path.touch()
        self.path.chmod(0o600)
        if isinstance(content, bytes):
            self.path.write_bytes(content)
            self._undo = None
        elif isinstance(content, Path):
            shutil.copyfile(content, self.path)
            self._undo = None
        else:
            self._patch(content)
        shutil.copystat(self.original, self.path)

    def _patch(self, patches: list[tuple[int, bytes]]) -> None:
        if self._undo is None:
            shutil.copyfile(self.original, self.path)
        with self.path.open("r+b") as file:
            for offset, old in self._undo or []:
                file.seek(offset)
                file.write(old)
            file.truncate(self.original.stat().st_size)
            self._undo = [(file.seek(offset), file.read(len(new))) for offset, new in patches]
            for offset, new in patches:
                file.seek(offset)
                file.write(new)
