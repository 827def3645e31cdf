"""Where a model runs, in what precision, in what batches, and for how long.

Torch is imported only when it is needed, so that a cached answer can have a deadline without it.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Literal, TypeVar

from nissl.model_cache.inputs import OutOfMemory, OutOfTime

Result = TypeVar("Result")
Precision = Literal["float32", "bfloat16", "float16"]


@dataclass(frozen=True)
class Device:
    name: Literal["cpu", "cuda"]
    precision: Precision

    def autocast(self) -> AbstractContextManager[object]:
        import torch

        reduced = None if self.precision == "float32" else getattr(torch, self.precision)
        context: AbstractContextManager[object] = torch.autocast(self.name, reduced, enabled=bool(reduced))
        return context


def choose() -> Device:
    """The GPU if there is one, and reduced precision only where the hardware has it: emulated, it is slower."""
    import torch

    if torch.cuda.is_available():
        capability = torch.cuda.get_device_capability()
        if capability >= (8, 0):
            return Device("cuda", "bfloat16")
        return Device("cuda", "float16" if capability >= (7, 0) else "float32")
    able = torch.cpu.get_capabilities()
    return Device("cpu", "bfloat16" if able.get("avx512_bf16") or able.get("amx_bf16") else "float32")


class Deadline:
    """Starts when it is made. None never passes."""

    def __init__(self, seconds: float | None) -> None:
        self.seconds = seconds
        self._start = time.monotonic()

    def check(self) -> None:
        if self.seconds is not None and time.monotonic() - self._start >= self.seconds:
            raise OutOfTime(f"The model did not finish within its limit of {self.seconds:g} s.")


def is_out_of_memory(error: BaseException) -> bool:
    """Torch has a type for the GPU's allocator only; the CPU's, cuBLAS and cuFFT raise a RuntimeError."""
    signs = ("out of memory", "can't allocate memory", "alloc_failed", "bad_alloc")
    return isinstance(error, MemoryError) or (
        isinstance(error, RuntimeError) and any(sign in str(error).lower() for sign in signs)
    )


class Batches:
    """A batch size that halves whenever memory runs out, and stays that small."""

    def __init__(self, size: int, deadline: Deadline) -> None:
        self.size = size
        self.deadline = deadline

    def run(self, work: Callable[[slice], Result], count: int) -> Iterator[Result]:
        """`work` on consecutive slices of `count` items. A slice that failed is tried again in parts."""
        done = 0
        while done < count:
            self.deadline.check()
            size = min(self.size, count - done)
            try:
                result = work(slice(done, done + size))
            except (MemoryError, RuntimeError) as error:
                if not is_out_of_memory(error):
                    raise
                if size == 1:
                    raise OutOfMemory(
                        "The model does not fit in memory, even one window at a time."
                    ) from None
                self.size = size // 2
            else:
                done += size
                yield result
