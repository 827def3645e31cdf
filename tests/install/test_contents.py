import os
import zipfile
from pathlib import Path

from tests.install.conftest import CHECKOUT, built


def in_checkout():
    """Through the links in nissl/, which a build could leave out or pack as links."""
    walk = os.walk(CHECKOUT / "nissl", followlinks=True)
    files = (Path(folder, name) for folder, _, names in walk for name in names)
    return {file.relative_to(CHECKOUT).as_posix() for file in files if "__pycache__" not in file.parts}


def packed(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return {name for name in archive.namelist() if ".dist-info/" not in name}


def test_the_wheel_has_every_file_of_the_package_and_no_other(wheel):
    assert packed(wheel) == in_checkout()
    assert {Path(name).suffix for name in packed(wheel)} >= {
        ".jinja",
        ".md",
        ".typ",
        ".txt",
        ".toml",
        ".yaml",
    }


def test_the_sdist_builds_the_same_wheel(wheel, sdist, tmp_path):
    assert packed(built(tmp_path, "--wheel", sdist)) == packed(wheel)


def test_a_docker_build_gets_every_linked_folder():
    admitted = {line[1:] for line in (CHECKOUT / ".dockerignore").read_text().split() if line.startswith("!")}
    assert {
        entry.resolve().name for entry in (CHECKOUT / "nissl").iterdir() if entry.is_symlink()
    } <= admitted
