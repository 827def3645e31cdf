"""Reading many recordings on several cores, one at a time on each.

Only the sandbox, which knows its limits, turns this on. In a notebook everything is read in turn.
"""

import multiprocessing
import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from nissl.data.signals.recordings import Recording
from nissl.errors import InputError
from nissl.files.listing import SAMPLE_SUFFIXES

T = TypeVar("T")
# Starting readers takes about this long, so work that ends sooner is done in turn.
_START_SECONDS = 0.1
# Samples of two bytes become eight, and cleaning holds about six copies of them.
_GROWTH = 24
_work: Callable[[int], Any]


def read_each(
    recordings: Sequence[Recording], work: Callable[[int], T]
) -> Generator[T | InputError, None, None]:
    """`work` for each recording's index, as `work_on_each` does it."""
    return work_on_each(len(recordings), work, lambda at: bytes_to_read(recordings[at]))


def work_on_each(
    count: int, work: Callable[[int], T], needs_bytes: Callable[[int], int]
) -> Generator[T | InputError, None, None]:
    """`work` for each index, in order. An InputError is yielded in the place of its result.

    `work` may run in a forked process: it must return all that it has to say, and report nothing itself.
    """
    started = time.monotonic()
    for at in range(count):
        spent, left = time.monotonic() - started, count - at
        if spent > _START_SECONDS and spent * left > 3 * _START_SECONDS * at:
            if (readers := _readers(range(at, count), needs_bytes)) > 1:
                yield from _side_by_side(work, range(at, count), readers)
                return
            started = float("inf")
        yield _tried(work, at)


def _readers(indices: range, needs_bytes: Callable[[int], int]) -> int:
    """As many as there are cores, if that many of the largest recording fit into half of the memory."""
    most = min(int(os.environ.get("NISSL_READERS", 1)), len(indices))
    can_fork = sys.platform == "linux" and threading.active_count() == 1
    if most < 2 or not can_fork or multiprocessing.parent_process():
        return 1
    largest = max(map(needs_bytes, indices))
    return min(most, int(os.environ["NISSL_MEMORY_MB"]) * 2**20 // 2 // max(1, largest))


def bytes_to_read(recording: Recording) -> int:
    """Return about how much memory it takes to read and clean a recording."""
    files = {recording.path, *recording.parts, *map(recording.path.with_suffix, SAMPLE_SUFFIXES)}
    return _GROWTH * sum(file.stat().st_size for file in files if file.is_file())


def _side_by_side(work: Callable[[int], T], indices: range, readers: int) -> Iterator[T | InputError]:
    # A fork inherits `work`, which as a closure could not be sent.
    with ProcessPoolExecutor(readers, multiprocessing.get_context("fork"), _become_reader, (work,)) as pool:
        # One more than the readers, so that none idles and results do not pile up.
        pending = deque(pool.submit(_read, at) for at in indices[: readers + 1])
        for at in indices[readers + 1 :]:
            yield pending.popleft().result()
            pending.append(pool.submit(_read, at))
        while pending:
            yield pending.popleft().result()


def _become_reader(work: Callable[[int], Any]) -> None:
    global _work
    _work = work
    threadpool_limits(1)


def _read(at: int) -> Any:
    return _tried(_work, at)


def _tried(work: Callable[[int], T], at: int) -> T | InputError:
    try:
        return work(at)
    except InputError as error:
        # Without its traceback, which holds the recording's samples.
        return InputError(str(error))
