import shutil

import pytest

from nissl.files.mounts import list_files
from nissl.placebo.copies import StandIn
from nissl.placebo.maker import prepare


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "data").mkdir()
    return tmp_path / "data"


def maker(folder, target, unit=""):
    return prepare(list_files([folder]).files, target, unit)


def placebo(folder, target, unit="", seed=0):
    """A copy of the folder with the effect destroyed."""
    made = maker(folder, target, unit)
    assert made.outline.valid, made.outline.text
    copy = folder.with_name(f"{folder.name}-{seed}")
    shutil.copytree(folder, copy, dirs_exist_ok=True)
    # Twice, so that every test also shows that one placebo leaves nothing behind in the next.
    earlier = made.make([seed, 1])
    for file, content in made.make([seed]).items():
        stand_in = StandIn(file, copy / file.relative_to(folder))
        stand_in.become(earlier[file])
        stand_in.become(content)
    return copy
