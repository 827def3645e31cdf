import numpy as np
import pytest
from scipy import signal

import nissl
from nissl import cache, output
from nissl.benchmarks.speed import contests
from nissl.data import remembering
from nissl.data.acquired.acquisition import Acquisition
from nissl.data.acquired.ahead import measured_ahead
from nissl.data.signals import parallel
from nissl.errors import Ambiguous
from nissl.lfp import coupling, signals

_BY_GENOTYPE = {"target": "genotype"}


@pytest.mark.parametrize(("factor", "samples"), [(2, 1001), (5, 80), (24, 5000), (7, 3)])
def test_thinning_is_scipys(factor, samples):
    values = np.random.default_rng(factor).normal(3, 1, (3, samples)).astype(np.float32)
    expected = signal.resample_poly(values, 1, factor, axis=1, padtype="edge")
    np.testing.assert_allclose(signals.thinned(values, factor), expected, atol=1e-5)


def test_the_null_of_coupling_is_that_of_rolled_amplitudes():
    random, shifts = np.random.default_rng(0), [0, 3, 50, 499]
    angles, sizes = random.uniform(-np.pi, np.pi, (2, 500)), random.random((3, 500))
    centred = sizes - sizes.mean(axis=1, keepdims=True)
    lengths = np.array([abs(np.exp(1j * angles) @ np.roll(centred, each, axis=1).T) for each in shifts])
    expected = (lengths - lengths.mean(axis=0)) / lengths.std(axis=0)
    np.testing.assert_allclose(coupling.comodulogram(angles, sizes, shifts).z, expected, atol=1e-9)


def test_what_other_processes_measure_is_reported_once_and_their_questions_are_asked(monkeypatch):
    monkeypatch.setattr(parallel, "_START_SECONDS", -1)
    monkeypatch.setattr(parallel, "_readers", lambda *_: 2)
    every = {name: Acquisition("pose", name, None) for name in "abc"}

    def measure(each):
        nissl.note(each.name)
        if each.name == "c":
            raise Ambiguous("Which?", "rate", ["30"])
        return each.name.upper()

    with output.overheard() as heard:
        ahead = measured_ahead(every, measure)
        assert [ahead(every[name]) for name in "ab"] == ["A", "B"]
        with pytest.raises(Ambiguous):
            ahead(every["c"])
    assert [each.notes for each in heard] == [["a"], ["b"], ["c"]]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("recipe", "asked", "design"),
    [
        ("ripples", {}, {}),
        ("head_direction", {}, {}),
        ("locomotion", _BY_GENOTYPE | {"rate": 20}, {"ranks": True}),
        ("sleep_spectra", _BY_GENOTYPE, {"ranks": True}),
        ("iv_curve", _BY_GENOTYPE, {"ranks": True}),
        ("photometry_dff", _BY_GENOTYPE, {"ranks": True}),
        ("haemoglobin_response", _BY_GENOTYPE, {"ranks": True}),
    ],
)
def test_a_follow_up_measures_nothing_again(run_recipe, tmp_path, monkeypatch, recipe, asked, design):
    source, measured, keep = (
        contests.gathered()[recipe][0].inputs.at("small", tmp_path),
        [],
        remembering._Memory.keep,
    )
    for variable in (cache.VARIABLE, cache.MEASURES):
        monkeypatch.setenv(variable, str(tmp_path / "kept"))
    for name, value in (("_memory", None), ("_SETTLED_SECONDS", -1)):
        monkeypatch.setattr(remembering, name, value)

    def always(memory, name, entry, _):
        measured.append(name)
        keep(memory, name, entry, 1000)

    def run(**more):
        measured.clear()
        remembering.begin(data := nissl.open(source))
        return run_recipe(recipe, data, **asked, **more)

    monkeypatch.setattr(remembering._Memory, "keep", always)
    first = run()
    assert measured
    second = run(**design, error_bars="sd")
    assert not measured
    assert design or (first.findings, first.notes, first.methods) == (
        second.findings,
        second.notes,
        second.methods,
    )
