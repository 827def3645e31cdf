"""MRI and PET, with nilearn, DIPY and SciPy."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Array = NDArray[Any]
CLEANING: dict[str, Any] = {"detrend": True, "high_pass": 0.01, "low_pass": 0.1, "t_r": 2}


def each(measure: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
    from joblib import Parallel, delayed

    return list(Parallel(-1, prefer="threads")(map(delayed(measure), items)))


def plot(values: Any) -> None:
    import matplotlib.pyplot as plt

    (plt.imshow if np.ndim(values) == 2 else plt.plot)(values)
    plt.savefig("figure.png")


def bolds(data: Path) -> list[Path]:
    return sorted(data.rglob("*preproc_bold.nii.gz"))


def mask_of(bold: Path) -> str:
    return str(bold).replace("preproc_bold", "brain_mask")


def motion_of(bold: Path) -> pd.DataFrame:
    return pd.read_csv(str(bold).partition("_space")[0] + "_desc-confounds_timeseries.tsv", sep="\t")


def events_of(bold: Path) -> pd.DataFrame:
    stem = str(bold).replace("derivatives/fmriprep/", "").partition("_space")[0]
    return pd.read_csv(f"{stem}_events.tsv", sep="\t")


def design_of(bold: Path, events: pd.DataFrame) -> pd.DataFrame:
    from nilearn.glm.first_level import make_first_level_design_matrix

    motion = motion_of(bold)
    times = 2.0 * np.arange(len(motion))
    design: pd.DataFrame = make_first_level_design_matrix(
        times, events, "spm", high_pass=1 / 128, add_regs=motion
    )
    return design


def voxels_of(bold: Path, smoothing: float | None = None) -> Array:
    from nilearn.masking import apply_mask

    return np.asarray(apply_mask(bold, mask_of(bold), np.float32, smoothing))


def contrast_of(bold: Path, series: Array) -> Array:
    from nilearn.glm.first_level import mean_scaling, run_glm

    design = design_of(bold, events_of(bold))
    design[["face", "house"]] /= design[["face", "house"]].max().mean()
    labels, fits = run_glm(mean_scaling(series)[0], design.to_numpy())
    effect = np.zeros(len(labels))
    for label, fit in fits.items():
        effect[labels == label] = fit.theta[0] - fit.theta[1]
    return effect


def group_map(values: Array, mask: Any) -> Array:
    """Return z, after drawing the voxels that pass by sign flips of the largest t."""
    from nilearn.masking import unmask
    from nilearn.mass_univariate import permuted_ols
    from nilearn.plotting import plot_stat_map
    from scipy import stats

    count = len(values)
    found = permuted_ols(np.ones((count, 1)), values, model_intercept=False, n_perm=min(2**count, 1000))
    t, is_passing = found["t"][0], found["logp_max_t"][0] > -np.log10(0.05)
    z = np.sign(t) * stats.norm.isf(stats.t.sf(np.abs(t), count - 1))
    plot_stat_map(unmask(z * is_passing, mask), None, (0, 0, 0), output_file="map.png")
    return np.asarray(z)


def fmri_activation(data: Path) -> dict[str, float]:
    runs = bolds(data)
    z = group_map(np.array(each(lambda bold: contrast_of(bold, voxels_of(bold, 6)), runs)), mask_of(runs[0]))
    return {"peak_z": z.max()}


def sphere(bold: Path, centre: tuple[int, int, int]) -> Array:
    """Return the distance in mm of each of the brain's voxels from a place."""
    import nibabel

    mask: Any = nibabel.load(mask_of(bold))
    places = nibabel.affines.apply_affine(mask.affine, np.argwhere(mask.get_fdata()))
    return np.asarray(np.linalg.norm(places - centre, axis=1))


def fmri_region(data: Path) -> dict[str, float]:
    from scipy import stats

    inside = sphere(bolds(data)[0], (40, -52, -18)) <= 6
    effects = each(
        lambda bold: contrast_of(bold, voxels_of(bold)[:, inside].mean(axis=1, keepdims=True))[0], bolds(data)
    )
    stats.ttest_1samp(effects, 0)
    plot(effects)
    return {"difference": float(np.mean(effects))}


def fmri_decoding(data: Path) -> dict[str, float]:
    from sklearn.kernel_ridge import KernelRidge
    from sklearn.model_selection import LeaveOneGroupOut

    def patterns(bold: Path) -> tuple[Array, Array]:
        events, series = events_of(bold), voxels_of(bold)
        design = design_of(bold, events.assign(trial_type=[f"block{at}" for at in events.index]))
        betas = np.linalg.pinv(design.to_numpy())[: len(events)] @ series
        return (betas - betas.mean(axis=0)) / series.std(axis=0), np.where(
            events["trial_type"] == "face", 1, -1
        )

    random, scores = np.random.default_rng(0), []
    for person in sorted(data.glob("derivatives/fmriprep/sub-*")):
        values, labels = zip(*each(patterns, bolds(person)), strict=True)
        runs, rows = np.repeat(range(len(labels)), len(labels[0])), np.concatenate(values)
        shuffled = np.hstack([random.permuted(np.tile(own, (1000, 1)), axis=1) for own in labels])
        targets, kernel = np.vstack([np.concatenate(labels), shuffled]).T, rows @ rows.T
        called = np.zeros(targets.shape)
        for train, test in LeaveOneGroupOut().split(rows, groups=runs):
            model = KernelRidge(0.1 * kernel.diagonal().mean(), kernel="precomputed")
            called[test] = model.fit(kernel[train][:, train], targets[train]).predict(kernel[test][:, train])
        scores.append((np.sign(called) == targets).mean(axis=0))
    plot(np.sort(np.mean(scores, axis=0)))
    return {"balanced_accuracy": np.mean(scores, axis=0)[0]}


def fmri_quality(data: Path) -> dict[str, float]:
    import nibabel

    def measure(bold: Path) -> tuple[float, float]:
        image, mask = (np.asarray(nibabel.load(file).dataobj) for file in (bold, mask_of(bold)))
        series = image[mask > 0].T.astype(np.float32)
        trend = np.vander(np.linspace(-1, 1, len(series)), 3)
        noise = (series - trend @ (np.linalg.pinv(trend) @ series)).std(axis=0)
        steps = motion_of(bold).diff().abs() @ np.repeat([1, 50], 3)
        return steps.mean(), np.median(series.mean(axis=0) / noise)

    table = pd.DataFrame(each(measure, bolds(data)), columns=["framewise_displacement", "tsnr"])
    plot(table["tsnr"])
    return {str(name): mean for name, mean in table.mean().items()}


def cleaned(series: Array, motion: pd.DataFrame) -> Array:
    from nilearn.signal import clean

    return np.asarray(clean(series, confounds=motion, standardize="zscore_sample", **CLEANING))


def seed_connectivity(data: Path) -> dict[str, float]:
    from nilearn.masking import unmask

    runs = bolds(data)
    distance = sphere(runs[0], (0, -52, 18))
    is_far = distance > 8 + 12

    def measure(bold: Path) -> Array:
        series = voxels_of(bold, 6)
        both = cleaned(np.c_[series[:, distance <= 8].mean(axis=1), series[:, is_far]], motion_of(bold))
        return np.asarray(np.arctanh(both[:, 0] @ both[:, 1:] / (len(both) - 1)))

    z = group_map(np.array(each(measure, runs)), unmask(is_far.astype(np.uint8), mask_of(runs[0])))
    return {"peak z": z[np.abs(z).argmax()]}


def edges_of(series: Array, motion: pd.DataFrame) -> Array:
    return np.asarray(np.arctanh(np.corrcoef(cleaned(series, motion).T)[np.triu_indices(series.shape[1], 1)]))


def atlas_connectivity(data: Path) -> dict[str, float]:
    from nilearn.masking import apply_mask
    from scipy import stats
    from scipy.spatial.distance import squareform

    labels = apply_mask(data / "atlas.nii.gz", mask_of(bolds(data)[0]))
    members = (labels[:, None] == np.unique(labels)).astype(np.float32)
    z = np.array(
        each(lambda bold: edges_of(voxels_of(bold) @ members.astype(float), motion_of(bold)), bolds(data))
    )
    stats.ttest_1samp(z, 0)
    plot(squareform(np.tanh(z.mean(axis=0))))
    return {"mean connectivity r": np.tanh(z.mean(axis=0)).mean()}


def strongest(data: Path, values: pd.DataFrame, name: str) -> dict[str, float]:
    """Return the clearest difference between groups, which should be in `name`. It shuffles for the largest t."""
    is_control = (pd.read_csv(data / "participants.tsv", sep="\t")["diagnosis"] == "control").to_numpy()
    shuffled = np.random.default_rng(0).permuted(np.tile(is_control, (1000, 1)), axis=1)
    members, table = np.vstack([is_control, shuffled]), values.to_numpy()
    means, errors = [], []
    for group in (members, ~members):
        shares = group / group[0].sum()
        means.append(shares @ table)
        errors.append((shares @ table**2 - means[-1] ** 2) / (group[0].sum() - 1))
    t = np.abs(means[0] - means[1]) / np.sqrt(errors[0] + errors[1])
    plot((t.max(axis=1)[:, None] >= t[0]).mean(axis=0))
    return {f"difference {name}: control minus patient": (means[0] - means[1])[0, t[0].argmax()]}


def resting_connectivity(data: Path) -> dict[str, float]:
    def measure(file: Path) -> Array:
        motion = pd.read_csv(str(file).replace("_timeseries", "_desc-confounds_timeseries"), sep="\t")
        return edges_of(pd.read_csv(file, sep="\t").to_numpy(), motion)

    people = pd.read_csv(data / "participants.tsv", sep="\t")["participant_id"]
    files = [data / who / "func" / f"{who}_task-rest_timeseries.tsv" for who in people]
    return strongest(data, pd.DataFrame(np.array(each(measure, files))), "parcel0–parcel1 connectivity")


def regional_measures(data: Path) -> dict[str, float]:
    sides = [pd.read_csv(file, sep="\t", index_col=0) for file in data.glob("*.thickness.tsv")]
    return strongest(data, pd.concat(sides, axis=1), "left entorhinal thickness")


def tract_profile(data: Path) -> dict[str, float]:
    nodes = pd.read_csv(data / "nodes.csv").query("tractID == 'Left Arcuate'")
    profiles = nodes.pivot_table("fa", "subjectID", "nodeID", sort=False)
    return strongest(data, profiles, "Left Arcuate FA at node 50")


def pet_binding(data: Path) -> dict[str, float]:
    from scipy.signal import lfilter

    rates, step = np.geomspace(0.003, 1.5, 300), 1 / 60

    def srtm(file: Path) -> "pd.Series[float]":
        curves = pd.read_csv(file, sep="\t")
        starts, ends = (curves.pop(name).to_numpy() / 60 for name in ("frame_start", "frame_end"))
        reference, middles = curves.pop("cerebellum").to_numpy(), (starts + ends) / 2
        fine, weights = np.arange(0, ends[-1], step), np.sqrt(ends - starts)[:, None]
        smooth = np.interp(fine, np.r_[0, middles], np.r_[0, reference])
        bases = [lfilter([step], [1, -np.exp(-rate * step)], smooth) - step / 2 * smooth for rate in rates]
        designs = np.array([np.c_[reference, np.interp(middles, fine, basis)] * weights for basis in bases])
        fits = np.linalg.pinv(designs) @ (curves.to_numpy() * weights)
        best = ((designs @ fits - curves.to_numpy() * weights) ** 2).sum(axis=1).argmin(axis=0)
        ratio, rest = fits[best, :, range(len(best))].T
        return pd.Series(ratio + rest / rates[best] - 1, curves.columns)

    return strongest(data, pd.DataFrame(map(srtm, sorted(data.glob("*_tacs.tsv")))), "putamen BPnd")


def placed(values: Array, affine: Array) -> Array:
    """Return the matrix from the MNI template's mm to a scan's, by mutual information in and around the brain."""
    from dipy.align import affine_registration
    from nilearn.datasets import load_mni152_template
    from scipy.ndimage import binary_dilation

    template = load_mni152_template(4)
    near = binary_dilation(template.get_fdata() > 0.1).astype(np.int32)
    steps = {"pipeline": ["center_of_mass", "rigid", "affine"], "level_iters": [100, 20]}
    fit = affine_registration(
        values, template, moving_affine=affine, static_mask=near, sigmas=[1, 0], factors=[2, 1], **steps
    )
    return np.asarray(fit[1])


def on_scan(image: Any, matrix: Array, scan: Any) -> Array:
    from scipy.ndimage import affine_transform

    voxels = np.linalg.inv(matrix @ image.affine) @ scan.affine
    return np.asarray(affine_transform(np.asarray(image.dataobj), voxels, 0, scan.shape[:3], order=0))


def tissue_volumes(data: Path) -> dict[str, float]:
    import nibabel
    from nilearn.datasets import load_mni152_brain_mask
    from sklearn.mixture import GaussianMixture

    def measure(file: Path) -> Array:
        scan: Any = nibabel.load(file)
        values, step = scan.get_fdata(dtype=np.float32), max(1, round(3 / scan.header.get_zooms()[0]))
        matrix = placed(values[::step, ::step, ::step], scan.affine @ np.diag([step, step, step, 1]))
        brain = values[on_scan(load_mni152_brain_mask(), matrix, scan) > 0][:, None]
        starts = np.percentile(brain, [3, 40, 85])[:, None]
        model = GaussianMixture(3, covariance_type="tied", means_init=starts, random_state=0)
        counts = np.bincount(model.fit(brain[:: len(brain) // 30_000]).predict(brain))
        return np.asarray(counts * abs(np.linalg.det(scan.affine)) / 1000)

    volumes = np.array(each(measure, sorted(data.rglob("*_T1w.nii"))))
    plot(volumes)
    return {"brain": volumes[:, 1:].sum(axis=1).mean(), "head_size": volumes.sum(axis=1).mean()}


def pet_uptake(data: Path) -> dict[str, float]:
    import nibabel

    def measure(file: Path) -> float:
        scan: Any = nibabel.load(file)
        late = np.asarray(scan.dataobj[..., -1], np.float32)
        labels = on_scan(nibabel.load(data / "atlas.nii.gz"), placed(late, scan.affine), scan)
        return float(late[labels == 2].mean() / late[labels == 1].mean())

    ratios = each(measure, sorted(data.rglob("*_pet.nii")))
    plot(ratios)
    return {"SUVR Precuneus": float(np.mean(ratios))}


def diffusion_tensor(data: Path) -> dict[str, float]:
    import nibabel
    from dipy.core.gradients import gradient_table
    from dipy.reconst.dti import TensorModel
    from scipy.ndimage import binary_fill_holes

    gradients = gradient_table(np.loadtxt(data / "dwi.bval"), bvecs=np.loadtxt(data / "dwi.bvec"))
    model = TensorModel(gradients)  # type: ignore[no-untyped-call]

    def measure(file: Path) -> tuple[float, float]:
        signal = np.asarray(nibabel.load(file).dataobj, np.float32)
        weighted = signal[..., 1:].mean(axis=3)
        fit = model.fit(signal[binary_fill_holes(weighted > 0.25 * np.percentile(weighted, 90))])
        return fit.fa[fit.fa > 0.2].mean(), 1000 * fit.md[fit.fa > 0.2].mean()

    fa, md = np.transpose(each(measure, sorted(data.rglob("*_dwi.nii"))))
    plot(fa)
    return {"FA": fa.mean(), "MD": md.mean()}
