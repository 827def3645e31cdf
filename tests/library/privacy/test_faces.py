import gzip
import json
import zipfile

import h5py
import nibabel
import numpy as np
import pytest
from scipy import io, ndimage

import nissl
from nissl import sandbox
from nissl.agents import desk
from nissl.agents.inputs import deidentification
from nissl.agents.store.records import Run
from nissl.benchmarks.recipes.acquired import scans as simulated
from nissl.data.deidentify import blanking, scans
from nissl.errors import InputError
from nissl.mri.images import grids, template
from tests.agents.conftest import ASKER, METHOD, approved, proposal, script, working  # noqa: F401
from tests.library.privacy.planted import GIVEN, SURNAME

pytestmark = pytest.mark.slow
DICOM = bytes(128) + b"DICM" + b"pixels"

LOOKING = """
import json, os, pathlib, nibabel, numpy as np, nissl
root, seen = pathlib.Path(os.environ["NISSL_DATA"]), {}
for file in sorted(each for each in root.rglob("*") if each.is_file() and each.stat().st_size):
    is_image = file.name.endswith((".nii", ".nii.gz", ".mgz"))
    values = nibabel.load(file).get_fdata() if is_image else np.zeros(0)
    seen[file.name] = round(np.count_nonzero(values) * 0.027)
print("SEEN", json.dumps(seen))
nissl.record("files", len(seen), n=1)
"""


@pytest.fixture(scope="module")
def head():
    return simulated.t1(np.random.default_rng(0))[0]


def like(image, values):
    return grids.image_of(values, image.affine)


def test_only_what_cannot_show_a_face_is_cleared(head, tmp_path):
    values, own, random = grids.values_of(head), template.template(3), np.random.default_rng(0)
    clean = values * (values > 30)
    shown = {
        "head": head,
        "air set to zero": like(head, clean),
        "front half": like(head, clean).slicer[:, 45:],
        "slab": like(head, clean).slicer[:, :, 5:20],
        "one profile": like(head, clean).slicer[30:31],
        "outline": like(head, np.select([values > 150, values > 20], [2, 1]).astype(np.uint8)),
        "CT": like(head, 10 * values - 1000),
        "standardised": like(head, (values - values.mean()) / values.std()),
        "series": like(head, np.stack([0 * values, values, values], 3)),
        "in metres": nibabel.Nifti1Image(values, np.diag([0.003, 0.003, 0.003, 1])),
    }
    cleared = {
        "brain": own.image,
        "mask": own.mask,
        "unmasked z map": like(head, random.normal(size=head.shape)),
        "published map": nibabel.load(template.shipped("image_10426.nii.gz")),
        "atlas that fills its box": like(
            head, (np.indices(head.shape) // 15).T.dot([1, 6, 36]).T.astype(np.int16)
        ),
        "mouse": grids.image_of(values, np.diag([0.2, 0.2, 0.2, 1])),
    }
    verdicts = {}
    for name, image in (shown | cleared).items():
        image.to_filename(tmp_path / "atlas.nii")
        verdicts[name] = scans.may_show_face(tmp_path / "atlas.nii")
    assert verdicts == dict.fromkeys(shown, True) | dict.fromkeys(cleared, False)


def test_a_head_in_a_plain_array_is_withheld_and_recordings_are_not(head, tmp_path):
    values, random = grids.values_of(head), np.random.default_rng(0)
    np.save(tmp_path / "a.npy", values)
    np.save(tmp_path / "front.npy", values[:, 45:].T)
    np.savez(tmp_path / "stack.npz", x=np.stack([values, values])[..., None])
    io.savemat(tmp_path / "struct.mat", {"mri": {"vol": (values - values.mean()) / values.std(), "te": 3}})
    io.savemat(tmp_path / "cells.mat", {"c": np.array([values, values[:5, 0]], dtype=object)})
    with h5py.File(tmp_path / "deep.hdf5", "w") as root:
        root["scans/t1"] = 10 * values - 1000
    shown = sorted(tmp_path.iterdir())
    disc = np.hypot(*np.indices((64, 64)) - 32) < 25
    recordings = {
        "epochs": ndimage.gaussian_filter1d(random.normal(size=(40, 32, 300)), 5),
        "rasters": random.poisson(0.2, (30, 60, 200)),
        "widefield": disc
        * (100 + random.normal(0, 5, (200, 64, 64)))
        * np.linspace(1, 0.7, 200)[:, None, None],
        "spectra": random.gamma(5, size=(32, 40, 100)) / np.arange(1, 41)[:, None],
        "smooth": ndimage.gaussian_filter(random.normal(size=(40, 40, 40)), 3),
    }
    for name, own in recordings.items():
        np.save(tmp_path / f"{name}.npy", own)
    io.savemat(tmp_path / "all.mat", recordings)
    np.save(tmp_path / "ops.npy", {"fs": 30})
    files = sorted(tmp_path.iterdir())
    found = blanking.survey(tmp_path, files)
    assert found.has_scans and blanking.write_copies(files, found, tmp_path).withheld == shown


def test_open_hands_out_a_brain_and_refuses_a_head(head, tmp_path):
    head.to_filename(tmp_path / "a.nii.gz")
    template.template(3).image.to_filename(tmp_path / "b.nii.gz")
    data = nissl.open(tmp_path)
    assert data.array("b.nii").values.any()
    with pytest.raises(InputError, match="may show a face"):
        assert data.array("a.nii").values


def test_a_name_in_a_header_is_blanked_and_the_voxels_stay(tmp_path):
    brain, file = template.template(6).image, tmp_path / "map.nii.gz"
    brain.header["descrip"] = f"Patient: {GIVEN} {SURNAME}"
    brain.to_filename(file)
    (copy,) = blanking.write_copies([file], blanking.survey(tmp_path, [file]), tmp_path).made
    content = gzip.decompress((tmp_path / copy.name).read_bytes())
    assert SURNAME.encode() not in content
    assert np.array_equal(nibabel.Nifti1Image.from_bytes(content).get_fdata(), brain.get_fdata())


@pytest.mark.usefixtures("working")
@pytest.mark.skipif(bool(sandbox.isolation_problem()), reason="needs bubblewrap")
def test_model_written_code_sees_brains_and_no_head(head, tmp_path, model):
    (folder := tmp_path / "scans").mkdir()
    head.to_filename(folder / "a.nii.gz")
    nibabel.MGHImage(np.asarray(head.dataobj), head.affine).to_filename(folder / "orig.mgz")
    head.slicer[:, 55:].to_filename(folder / "front.nii")
    nibabel.Nifti1Pair(np.asarray(head.dataobj), head.affine).to_filename(folder / "pair.img")
    template.template(3).mask.to_filename(folder / "mask.nii")
    np.save(folder / "volume.npy", np.asarray(head.dataobj))
    (folder / "render.png").write_bytes(b"\x89PNG")
    (folder / "ages.csv").write_text("id,age\na,30\nb,40\n")
    with zipfile.ZipFile(folder / "backup.zip", "w") as packed:
        packed.write(folder / "a.nii.gz", "a.nii.gz")
    step = {"title": "Count", "task": "Count the files.", "unit": "file"}
    model.script(proposal(step), METHOD, script(LOOKING), {"text": "There are {files}."})
    run = approved(desk.ask("count the voxels of every file", ASKER, str(folder)))
    assert run.status == "finished", run.failure
    log = (run.folder / "step-1" / "attempt-1" / "log.txt").read_text()
    seen = json.loads(log.partition("SEEN")[2].splitlines()[0])
    assert set(seen) == {"a.nii.gz", "orig.mgz", "mask.nii", "ages.csv", "pair.hdr"}
    # In mL. With its noise, the head's image is 8,000 of them.
    assert 1300 < seen["a.nii.gz"] == seen["orig.mgz"] < 1700 and seen["mask.nii"] > 1800
    caveats = " ".join(run.answer.caveats)
    assert "could not see" in caveats and "only the brain in 2 scans" in caveats


@pytest.mark.usefixtures("working")
@pytest.mark.skipif(bool(sandbox.isolation_problem()), reason="needs bubblewrap")
def test_a_dicom_series_with_no_endings_is_hidden_as_one_folder(tmp_path):
    (series := tmp_path / "scans" / "series").mkdir(parents=True)
    (series.parent / "ages.csv").write_text("id,age\na,30\nb,40\n")
    for at in range(30):
        (series / f"1.2.840.{at}").write_bytes(DICOM)
    view = deidentification.blanked_view(Run.for_a_look(str(series.parent)))
    assert [each for each in view.hidden if each.is_relative_to(series.parent)] == [series]
