import shutil

import nibabel
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import nissl
from nissl import cache
from nissl.benchmarks.recipes.acquired import fmri
from nissl.data import remembering
from nissl.errors import Ambiguous, InputError
from nissl.mri.images import grids
from nissl.mri.images.template import template
from nissl.mri.runs import Preparation
from nissl.mri.task import fitting, maps
from nissl.mri.task.design import design_of
from nissl.recipes import reading

FACES = ["face", "house"]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return nissl.open(fmri.task_scans(tmp_path_factory.mktemp("scans")))


def found(result):
    return {each.name: each for each in result.findings}


def saved(tmp_path, name):
    return max(tmp_path.glob(f"*/{name}"), key=lambda each: each.stat().st_mtime)


def peaks(tmp_path):
    """Return the voxel of the strongest peak in each direction."""
    table = pd.read_csv(saved(tmp_path, "peaks.csv"))
    return table.groupby("direction", sort=False).first()[["i", "j", "k"]].to_numpy()


@pytest.mark.slow
def test_one_persons_map_has_the_planted_peaks_and_nothing_outside_the_brain(study, run_recipe, tmp_path):
    result = run_recipe("fmri_activation", study, contrast=FACES, where=["subject = sub-01"])
    assert result.findings[0].name == "peak_z" and result.findings[0].p < 0.001
    assert np.abs(peaks(tmp_path) - [fmri.FACE_VOXEL, fmri.HOUSE_VOXEL]).max() <= 1
    assert not nibabel.load(saved(tmp_path, "z.nii.gz")).get_fdata()[~fmri.BRAIN].any()


@pytest.mark.slow
def test_a_group_map_counts_people_and_finds_where_groups_differ(study, run_recipe, tmp_path):
    asked = {
        "contrast": FACES,
        "target": "group",
        "groups": ["control", "patient"],
        "thresholding": "clusters",
    }
    result = found(run_recipe("fmri_activation", study, **asked))
    assert result["peak_z"].n == 8 and result["peak_z"].p < 0.05 < result["reverse_peak_z"].p
    assert np.abs(peaks(tmp_path)[0] - fmri.FACE_VOXEL).max() <= 1


def test_the_group_statistic_is_students_or_welchs():
    values = np.random.default_rng(0).normal(size=(12, fmri.BRAIN.sum())) * np.arange(1, 13)[:, None]
    one = maps.of_people(values, np.ones(12), np.ones((12, 0)), fmri.BRAIN, fmri.AFFINE, "fdr")
    two = maps.of_people(values, np.repeat([0.5, -0.5], 6), np.ones((12, 1)), fmri.BRAIN, fmri.AFFINE, "fdr")
    welch = stats.ttest_ind(values[:6], values[6:], equal_var=False).statistic
    assert one.z == pytest.approx(fitting.z_of(stats.ttest_1samp(values, 0).statistic, 11), abs=1e-4)
    assert two.z == pytest.approx(fitting.z_of(welch, 10), abs=1e-4)


@pytest.mark.slow
def test_a_sphere_recovers_the_planted_change_in_each_group(study, run_recipe):
    asked = {"contrast": ["face"], "region": "30 -52 -12"}
    mean = run_recipe("fmri_region", study, **asked, target="group", groups=["control"]).findings[0]
    difference = run_recipe("fmri_region", study, **asked, target="group").findings[0]
    assert (mean.value, mean.n) == (pytest.approx(2, abs=0.25), 4)
    assert (difference.value, difference.n) == (pytest.approx(1, abs=0.25), 8)


def test_the_time_course_in_a_mask_rises_after_its_condition_only(study, run_recipe, tmp_path):
    result = run_recipe("fmri_region", study, contrast=FACES, region="ffa", where=["subject = sub-01"])
    courses = pd.read_csv(saved(tmp_path, "time_courses.csv")).groupby("trial_type").mean(numeric_only=True)
    assert result.findings[0].value == pytest.approx(2, abs=0.4)
    assert courses.loc[FACES, ["0 s", "12 s"]].to_numpy() == pytest.approx(
        np.array([[0, 2], [0, 0]]), abs=0.6
    )


@pytest.mark.slow
def test_a_region_of_the_labs_atlas_is_found_by_its_name_and_side(run_recipe, tmp_path):
    pytest.importorskip("nilearn")
    folder = fmri.task_scans(tmp_path / "one", people=1, runs=1)
    labels = fmri.blob(fmri.FACE_VOXEL) + 2 * fmri.blob(fmri.HOUSE_VOXEL)
    grids.image_of(labels.astype("i2"), fmri.AFFINE).to_filename(folder / "atlas.nii.gz")
    (folder / "atlas.tsv").write_text("index\tregion\n1\tFusiform_R\n2\tFusiform_L\n")
    right = run_recipe("fmri_region", folder, contrast=FACES, region="right fusiform")
    assert right.findings[0].value == pytest.approx(2, abs=0.5)
    with pytest.raises(InputError, match="no region called amygdala"):
        run_recipe("fmri_region", folder, contrast=FACES, region="amygdala")


def test_a_region_is_never_picked_from_the_data(study, run_recipe):
    with pytest.raises(Ambiguous, match="Which mask"):
        run_recipe("fmri_region", study, contrast=FACES)


@pytest.mark.slow
def test_decoding_holds_out_runs_and_refuses_a_single_one(study, run_recipe):
    score = run_recipe("fmri_decoding", study).findings[0]
    assert score.name == "balanced_accuracy" and score.value > 0.8 and score.p < 0.01 and score.n == 8
    with pytest.raises(InputError, match="two runs"):
        run_recipe("fmri_decoding", study, where=["run = 1"])


@pytest.mark.slow
def test_quality_finds_who_moves_more_and_motion_that_follows_the_task(study, run_recipe, tmp_path):
    asked = {"target": "group", "groups": ["patient", "control"], "measures": ["framewise_displacement"]}
    difference = run_recipe("fmri_quality", study, **asked).findings[0]
    assert difference.value == pytest.approx(0.1, abs=0.02) and difference.n == 8
    assert found(run_recipe("fmri_quality", study))["task_motion"].p > 0.05
    nodding = fmri.task_scans(tmp_path / "nodding", people=1, nod=0.3)
    assert run_recipe("fmri_quality", nodding, first=["task_motion"]).findings[0].p < 0.001
    assert "follows the task" in " ".join(run_recipe("fmri_activation", nodding, contrast=FACES).caveats)


@pytest.mark.slow
def test_one_large_jump_is_much_motion_and_the_worst_runs_are_named(study, run_recipe, tmp_path):
    assert "sub-" in run_recipe("fmri_quality", study).statement.text
    folder = shutil.copytree(study.path, tmp_path / "jumping")
    file = sorted(folder.rglob("sub-07*confounds*.tsv"))[0]
    table = pd.read_csv(file, sep="\t")
    table.loc[40:, "trans_x"] += 6
    table.drop(columns="framewise_displacement", errors="ignore").to_csv(file, sep="\t", index=False)
    said = run_recipe("fmri_quality", folder).statement
    assert "Much motion in 1 run" in said.verdict and "sub-07" in said.text and "largest step 6." in said.text


@pytest.mark.slow
def test_a_person_in_another_space_is_not_pooled(study, run_recipe, tmp_path):
    folder = shutil.copytree(study.path, tmp_path / "mixed")
    for file in list(folder.rglob("sub-08*space-*")):
        file.rename(file.with_name(file.name.replace("MNI152NLin2009cAsym", "T1w")))
    result = run_recipe("fmri_activation", folder, contrast=FACES)
    assert result.findings[0].n == 7 and "not in MNI152NLin2009cAsym space" in " ".join(result.notes)


@pytest.mark.slow
def test_a_plain_folder_is_asked_whose_its_runs_are_and_in_which_space(tmp_path, run_recipe):
    random = np.random.default_rng(0)
    for name in ("c01", "c02"):
        series, moves = fmri.simulated(random, events := fmri.blocks(random))
        grids.image_of(series, fmri.AFFINE).to_filename(tmp_path / f"{name}.nii")
        events.to_csv(tmp_path / f"{name}_events.csv", index=False)
        np.savetxt(tmp_path / f"rp_{name}.txt", moves)
    stated = ""
    for question, answer in {"Whose": "person: recording", "seconds": "TR: 2", "MNI": "space: MNI"}.items():
        with pytest.raises(Ambiguous, match=question):
            run_recipe("fmri_activation", tmp_path, contrast=FACES)
        (tmp_path / "nissl-study.yaml").write_text(stated := f"{stated}scan.{answer}\n")
    assert run_recipe("fmri_activation", tmp_path).statement.verdict == "Too few people to tell."


@pytest.mark.slow
def test_raw_runs_of_a_person_are_aligned_with_each_other(tmp_path, run_recipe):
    pytest.importorskip("nilearn")
    brain, random, voxel = template(8), np.random.default_rng(0), (14, 10, 9)
    (folder := tmp_path / "raw" / "sub-1" / "func").mkdir(parents=True)
    for number, shift in ((1, 0), (2, 2)):
        events = fmri.blocks(random)
        response = design_of(fmri.null_run(random)[0], events, "trial_type").responses["face"].to_numpy()
        change = random.normal(0, 0.01, (*brain.t1.shape, fmri.VOLUMES))
        change[voxel] += 0.03 * response
        series = np.roll(1000 * brain.t1[..., None] * (1 + change), shift, axis=1).astype("f4")
        grids.image_of(series, brain.affine).to_filename(folder / f"sub-1_task-a_run-{number}_bold.nii")
        events.to_csv(folder / f"sub-1_task-a_run-{number}_events.tsv", sep="\t", index=False)
    (tmp_path / "raw" / "task-a_bold.json").write_text('{"RepetitionTime": 2}')
    result = run_recipe("fmri_activation", tmp_path / "raw", contrast=FACES)
    # Unaligned, the second run would give a second peak, two voxels on.
    z = nibabel.load(saved(tmp_path, "z.nii.gz")).get_fdata()
    assert result.findings[0].value == pytest.approx(z[voxel]) and z[14, 12, 9] < 3 < z[voxel] / 3


@pytest.mark.slow
def test_the_model_agrees_with_nilearn():
    glm = pytest.importorskip("nilearn.glm.first_level")
    from nilearn.glm import compute_contrast

    run, _ = fmri.null_run(random := np.random.default_rng(0))
    events, series = fmri.blocks(random), fitting.percent(run.values)
    design = design_of(run, events, "trial_type", with_motion=False)
    theirs = glm.make_first_level_design_matrix(
        np.arange(100) * 2.0, events.drop(columns="weight"), "spm", high_pass=1 / 128
    )
    weights = design.weights(fmri.SIDES)
    z = compute_contrast(*glm.run_glm(series, theirs.to_numpy(), "ar1"), weights).z_score()
    assert np.abs(fitting.fit(design.matrix, series, weights, noise="ar1").z - z).mean() < 0.1


@pytest.mark.slow
def test_z_is_calibrated_under_autocorrelated_noise_and_motion_with_the_task():
    runs = [fmri.null_run(np.random.default_rng(seed), nod=0.3) for seed in range(15)]
    z = [
        fitting.fit(own.matrix, fitting.percent(run.values), own.weights(fmri.SIDES), run).z
        for run, own in runs
    ]
    assert np.std(z) == pytest.approx(1, abs=0.06)


@pytest.mark.slow
def test_a_voxel_with_more_slow_noise_than_its_neighbours_is_allowed_for():
    """With only the neighbourhood's noise, the SD is 1.27."""
    assert np.std([fmri.with_vessels(seed).z[::10] for seed in range(12)]) < 1.1


@pytest.mark.slow
def test_a_small_noisy_group_does_not_narrow_the_null():
    """The exact null is that of flips about the true mean, which is 0 here."""
    random, tested, errors = np.random.default_rng(0), np.repeat([0.5, -0.5], [16, 4]), []
    for _ in range(5):
        values = random.normal(size=(20, fmri.BRAIN.sum())) * np.repeat([1, 5], [16, 4])[:, None]
        found = maps.of_people(values, tested, np.ones((20, 1)), fmri.BRAIN, fmri.AFFINE, "fwe", 300)
        flipped = random.choice([1, -1], (300, 20, 1)) * values
        null = abs(stats.ttest_ind(flipped[:, :16], flipped[:, 16:], axis=1, equal_var=False).statistic)
        seen = abs(stats.ttest_ind(values[:16], values[16:], equal_var=False).statistic)
        errors.append(found.p.min() - np.mean(null.max(axis=1) >= seen.max()))
    assert np.mean(errors) == pytest.approx(0, abs=0.05)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("question", "recipe", "expected"),
    [
        ("face minus house", "activation", {"contrast": FACES}),
        ("which voxels respond to faces and houses?", "activation", {"contrast": ["face|house"]}),
        ("where are faces above baseline", "activation", {"contrast": ["face"], "target": ""}),
        ("group map of face vs house", "activation", {"contrast": FACES, "target": ""}),
        (
            "where do patients and controls differ in face vs house activation?",
            "activation",
            {"contrast": FACES, "groups": ["patient", "control"]},
        ),
        (
            "where does face vs house activation correlate with age",
            "activation",
            {"contrast": FACES, "predictors": ["age"]},
        ),
        (
            "face vs house in a 10 mm sphere at x=40 y=-52 z=-18",
            "region",
            {"region": "40 -52 -18", "radius": 10},
        ),
        (
            "does the right fusiform respond more to faces than houses?",
            "region",
            {"region": "right fusiform"},
        ),
        ("decode face vs house, leaving one run out", "decoding", {"contrast": FACES, "where": []}),
        ("decode face vs house in the vt mask", "decoding", {"region": "vt"}),
        ("do patients move more than controls", "quality", {"measures": ["framewise_displacement"]}),
    ],
)
def test_questions_are_read(study, question, recipe, expected):
    (request,) = reading.read(question, nissl.describe(study)).requests
    assert (request.recipe, {name: request.parameters[name] for name in expected}) == (
        f"fmri_{recipe}",
        expected,
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("contrast", "z", "voxel", "count"),
    [("house + scene - face - body", 9.20, (23, 26, 8), 408), ("face - house", 6.33, (25, 29, 6), 64)],
)
def test_the_localiser_gives_nilearns_peaks(shared_data, run_recipe, tmp_path, contrast, z, voxel, count):
    data = nissl.open(shared_data / "mri" / "studyforrest-localizer")
    question = f"activation map of {contrast}, without motion correction, with AR(1) noise"
    (request,) = reading.read(question, nissl.describe(data)).requests
    result = found(run_recipe(request.recipe, data, **request.parameters))
    assert (
        result["peak_z"].value == pytest.approx(z, rel=0.02) and result["uncorrected_voxels"].value == count
    )
    assert tuple(peaks(tmp_path)[0]) == voxel
    run_recipe(request.recipe, data, contrast=request.parameters["contrast"])
    assert tuple(peaks(tmp_path)[0]) == voxel


@pytest.mark.slow
def test_another_design_loads_no_run_again_and_another_contrast_does(
    run_recipe, study, tmp_path, monkeypatch
):
    for variable in (cache.VARIABLE, cache.MEASURES):
        monkeypatch.setenv(variable, str(tmp_path / "kept"))
    for name, value in {"_memory": None, "_SETTLED_SECONDS": -1, "_LEAST_SECONDS": 0}.items():
        monkeypatch.setattr(remembering, name, value)
    remembering.begin(study)
    asked = {"region": "ffa", "where": ["run = 1"], "contrast": ["face", "house"]}
    first = run_recipe("fmri_activation", study, **asked).findings[0]
    with monkeypatch.context() as patch:
        patch.delattr(Preparation, "load")
        run_recipe("fmri_activation", study, target="group", **asked)
    turned = run_recipe("fmri_activation", study, **asked | {"contrast": ["house", "face"]})
    assert found(turned)["reverse_peak_z"].value == pytest.approx(first.value)
