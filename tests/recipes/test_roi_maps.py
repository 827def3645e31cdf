"""Each export's masks reach the figure: ROI n covers x from 10n to 10n + 2, and y from 5 to 5 + n."""

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
from scipy import sparse

from tests.recipes import test_imaging_exports as exports

PIXELS = [np.mgrid[10 * at : 10 * at + 3, 5 : 6 + at].reshape(2, -1) for at in range(6)]
STAT = np.array([{"ypix": y, "lam": np.ones(len(x), "f4"), "xpix": x, "med": [1, 2]} for x, y in PIXELS])


def suite2p(folder):
    exports.suite2p(folder)
    np.save(folder / "stat.npy", STAT)


def matlab(folder):
    scipy.io.savemat(
        folder / "a.mat", {"F": exports.F, "iscell": exports.ISCELL, "ops": {"fs": 8}, "stat": STAT}
    )


def caiman(folder):
    exports.caiman(folder)
    images = np.zeros((6, 20, 60))
    for image, (x, y) in zip(images, PIXELS, strict=True):
        image[y, x], image[0, 0] = 1, 0.01
    footprints = sparse.csc_array(np.column_stack([each.ravel("F") for each in images]))
    with h5py.File(folder / "results.hdf5", "a") as file:
        file["dims"] = [20, 60]
        for name in ("data", "indices", "indptr"):
            file[f"estimates/A/{name}"] = getattr(footprints, name)


def nwb(folder):
    exports.nwb(
        folder, {"iscell": exports.ISCELL}, masks=[[(*each, 1.0) for each in own.T] for own in PIXELS]
    )


@pytest.mark.parametrize("write", [suite2p, matlab, caiman, nwb])
def test_the_accepted_cells_are_drawn_where_their_masks_lie(run_recipe, drawn, tmp_path, write):
    (folder := tmp_path / "data").mkdir()
    write(folder)
    run_recipe("calcium_events", folder)
    [shapes] = drawn[0].axes[3].collections
    boxes = [each.get_extents().bounds for each in shapes.get_paths()]
    assert boxes == [(10 * at - 0.5, 4.5, 3, at + 1) for at in np.flatnonzero(exports.KEPT)]


def test_masks_that_do_not_match_the_traces_give_no_map(run_recipe, drawn, tmp_path):
    (folder := tmp_path / "data").mkdir()
    exports.suite2p(folder)
    np.save(folder / "stat.npy", STAT[:5])
    run_recipe("calcium_events", folder)
    assert len(drawn[0].axes) == 3


def test_positions_are_drawn_and_the_traces_are_saved(run_recipe, drawn, tmp_path):
    (folder := tmp_path / "data").mkdir()
    traces = pd.DataFrame(
        (exports.F.T / 200 - 1).round(5), pd.Index(exports.TIMES, name="time (s)"), list("abcdef")
    )
    traces.to_csv(folder / "dff.csv")
    places = pd.DataFrame({"cell": list("abcdef"), "x": np.arange(6.0), "y": np.arange(6.0) ** 2})
    places[::-1].to_csv(folder / "cells.csv", index=False)
    run_recipe("calcium_events", folder)
    assert drawn[0].axes[3].collections[0].get_offsets().tolist() == places[["x", "y"]].values.tolist()
    pd.testing.assert_frame_equal(pd.read_csv(next(tmp_path.glob("*/traces.csv")), index_col=0), traces)


def test_the_example_traces_rise_in_event_rate(run_recipe, drawn, tmp_path):
    (folder := tmp_path / "data").mkdir()
    dff = np.random.default_rng(0).normal(0, 0.02, (600, 3))
    for trace, count in enumerate([9, 2, 5]):
        dff[30 + 60 * np.arange(count)[:, None] + np.arange(4), trace] += 1
    pd.DataFrame(dff, pd.Index(np.arange(600) / 5, name="time (s)"), list("abc")).to_csv(folder / "dff.csv")
    run_recipe("calcium_events", folder)
    assert [each.get_text() for each in drawn[0].axes[0].get_yticklabels()] == ["b", "c", "a"]
