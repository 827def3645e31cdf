"""Changes to a large file, described by the pages that differ."""

import io
from typing import Any, BinaryIO

_PAGE = 4096


class Draft(io.RawIOBase):
    """A file that takes writes into memory and leaves the original alone."""

    def __init__(self, original: BinaryIO) -> None:
        self._original, self._at = original, 0
        self._size = original.seek(0, io.SEEK_END)
        self._pages: dict[int, bytearray] = {}

    def patches(self) -> list[tuple[int, bytes]]:
        starts = [page * _PAGE for page in sorted(self._pages) if page * _PAGE < self._size]
        return [(start, bytes(self._pages[start // _PAGE][: self._size - start])) for start in starts]

    def seek(self, offset: int, whence: int = 0) -> int:
        self._at = offset + (0, self._at, self._size)[whence]
        return self._at

    def truncate(self, size: int | None = None) -> int:
        end = self._at if size is None else size
        if end > self._size:
            self._pages.setdefault((end - 1) // _PAGE, self._page((end - 1) // _PAGE))
            self._size = end
        return end

    def readinto(self, buffer: Any) -> int:
        first, skip = divmod(self._at, _PAGE)
        pages = range(first, (self._at + len(buffer)) // _PAGE + 1)
        memoryview(buffer).cast("B")[:] = b"".join(map(self._page, pages))[skip : skip + len(buffer)]
        self._at += len(buffer)
        return len(buffer)

    def write(self, buffer: Any) -> int:
        rest = memoryview(bytes(buffer))
        while rest:
            page, skip = divmod(self._at, _PAGE)
            part, rest = rest[: _PAGE - skip], rest[_PAGE - skip :]
            self._pages.setdefault(page, self._page(page))[skip : skip + len(part)] = part
            self._at += len(part)
        self._size = max(self._size, self._at)
        return len(buffer)

    def _page(self, page: int) -> bytearray:
        if page in self._pages:
            return self._pages[page]
        self._original.seek(page * _PAGE)
        return bytearray(self._original.read(_PAGE).ljust(_PAGE, b"\0"))
