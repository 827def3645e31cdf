import shutil
from pathlib import Path

import numpy as np
import pytest

import nissl
from nissl import sandbox
from nissl.agents import desk
from nissl.benchmarks.recipes.acquired import scans
from nissl.errors import InputError
from nissl.mri.images import grids, template
from nissl.mri.scans import tensors, tissues
from nissl.recipes.reading.reader import read
from tests.agents.conftest import ASKER, approved, working  # noqa: F401
from tests.library.mri.test_atlases import MNI, aal
from tests.standins.loopback import serving

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    return {name: write(tmp_path_factory.mktemp(name)) for name, write in scans.PLANTED.items()}


def answer(run_recipe, question, folder):
    (request,) = read(question, nissl.describe(nissl.open(folder))).requests
    return run_recipe(request.recipe, folder, **request.parameters)


def test_volumes_are_near_the_truth_and_the_picture_has_no_face():
    image, truth = scans.t1(np.random.default_rng(1))
    found = tissues.segment(image)
    assert {name: found.volumes()[name] for name in truth} == pytest.approx(truth, rel=0.07)
    nose = grids.moved(np.linalg.inv(image.affine) @ found.placement.matrix, scans.NOSE).round().astype(int)
    assert image.dataobj[*nose] > 100 and found.brain.dataobj[*nose] == 0
    values = grids.values_of(image)
    with pytest.raises(InputError, match="not T1-weighted"):
        tissues.segment(grids.image_of(np.where(values > 25, 260 - values, 0), image.affine))


def test_thin_gyri_in_coarse_voxels_count_as_grey_matter():
    """With sharp borders and dark fluid, as in a real scan. The template's own are blurred by averaging."""
    own = template.template(1)
    tissue = np.select([own.white > 0.5, own.grey + own.white > 0.8], [2, 1])
    values, affine = grids.coarser(np.array([5, 55, 110])[tissue] * (own.brain > 0.5), own.affine, 3)
    found = tissues.segment(grids.image_of(values, affine)).volumes()
    assert found["grey_matter"] == pytest.approx(((tissue == 1) & (own.brain > 0.5)).sum() / 1000, rel=0.07)


def test_implausible_volumes_are_refused():
    def volumes(grey, white, head):
        return {"grey_matter": grey, "white_matter": white, "csf": head - grey - white, "head_size": head}

    tissues.require_plausible(volumes(520, 470, 1500))
    for failed in (volumes(483, 564, 1624), volumes(450, 400, 1600), volumes(60, 50, 130)):
        with pytest.raises(InputError, match="implausibly"):
            tissues.require_plausible(failed)


def test_lost_grey_matter_is_found_with_head_size_allowed_for(run_recipe, planted):
    result = answer(run_recipe, "do patients have less grey matter than controls?", planted["t1_scans"])
    first = result.findings[0]
    assert -95 < first.value < -65 and first.p < 0.01 and first.n == 8
    assert "adjusted for head" in result.statement.text


def test_the_volume_that_was_asked_for_comes_first(run_recipe, planted):
    result = answer(run_recipe, "what is the intracranial volume of sub-03?", planted["t1_scans"])
    assert (result.findings[0].name, result.findings[0].n) == ("head_size", 1)


def test_tensors_agree_with_dipy_on_a_real_scan(tmp_path):
    from dipy.core.gradients import gradient_table
    from dipy.data import get_fnames
    from dipy.reconst.dti import TensorModel

    for file in get_fnames(name="small_64D"):
        shutil.copy(file, tmp_path / Path(file).name)
    scan = nissl.open(tmp_path).acquisitions[0].content
    gradients, image = tensors.gradients_of(scan), scan.load()
    found = tensors.fit(image, gradients)
    mask = found.mask & (image.get_fdata() > 0).all(axis=3)
    theirs = TensorModel(gradient_table(gradients.b, bvecs=gradients.directions)).fit(image.get_fdata()[mask])
    assert mask.sum() > 800
    assert found.maps["FA"][mask] == pytest.approx(theirs.fa, abs=1e-3)
    assert found.maps["RD"][mask] == pytest.approx(1000 * theirs.rd, abs=1e-3)


def test_a_tract_that_differs_is_the_one_that_is_named(run_recipe, planted):
    result = answer(
        run_recipe, "which tracts differ in FA between patients and controls?", planted["diffusion_scans"]
    )
    assert result.statement.text.startswith("FA in Corpus callosum is lower in patient")
    assert result.findings[0].value == pytest.approx(-0.15, abs=0.04)


def test_the_window_decides_whether_late_uptake_is_seen(run_recipe, planted):
    late = answer(run_recipe, "SUVR in the precuneus, patients vs controls", planted["pet_scans"])
    early = answer(run_recipe, "SUVR in the precuneus of sub-02 from 10 to 30 min", planted["pet_scans"])
    assert late.findings[0].value == pytest.approx(0.4, abs=0.05)
    assert early.findings[0].value == pytest.approx(1, abs=0.03)
    with pytest.raises(InputError, match="do not cover 60 to 90 min"):
        answer(run_recipe, "SUVR from 60 to 90 min", planted["pet_scans"])


@pytest.mark.usefixtures("working")
@pytest.mark.skipif(bool(sandbox.isolation_problem()), reason="needs bubblewrap")
def test_a_standard_atlas_reaches_the_sandbox_and_is_credited(planted, configure):
    labels = grids.resampled(
        scans.anatomy()[4], np.linalg.inv(template.template(2).affine) @ MNI, (91, 109, 91), 0
    )
    rest = (labels == 0) & (np.hypot.reduce(np.indices(labels.shape).T - [45, 53, 43], axis=3).T < 28)
    labels[rest] = 4 + np.arange(rest.sum()) * 113 // rest.sum()
    names = ["Cerebelum_6", "Precuneus", "Putamen", *(f"Gyrus_{at}" for at in range(113))]
    content = aal(grids.image_of(labels, MNI).to_bytes(), dict(enumerate(names, 1)))
    with serving(lambda each: each.answer(content)) as url:
        configure(NISSL_ATLAS_URL=url)
        question = "SUVR in the precuneus of sub-02 with the AAL atlas"
        run = approved(desk.ask(question, ASKER, str(planted["pet_scans"])))
    assert run.status == "finished", run.failure
    assert run.answer.findings[0].value == pytest.approx(1.4, abs=0.05)
    assert "Tzourio-Mazoyer" in " ".join(run.plan.steps[0].details)
