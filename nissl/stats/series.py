"""Association between series that drift slowly, whose samples are not independent."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from nissl import output
from nissl.errors import InputError
from nissl.findings import MethodStep, Reported
from nissl.stats.intervals import correlation_interval, mean_interval
from nissl.stats.resampling.nulls import p_of_count, shuffled_null

MIN_SESSIONS = 5
# The smallest p is 1 / (shifts + 1).
_MIN_SHIFTS = 20
MOST_SHIFTS = 1000

Statistic = Callable[[np.ndarray, np.ndarray], float]


@dataclass(frozen=True)
class Association:
    """`chance` is the mean of the statistic over mismatched pairs, which is what drift alone achieves."""

    value: float
    interval: tuple[float, float] | None
    p: float
    chance: float
    n: int
    steps: tuple[MethodStep, ...] = ()


def _recorded(text: str, cite: str) -> tuple[MethodStep, ...]:
    step = MethodStep(stage="statistics", text=text, cites=(cite,), software=("scipy",))
    output.report(Reported(methods=[step]))
    return (step,)


def shifts_in_words(shifts: int) -> str:
    """Return how `shifted_p` tests, for the methods."""
    return (
        f"a shift test, in which the middle half of one series met the other at up to {shifts:,} evenly spaced "
        "shifts each way, within a quarter of its length and without wrapping; p was the unshifted value's rank "
        "among all, over the number of shifts on one side plus one"
    )


def shift_test(
    first: ArrayLike, second: ArrayLike, statistic: Statistic, *, shifts: int = 200
) -> Association:
    """Test whether `statistic(first, second)` is larger in register than with `second` shifted in time.

    `statistic` returns a number, and larger is evidence. Time is the first axis. The middle half of `first` meets
    `second` at up to `shifts` shifts each way, and nothing wraps around. This holds if `second` is stationary, or
    if its steps are (a random walk) and the statistic ignores its level, as a correlation does. There is no
    interval.

    >>> walk = np.random.default_rng(0).standard_normal(400).cumsum()
    >>> nissl.stats.shift_test(walk, walk, lambda x, y: np.corrcoef(x, y)[0, 1]).p < 0.05
    True
    """
    x, y = _paired(first, second)
    p, null = shifted_p(lambda fixed, moved: statistic(x[fixed], y[moved]), len(x), shifts)
    steps = _recorded(f"The statistic was tested one-sided by {shifts_in_words(shifts)}.", "harris2020shift")
    return Association(float(statistic(x, y)), None, p, float(null.mean()), len(x), steps)


def correlate_series(first: ArrayLike, second: ArrayLike, *, ranks: bool = False) -> Association:
    """Return Pearson's r (Spearman's with `ranks`) of two evenly sampled series, with a two-sided shift test.

    `first` and `second` need 80 samples or more. The interval is Fisher's, on Bartlett's effective number of
    samples.

    >>> walk = np.random.default_rng(0).standard_normal(400).cumsum()
    >>> correlate_series(walk, -walk).p < 0.05
    True
    """
    x, y = _paired(first, second)
    if x.ndim != 1 or y.ndim != 1:
        raise ValueError("first and second must each be one series; for more use shift_test")
    if not (np.ptp(x) and np.ptp(y)):
        raise InputError("A correlation needs both series to vary.")

    def measure(a: np.ndarray, b: np.ndarray) -> float:
        return _pearson(stats.rankdata(a), stats.rankdata(b)) if ranks else _pearson(a, b)

    p, _ = shifted_p(lambda fixed, moved: abs(measure(x[fixed], y[moved])), len(x), MOST_SHIFTS)
    own = [autocorrelation(stats.rankdata(each) if ranks else each)[1 : len(x) // 2] for each in (x, y)]
    effective = len(x) / max(1.0, 1 + 2 * float(own[0] @ own[1]))
    r, error = measure(x, y), 1 / np.sqrt(max(effective - 3, 0.1))
    steps = _recorded(
        f"{'Spearman' if ranks else 'Pearson'}'s r of the two series had Fisher's 95% interval on Bartlett's effective "
        f"number of samples, and its absolute value was tested by {shifts_in_words(MOST_SHIFTS)}.",
        "harris2020shift",
    )
    return Association(r, correlation_interval(r, error), p, 0.0, len(x), steps)


def session_permutation(
    first: Sequence[ArrayLike],
    second: Sequence[ArrayLike],
    statistic: Statistic | None = None,
    *,
    seed: int | None = None,
) -> Association:
    """Test whether each session's `first` goes better with its own `second` than with another session's.

    Your own `statistic` takes one session of each. Sessions are cut to the shortest. The default statistic is
    Pearson's r, two-sided; with your own, larger is evidence. This holds for any drift. The value and its interval
    are the mean over sessions.

    >>> walks = list(np.random.default_rng(0).standard_normal((6, 100)).cumsum(axis=1))
    >>> nissl.stats.session_permutation(walks, walks).n
    6
    """
    if len(first) != len(second):
        raise ValueError(f"first and second must list the same sessions, got {len(first)} and {len(second)}")
    if len(first) < MIN_SESSIONS:
        raise InputError(
            f"Swapping sessions needs at least {MIN_SESSIONS}, got {len(first)}. "
            "Test each session with correlate_series or shift_test instead."
        )
    pairs = [_paired(x, y) for x, y in zip(first, second, strict=True)]
    if statistic is None and any(each.ndim != 1 for pair in pairs for each in pair):
        raise ValueError("each session must be one series, unless you give a statistic")
    length, measure = min(len(x) for x, _ in pairs), statistic or _pearson
    table = _finite([[measure(x[:length], y[:length]) for _, y in pairs] for x, _ in pairs])
    null, own = shuffled_null(len(pairs), 5000, seed), np.arange(len(pairs))
    leads = table[own, np.vstack([own, null.orders])].mean(axis=1) - table.mean()
    leads = leads if statistic else np.abs(leads)
    mean, low, high = map(float, mean_interval(np.diag(table)))
    chance = float(table[own[:, None] != own].mean())
    what = "The statistic" if statistic else "Pearson's r"
    steps = _recorded(
        f"{what} was averaged over sessions, each cut to the shortest, with a 95% t interval, and was tested "
        f"{'one' if statistic else 'two'}-sided against {len(null.orders):,} random pairings of one session's first "
        f"series with another's second (seed {null.seed}).",
        "harris2020nonsense",
    )
    return Association(mean, (low, high), null.p(leads[0], leads[1:]) or 1.0, chance, len(pairs), steps)


def shifted_p(score: Callable[[slice, slice], float], length: int, shifts: int) -> tuple[float, np.ndarray]:
    """The p of the unshifted score, and the shifted ones.

    Neighbouring shifts score alike, so they are not exchangeable. Dividing the rank among all shifts by
    the number on one side bounds the p all the same.
    """
    if shifts < _MIN_SHIFTS:
        raise ValueError(f"shifts must be at least {_MIN_SHIFTS} to reach p < 0.05, got {shifts}")
    reach = length // 4
    if reach < _MIN_SHIFTS:
        raise InputError(
            f"A shift test needs at least {4 * _MIN_SHIFTS} samples, got {length}. "
            "With several sessions use session_permutation; otherwise report no p."
        )
    count = min(shifts, reach)
    steps, fixed = np.arange(-count, count + 1) * (reach // count), slice(reach, length - reach)
    scores = _finite([score(fixed, slice(reach + step, length - reach + step)) for step in steps])
    others = np.delete(scores, count)
    return min(1.0, p_of_count(int(np.sum(others >= scores[count] - 1e-12)), count)), others


def memory(series: np.ndarray) -> int:
    """The first lag at which the autocorrelation is below 1/e."""
    return int(np.argmax(autocorrelation(series) < 1 / np.e))


def autocorrelation(series: np.ndarray) -> np.ndarray:
    """Return the autocorrelation at each lag, from lag 0."""
    products = np.fft.irfft(np.abs(np.fft.rfft(series - series.mean(), 2 * len(series))) ** 2)[: len(series)]
    return np.asarray(products / products[0])


def _pearson(x: np.ndarray, y: np.ndarray) -> float:
    if not (np.ptp(x) and np.ptp(y)):
        return 0.0
    x, y = x - x.mean(), y - y.mean()
    return float(np.clip(x @ y / np.sqrt((x @ x) * (y @ y)), -1, 1))


def _paired(first: ArrayLike, second: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    x, y = np.asarray(first, dtype=float), np.asarray(second, dtype=float)
    if not x.ndim or x.shape[:1] != y.shape[:1]:
        raise ValueError(f"first and second must share their first axis, time, got {x.shape} and {y.shape}")
    if not (np.isfinite(x).all() and np.isfinite(y).all()):
        raise ValueError("series must be finite: take an unbroken stretch, or interpolate and say so")
    return x, y


def _finite(scores: ArrayLike) -> np.ndarray:
    values = np.asarray(scores, dtype=float)
    if not np.isfinite(values).all():
        raise ValueError("statistic must return a finite number for every pairing")
    return values
