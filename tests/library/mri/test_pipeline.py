import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from nissl.errors import InputError
from nissl.mri.images import grids, motion, pipeline, registration
from nissl.mri.images.template import template

pytestmark = pytest.mark.slow
CONTRASTS = {"T1": (0.6, 0.9, 0.2), "EPI": (0.8, 0.6, 1.0), "PET": (1.0, 0.3, 0.05)}


def scan(contrast, matrix, seed=0):
    """Return the template's tissues in a contrast, moved by `matrix`, on a grid that runs right to left."""
    own = template(2)
    values = sum(
        level * each
        for level, each in zip(CONTRASTS[contrast], (own.grey, own.white, own.fluid), strict=True)
    )
    affine = np.array([[-3.5, 0, 0, 112], [0, 3.5, 0, -130], [0, 0, 3.5, -100], [0, 0, 0, 1]])
    voxels = np.linalg.inv(matrix @ own.affine) @ affine
    values = grids.resampled(grids.smoothed(values, own.affine, 4), voxels, (64, 64, 60))
    values += np.random.default_rng(seed).normal(0, 0.02, values.shape)
    return grids.image_of(values, affine)


def pose(seed):
    random = np.random.default_rng(seed)
    turn = Rotation.from_euler("xyz", random.uniform(-1, 1, 3) * [25, 8, 8], degrees=True).as_matrix()
    return np.r_[np.c_[turn * random.uniform(0.85, 1, 3), random.uniform(-10, 10, 3)], [[0, 0, 0, 1]]]


def test_planted_motion_is_found_and_undone():
    still = scan("EPI", np.eye(4))
    fit = motion.RigidFit(grids.values_of(still), still.affine)
    planted = np.random.default_rng(0).uniform(-1, 1, (7, 6)) * [3, 3, 3, 0.04, 0.04, 0.04]
    planted[3] = 0
    volumes = [grids.values_of(scan("EPI", fit.matrix_of(row), 1 + n)) for n, row in enumerate(planted)]
    series = np.stack(volumes, 3) * np.linspace(1, 1.1, 7, dtype=np.float32)
    before = series.copy()
    image, table = pipeline.realigned(grids.image_of(series, still.affine))
    assert np.array_equal(series, before)
    assert np.abs(table - planted).to_numpy()[:, :3].max() < 0.1
    assert np.abs(table - planted).to_numpy()[:, 3:].max() < 0.002
    brain = grids.bright(volumes[3])
    assert np.corrcoef(image.get_fdata()[brain].T).min() > 0.95 > np.corrcoef(series[brain].T).min()


@pytest.mark.parametrize(("seed", "contrast"), list(enumerate(CONTRASTS)))
def test_the_template_is_placed_in_any_contrast(seed, contrast):
    own, matrix = template(6), pose(seed)
    found = registration.place(scan(contrast, matrix))
    points = grids.moved(own.affine, np.argwhere(own.brain > 0.5))
    assert np.linalg.norm(grids.moved(found.matrix, points) - grids.moved(matrix, points), axis=1).max() < 2


def test_a_map_follows_its_reference_and_keeps_its_side():
    matrix = pose(5)
    reference = scan("EPI", matrix)
    points = grids.moved(reference.affine, np.indices(reference.shape).reshape(3, -1).T)
    spot = np.exp(-((points - grids.moved(matrix, np.array([-40, -20, 50]))) ** 2).sum(axis=1) / 50)
    moved = pipeline.to_template(grids.image_of(spot.reshape(reference.shape), reference.affine), reference)
    peak = grids.moved(moved.affine, np.array(np.unravel_index(moved.get_fdata().argmax(), moved.shape)))
    assert np.abs(peak - [-40, -20, 50]).max() <= 3


@pytest.mark.parametrize("fault", ["slab", "noise", "mouse", "upside down", "back to front"])
def test_what_is_no_whole_human_brain_is_refused(fault):
    good = scan("T1", pose(1))
    values = grids.values_of(good)
    bad = {
        "slab": good.slicer[:, :, 25:38],
        "noise": grids.image_of(np.random.default_rng(0).random(good.shape), good.affine),
        "mouse": grids.image_of(values, np.diag([0.2, 0.2, 0.2, 1]) @ good.affine),
        "upside down": grids.image_of(values[:, :, ::-1], good.affine),
        "back to front": grids.image_of(values[:, ::-1], good.affine),
    }[fault]
    with pytest.raises(InputError, match="registered"):
        registration.place(bad)


@pytest.mark.parametrize("order", "CF")
def test_a_series_is_smoothed_inside_its_mask_as_a_filter_would(order):
    series = np.random.default_rng(0).random((9, 12, 7, 3), np.float32).copy(order)
    mask, affine = series[..., 0] > 0.3, np.diag([2.0, 3, 4, 1])
    mask[:2], mask[:, -3:] = False, False
    weight = grids.smoothed(mask.astype(float), affine, 6)[mask]
    expected = [grids.smoothed(series[..., at] * mask, affine, 6)[mask] / weight for at in range(3)]
    assert np.allclose(grids.smoothed_inside(series, mask, affine, 6), expected, atol=1e-5)
