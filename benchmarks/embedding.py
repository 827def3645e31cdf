"""From EEG recordings to pooled embeddings, beside the plain way: MNE per recording, then fp32 batches of 32.

`python -m nissl.benchmarks.embedding labram reve` measures only those models.

Both ways are timed in one run, from files to pooled embeddings, with the loading of weights and after a warm-up. The
cohort is simulated. Random weights do not change a model's speed, but they do change the cosines. BrainOmni gains
least, since both ways run its tokeniser in float32.
"""

import multiprocessing
import os
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any, TypeVar
from unittest.mock import patch

import mne
import numpy as np
import psutil

from nissl import cache
from nissl.arrays import Floats
from nissl.data.signals import cleaning
from nissl.data.signals.recordings import Recording
from nissl.errors import SetupError
from nissl.model_cache import cards, devices, weights
from nissl.model_cache.cards import Card
from nissl.model_cache.eeg import embed_recordings
from nissl.model_cache.inputs import EEG

Returned = TypeVar("Returned")

CHANNELS = sorted("Fp1 Fp2 F7 F3 Fz F4 F8 T7 C3 Cz C4 T8 P7 P3 Pz P4 P8 O1 O2".split())  # noqa: SIM905
RATE = 500
# Recordings, and seconds of each. On a GPU that makes 19 hours, like ds004504.
COHORTS = {"cuda": (88, 780), "cpu": (4, 300)}
PLAIN_BATCH = 32


@dataclass(frozen=True)
class Agreement:
    """Cosines with the plain way, after subtracting each way's mean embedding.

    `with_offset` subtracts the plain way's mean from both, so a shift that all recordings share counts too.
    """

    worst: float
    worst_edge: float
    with_offset: float
    mismatched: float


def main(names: Sequence[str] = ()) -> None:
    try:
        weights.require_extra()
    except SetupError as error:
        print(f"Not measured. {error}")
        return
    import torch

    chosen = [cards.find(name) for name in names] or [c for c in cards.CARDS.values() if c.modality == "eeg"]
    device = devices.choose()
    count, seconds = COHORTS[device.name]
    where = (
        torch.cuda.get_device_name() if device.name == "cuda" else f"CPU, threads: {torch.get_num_threads()}"
    )
    target = 10 if device.name == "cuda" else 2 if device.precision == "bfloat16" else 1
    print(
        f"{where}, {device.precision}. {count} recordings of {seconds} s, {len(CHANNELS)} channels, {RATE} Hz.\n"
    )
    print(
        f"| Model | Weights | Plain | Nissl | Ratio (target {target}) | Cached | Ratio to Nissl (target 50) "
        f"| Worst cosine (target 0.99) | Of an edge window | With the offset | Mismatched |\n{'|---' * 11}|"
    )
    with tempfile.TemporaryDirectory() as scratch:
        cohort = [simulate(Path(scratch), seed, seconds) for seed in range(count)]
        for card in chosen:
            with _some_weights(card, Path(scratch)) as kind:
                print(f"| {card.title} | {kind} | {' | '.join(_measure(card, cohort))} |", flush=True)
        card = min(chosen, key=lambda each: each.parameters)
        with _some_weights(card, Path(scratch)):
            few, many = (_in_new_process(_peak_memory, card, cohort * times) for times in (1, 4))
    print(f"\n| Peak memory, {card.title} | The cohort | 4 × the cohort | Ratio |\n|---|---|---|---|")
    for name, small in few.items():
        print(f"| {name} | {small / 1e6:.0f} MB | {many[name] / 1e6:.0f} MB | {many[name] / small:.2f} |")


def simulate(folder: Path, seed: int, seconds: float, rate: float = RATE) -> Recording:
    """Simulate one person's own 1/f slope, alpha rhythm, offsets and mains hum."""
    random = np.random.default_rng(seed)
    count = round(seconds * rate)
    hz = np.fft.rfftfreq(count, 1 / rate)
    alpha = random.uniform(0, 1, (len(CHANNELS), 1)) * np.exp(-0.5 * (hz - random.normal(10, 1)) ** 2)
    gain = np.maximum(hz, 0.2) ** -random.uniform(0.4, 0.9) + alpha
    noise = np.fft.irfft(np.fft.rfft(random.standard_normal((len(CHANNELS), count))) * gain, count)
    size, offset, hum = random.lognormal(0, 0.3, (3, len(CHANNELS), 1))
    microvolts = 20 * size * noise / noise.std() + 200 * offset
    microvolts += 5 * hum * np.sin(2 * np.pi * 50 * np.arange(count) / rate)
    raw = mne.io.RawArray(microvolts * 1e-6, mne.create_info(CHANNELS, rate, "eeg"), verbose="error")
    raw.save(file := folder / f"sub-{seed:02}_eeg.fif", verbose="error")
    return Recording(file, f"sub-{seed:02}")


def plain_way(card: Card, recordings: Sequence[Recording]) -> tuple[Floats, Floats]:
    """Return each recording's mean embedding, and those of its first and last window."""
    import torch

    device = devices.choose().name
    encoder = weights.load(card)[0].to(device)
    channels = encoder.montage(sorted(recordings[0].header.channels))
    pooled, edges = [], []
    for recording in recordings:
        volts = torch.tensor(_mne_windows(recording, channels, encoder.conditioning), dtype=torch.float32)
        with torch.inference_mode():
            batches = encoder.scale(volts.to(device)).split(PLAIN_BATCH)
            outputs = torch.cat([encoder(batch, channels) for batch in batches])
        pooled.append(outputs.mean(dim=0).cpu().numpy())
        edges.append(outputs[[0, -1]].cpu().numpy())
    return np.stack(pooled), np.concatenate(edges)


def agreement(card: Card, recordings: Sequence[Recording], plain: tuple[Floats, Floats]) -> Agreement:
    """Compare with the plain embeddings. `mismatched` is the best that a recording reaches against another's."""
    ours, (theirs, their_edges) = embed_recordings(card, EEG(recordings)).values, plain
    our_edges, mean = _edge_windows(card, recordings), theirs.mean(axis=0)
    pooled = _cosines(ours - ours.mean(axis=0), theirs - mean)
    edges = _cosines(our_edges - our_edges.mean(axis=0), their_edges - their_edges.mean(axis=0))
    worst, edge, offset = (
        float(each.diagonal().min()) for each in (pooled, edges, _cosines(ours - mean, theirs - mean))
    )
    return Agreement(worst, edge, offset, float(pooled[~np.eye(len(pooled), dtype=bool)].max()))


def _measure(card: Card, cohort: list[Recording]) -> list[str]:
    def ask() -> None:
        # New objects, as a new question would have, which remember nothing of their files.
        embed_recordings(card, EEG([Recording(each.path, each.subject) for each in cohort]))

    # Imports and the first use of each kernel are paid before either clock starts.
    with _empty_cache():
        plain_way(card, cohort[:1])
        embed_recordings(card, EEG(cohort[:1]))
    with _empty_cache():
        slow, plain = _timed(lambda: plain_way(card, cohort))
        fast, _ = _timed(ask)
        cached = float(np.median([_timed(ask)[0] for _ in range(5)]))
        found = agreement(card, cohort, plain)
    times = [
        f"{slow:.1f} s",
        f"{fast:.1f} s",
        f"{slow / fast:.1f}",
        f"{1e3 * cached:.0f} ms",
        f"{fast / cached:.0f}",
    ]
    return [*times, *(f"{cosine:.3f}" for cosine in astuple(found))]


def _mne_windows(recording: Recording, channels: list[str], wanted: Any) -> Floats:
    raw = recording.load().pick(channels)
    nyquist = raw.info["sfreq"] / 2
    with mne.use_log_level("error"):
        if wanted.average_reference:
            raw.set_eeg_reference("average")
        raw.filter(wanted.highpass, wanted.lowpass if wanted.lowpass and wanted.lowpass < nyquist else None)
        if mains := [hz for hz in (50, 60) if wanted.notch and hz < nyquist]:
            raw.notch_filter(mains)
        samples = raw.resample(wanted.rate).get_data()
    length = round(wanted.window_seconds * wanted.rate)
    windows = np.stack(
        [samples[:, at : at + length] for at in range(0, samples.shape[1] - length + 1, length)]
    )
    return np.asarray(windows[cleaning.free_of_artefacts(np.ptp(windows, axis=-1), wanted.window_seconds)])


def _edge_windows(card: Card, recordings: Sequence[Recording]) -> Floats:
    import torch

    from nissl.model_cache.streaming import Stream

    encoder = weights.load(card)[0].to(devices.choose().name)
    channels = encoder.montage(sorted(recordings[0].header.channels))
    stream = Stream(encoder, channels, None, None, devices.Deadline(None))
    with torch.inference_mode():
        edges = [stream.forward(stream.scaled(stream.read(each))[0][[0, -1]]) for each in recordings]
    return np.asarray(torch.cat(edges).cpu().numpy())


def _cosines(ours: Any, plain: Floats) -> Floats:
    """Return the cosine of each of our rows with each plain row."""
    rows = [each.reshape(len(plain), -1).astype(float) for each in (ours, plain)]
    first, second = (each / np.linalg.norm(each, axis=1, keepdims=True) for each in rows)
    return np.asarray(first @ second.T)


def _timed(work: Callable[[], Returned]) -> tuple[float, Returned]:
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


@contextmanager
def _empty_cache() -> Iterator[None]:
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, {cache.VARIABLE: folder}):
        yield


@contextmanager
def _some_weights(card: Card, scratch: Path) -> Iterator[str]:
    """Provide the fetched weights, or else random ones in a temporary folder. Speed does not depend on them."""
    if weights.fetched(card.name):
        yield "fetched"
        return
    import torch
    from safetensors.torch import save_file

    torch.manual_seed(0)
    tensors = weights.encoder_class(card)().state_dict()
    if card.name == "reve":  # Its electrodes are published with its weights, so it knows none yet.
        places = mne.channels.make_standard_montage("colin27_1005").get_positions()["ch_pos"]
        for row, name in enumerate(CHANNELS):
            tensors["positions"][row] = torch.tensor(places[name])
            tensors["names"][row] = torch.tensor(list(name.encode().ljust(tensors["names"].shape[1])))
    save_file({name: each.contiguous().clone() for name, each in tensors.items()}, file := scratch / "random")
    weights.install(card, file, {}, scratch)
    with patch.dict(os.environ, {"NISSL_WEIGHTS": str(scratch)}):
        yield "random"


def _in_new_process(work: Callable[..., Returned], *arguments: object) -> Returned:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(work, *arguments).result()


def _peak_memory(card: Card, cohort: list[Recording]) -> dict[str, int]:
    """Return the peak memory of embedding a cohort. A repeated recording is computed again."""
    import torch

    resident, finished = [], threading.Event()

    def watch() -> None:
        while not finished.wait(0.005):
            resident.append(psutil.Process().memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    with _empty_cache():
        embed_recordings(card, EEG(cohort))
    finished.set()
    on_gpu = {"GPU": torch.cuda.max_memory_allocated()} if torch.cuda.is_available() else {}
    return {"Host": max(resident), **on_gpu}


if __name__ == "__main__":
    main(sys.argv[1:])
