import pytest

from nissl.model_cache import OutOfMemory, OutOfTime
from nissl.model_cache.devices import Batches, Deadline


def in_batches(work, count, size, deadline):
    return list(Batches(size, deadline).run(work, count))


def fitting(most, error):
    def work(some):
        if some.stop - some.start > most:
            raise error
        return list(range(10))[some]

    return work


@pytest.mark.parametrize(
    "error",
    [
        MemoryError(),
        RuntimeError("CUDA out of memory."),
        RuntimeError("DefaultCPUAllocator: can't allocate memory"),
    ],
)
def test_out_of_memory_halves_the_batch_and_loses_nothing(error):
    assert in_batches(fitting(4, error), 10, 16, Deadline(None)) == [[0, 1], [2, 3], [4, 5], [6, 7], [8, 9]]
    with pytest.raises(OutOfMemory):
        in_batches(fitting(0, error), 10, 16, Deadline(None))


def test_other_errors_are_not_taken_for_lack_of_memory():
    with pytest.raises(RuntimeError, match="shapes"):
        in_batches(fitting(4, RuntimeError("shapes differ")), 10, 16, Deadline(None))


def test_no_batch_starts_after_the_deadline():
    with pytest.raises(OutOfTime, match="limit of 0 s"):
        in_batches(pytest.fail, 10, 4, Deadline(0))
