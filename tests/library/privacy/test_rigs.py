import struct

import pytest

from nissl.data.deidentify import blanking
from tests.library.privacy.planted import GIVEN, SURNAME

SAMPLES = bytes(range(32)) * 100
NOTE = f"Patient: {GIVEN} {SURNAME}".encode()


def neuralynx(path, events=b""):
    header = b"######## Neuralynx Data File Header\r\n" + path + b"\r\n-TimeCreated 2023/11/02 13:39:27\r\n"
    return header.ljust(16_384, b"\0") + events + SAMPLES


def seen(folder, files):
    """Return what code that is no shipped recipe gets of each file."""
    for name, content in files.items():
        (folder / name).write_bytes(content)
    paths = [folder / name for name in files]
    copies = blanking.write_copies(paths, blanking.survey(folder, paths), folder)
    found = {name: content for name, content in files.items() if folder / name not in copies.withheld}
    for copy in copies.made:
        content = bytearray(files[copy.original.name] if copy.patches else (folder / copy.name).read_bytes())
        for offset, text in copy.patches:
            content[offset : offset + len(text) // 2] = bytes.fromhex(text)
        found[copy.original.name] = bytes(content)
    return found


@pytest.mark.parametrize(
    ("name", "content", "kept"),
    [
        ("CSC1.ncs", neuralynx(rb'-OriginalFileName "E:\jdoe\2023\CSC1.ncs"'), b"2023/11/02 13:39:27"),
        ("CSC1.ncs", neuralynx(rb"## File Name \\server\Data\jdoe.ncs"), SAMPLES),
        ("a.ns5", b"NEURALCD".ljust(30, b"\0") + b"run by jdoe".ljust(256, b"\0") + SAMPLES, SAMPLES),
        (
            "a.nev",
            (b"NEURALEV" + struct.pack("<II", 0, 368)).ljust(336, b"\0")
            + b"ECOMMENTjdoe".ljust(32, b"\0")
            + SAMPLES,
            SAMPLES,
        ),
        ("a.sif", b"<Info><Patient><Id>jdoe</Id></Patient><Rate>30</Rate></Info>", b"<Rate>30<"),
        (
            "a.meta",
            b"fileName=D:/jdoe/jdoe_g0_t0.imec0.ap.bin\r\nnSavedChans=385\r\n",
            b"_g0_t0.imec0.ap.bin",
        ),
        (
            "a.meta",
            b'userNotes=with "Al" and jdoe\nimRoFile=/home/jdoe/a.imro\nnSavedChans=385\n',
            b"\nnSavedChans=385",
        ),
        ("settings.xml", rb'<MACHINE name="jdoe-pc" cores="8"/><P path="C:\Users\j.jdoe"/>', b'cores="8"'),
        ("settings_2.xml", b"<INFO><MACHINE>jdoe-pc</MACHINE><OS>Linux</OS></INFO>", b"Linux"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_folders_computers_and_notes_are_blanked_in_place(tmp_path, name, content, kept):
    blanked = seen(tmp_path, {name: content})[name]
    assert b"jdoe" not in blanked and kept in blanked and len(blanked) == len(content)


def test_the_makers_own_folder_costs_no_copy(tmp_path):
    files = {"CSC1.ncs": neuralynx(rb'-OriginalFileName "C:\CheetahData\2017-02-16_17-55-55\CSC1.ncs"')}
    assert seen(tmp_path, files) == files


def test_a_patient_in_a_comment_is_known_in_the_other_files(tmp_path):
    files = {
        "a.ns5": b"NEURALCD".ljust(30, b"\0") + NOTE.ljust(256, b"\0") + SAMPLES,
        "notes.md": f"{SURNAME} slept.".encode(),
        "Events.nev": neuralynx(b"", f"seizure of {SURNAME}".encode()),
    }
    found = seen(tmp_path, files)
    assert set(found) == {"a.ns5", "notes.md"} and SURNAME.encode() not in b"".join(found.values())
