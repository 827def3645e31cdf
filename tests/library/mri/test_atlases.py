import gzip
import io
import tarfile

import numpy as np
import pandas as pd
import pytest

import nissl
from nissl.archives import atlases as published
from nissl.errors import Ambiguous, InputError
from nissl.mri.images import atlases, grids
from tests.standins.loopback import serving

AFFINE = np.array([[-4, 0, 0, 40], [0, 4, 0, -60], [0, 0, 4, -10], [0, 0, 0, 1.0]])


def labels(right, left, affine=AFFINE):
    values = np.zeros((20, 12, 12), np.int16)
    values[:8], values[12:] = right, left
    return grids.image_of(values, affine)


def packed(members):
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w:gz") as archive:
        for name, held in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(held)
            archive.addfile(member, io.BytesIO(held))
    return content.getvalue()


def fsl(names):
    entries = "".join(f'<label index="{at}" x="0">{name} </label>' for at, name in enumerate(names))
    return f"<atlas><data>{entries}</data></atlas>".encode()


MNI = np.array([[-2, 0, 0, 90], [0, 2, 0, -126], [0, 0, 2, -72], [0, 0, 0, 1.0]])
SCHAEFER = "Schaefer2018_100Parcels_7Networks_order"


def parcels(right, left, affine=MNI):
    """Return a file of the MNI grid, with a slice for each label of each side."""
    values = np.zeros((91, 109, 91), np.int16)
    values[20:40, 30 : 30 + len(right), 30:55] = np.array(right, int)[:, None]
    values[50:70, 30 : 30 + len(left), 30:55] = np.array(left, int)[:, None]
    return gzip.compress(grids.image_of(values, affine).to_bytes(), 1)


def aal(image, names):
    entries = "".join(f"<label><index>{at}</index><name>{name}</name></label>" for at, name in names.items())
    return packed({"aal/atlas/AAL.nii": image, "aal/atlas/AAL.xml": f"<atlas>{entries}</atlas>".encode()})


def schaefer(count=100):
    rows = (
        f"{at + 1}\t7Networks_{'LR'[at // 50]}H_Vis_{at % 50 + 1}\t120\t18\t131\t0\n" for at in range(count)
    )
    return "".join(rows).encode()


SIDES = ("Left", "Right")
FILES = {
    f"{SCHAEFER}_FSLMNI152_2mm.nii.gz": parcels(range(51, 101), range(1, 51)),
    f"{SCHAEFER}.txt": schaefer(),
    "aal_for_SPM12.tar.gz": aal(
        gzip.decompress(parcels(range(2002, 2117, 2), range(2001, 2117, 2))),
        {2001 + at: f"Gyrus{at // 2}_{'LR'[at % 2]}" for at in range(116)},
    ),
    "HarvardOxford.tgz": packed(
        {
            "data/HarvardOxford/HarvardOxford-cortl-maxprob-thr25-2mm.nii.gz": parcels(
                [0] * 19 + [*range(2, 97, 2)], range(1, 97, 2)
            ),
            "data/HarvardOxford/HarvardOxford-sub-maxprob-thr25-2mm.nii.gz": parcels(range(3, 22), [1]),
            "data/HarvardOxford-Cortical-Lateralized.xml": fsl(
                f"{side} Gyrus {at}" for at in range(48) for side in SIDES
            ),
            "data/HarvardOxford-Subcortical.xml": fsl(
                [*(f"{side} Cerebral Cortex" for side in SIDES), *(f"Right Nucleus {at}" for at in range(19))]
            ),
        }
    ),
}


@pytest.fixture
def lab(tmp_path, monkeypatch):
    monkeypatch.setenv("NISSL_HOME", str(tmp_path / "home"))
    (folder := tmp_path / "data").mkdir()
    labels(7, 3).to_filename(folder / "parcels.nii.gz")
    return folder


@pytest.mark.parametrize(
    ("name", "left", "right"),
    [
        ("schaefer", "LH_Vis_1", "RH_Vis_1"),
        ("AAL atlas", "Gyrus0_L", "Gyrus0_R"),
        ("harvard_oxford", "Left Gyrus 0", "Right Nucleus 0"),
    ],
)
def test_a_standard_atlas_is_fetched_once_and_keeps_its_sides(lab, name, left, right):
    asked = []
    with serving(lambda each: (asked.append(each.path), each.answer(FILES[each.path[1:]]))) as url:
        for _ in range(2):
            published.fetch(published.standard(name), published.folder(), url)
    assert len(asked) == len(set(asked))
    atlas = atlases.find(nissl.open(lab), name)
    two = grids.image_of(
        np.zeros((2, 1, 1)), np.array([[48, 0, 0, -24], [0, 1, 0, -66], [0, 0, 1, 10], [0, 0, 0, 1.0]])
    )
    assert [atlas.names[each] for each in atlas.on(two).ravel()] == [left, right]


@pytest.mark.parametrize(("content", "status"), [(b"", 404), (b"<html>Sign in</html>", 200)])
def test_a_failed_fetch_keeps_nothing_and_says_how_to_supply_one(lab, content, status):
    with (
        serving(lambda each: each.answer(content, status)) as url,
        pytest.raises(InputError, match="into the folder"),
    ):
        published.fetch(published.standard("AAL"), published.folder(), url)
    with pytest.raises(InputError, match=r"not on this machine.*beside the data"):
        assert atlases.find(nissl.open(lab), "AAL").names


@pytest.mark.parametrize(
    ("image", "count", "fault"),
    [
        (gzip.compress(labels(2, 1).to_bytes()), 100, "MNI grid"),
        (parcels(range(51, 101), range(1, 51)), 60, "names 60 regions"),
        (parcels(range(151, 201), range(1, 51)), 100, "different regions"),
        (parcels(range(1, 51), range(51, 101)), 100, "left and right"),
        (parcels(range(51, 101), range(1, 51), np.diag([2.0, 2, 2, 1])), 100, "MNI brain"),
        (FILES[f"{SCHAEFER}_FSLMNI152_2mm.nii.gz"][:500], 100, "damaged"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_an_atlas_that_is_not_the_published_one_is_refused(lab, image, count, fault):
    published.folder().mkdir(parents=True)
    files = published.standard("schaefer").files(published.folder())
    for file, content in zip(files, (image, schaefer(count)), strict=True):
        file.write_bytes(content)
    with pytest.raises(InputError, match=fault):
        assert atlases.find(nissl.open(lab), "schaefer").names


def test_an_atlas_is_pinned_at_its_first_use(lab):
    atlas, files = published.standard("schaefer"), dict(FILES)
    table = atlas.files(published.folder())[1]
    with serving(lambda each: each.answer(files[each.path[1:]])) as url:
        published.fetch(atlas, published.folder(), url)
        files[table.name] = schaefer().replace(b"Vis", b"Default")
        table.unlink()
        with pytest.raises(InputError, match="changed since its first use"):
            published.fetch(atlas, published.folder(), url)
    with pytest.raises(InputError, match="changed since its first use"):
        assert atlases.find(nissl.open(lab), "schaefer").names
    table.with_name(f"{table.name}.sha256").unlink()
    assert atlases.find(nissl.open(lab), "schaefer").names[1] == "LH_Default_1"


@pytest.mark.slow
def test_the_labs_atlas_is_named_by_its_table_and_must_lie_in_the_brain(lab):
    pd.DataFrame({"name": ["east", "west"], "index": [7, 3]}).to_csv(lab / "parcels.csv", index=False)
    assert atlases.find(nissl.open(lab)).names == {3: "west", 7: "east"}
    labels(7, 3, np.diag([4.0, 4, 4, 1]) + np.eye(4, k=3) * 60).to_filename(lab / "native.nii")
    with pytest.raises(Ambiguous, match=r"native\.nii, parcels\.nii\.gz, Schaefer 100"):
        atlases.find(nissl.open(lab))
    with pytest.raises(InputError, match="not in MNI space"):
        assert atlases.find(nissl.open(lab), "native").names
    assert len(atlases.find(nissl.open(lab), "dosenbach").names) == 160
