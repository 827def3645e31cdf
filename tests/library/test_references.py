import ast
import re
from importlib import metadata
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pybtex.database import parse_string

from nissl import references
from nissl.references import Bibliography, misc_entry

ROOT = Path(__file__).parents[2]
FOLDERS = [ROOT / name for name in ("nissl", "recipes", "model_cache")]
OF_EXTRAS = {"braindecode", "cebra", "pydeseq2", "torch", "torch-brain"}


@pytest.fixture(scope="module")
def sources():
    files = {file.resolve() for folder in FOLDERS for file in folder.rglob("*.py")}
    return {file: file.read_text(encoding="utf-8") for file in files}


def given_as(keyword, sources):
    """The texts in the lists and tuples that are passed under this keyword."""
    return {
        each.value
        for code in sources.values()
        if f"{keyword}=" in code
        for node in ast.walk(ast.parse(code))
        if isinstance(node, ast.keyword) and node.arg == keyword
        for group in ast.walk(node.value)
        if isinstance(group, ast.List | ast.Tuple)
        for each in group.elts
        if isinstance(each, ast.Constant)
    }


def test_the_keys_of_a_call_are_found():
    code = 'method("data", "Read.", cites=["a1990"] if kind == "one" else ("b1991", *more))'
    assert given_as("cites", {"": code}) == {"a1990", "b1991"}


def test_every_cited_key_exists(sources):
    # Keys are also kept in tables, from which a call takes them.
    like_keys = {
        key for code in sources.values() for key in re.findall(r'"([a-z]{2,}(?:19|20)\d\d[a-z]*)"', code)
    }
    assert (given_as("cites", sources) | like_keys) - set(references.entries()) == set()


def test_named_software_is_a_distribution(sources):
    for name in given_as("software", sources) - OF_EXTRAS:
        assert metadata.version(name)


def test_every_entry_is_read_and_has_authors_a_year_and_a_title():
    files = Path(references.__file__).parent.glob("*.bib")
    parsed = [each for file in files for each in parse_string(file.read_text(), "bibtex").entries.items()]
    assert {key for key, _ in parsed} == set(references.entries())
    for key, entry in parsed:
        work = references.work(key)
        assert work.short and work.title and re.fullmatch(r"\d{4}", work.year), key
        assert not re.search(r"[{}\\]", work.authors + work.title + work.rest), key
        # A key that two files have must mean one work.
        assert entry.fields["year"] == work.year, key
        assert (
            re.findall("[a-z]{6,}", entry.fields["title"].lower())[:1]
            == re.findall(
                "[a-z]{6,}", parse_string(work.bibtex, "bibtex").entries[key].fields["title"].lower()
            )[:1]
        ), key


def test_works_are_cited_by_author_and_year_and_told_apart(monkeypatch):
    people = {
        "one": (r"M{\"u}ller, Hans-Georg", "Curves"),
        "other": (r"M{\"u}ller, Hans-Georg", "Surfaces"),
        "again": ("Müller, H.-G.", "{C}urves"),
        "two": ("van der Maaten, L. and Hinton, G. E.", "Maps"),
        "many": ("Aa, B. and others", "Tools"),
    }
    known = {
        key: f"@article{{{key}, author={{{who}}}, title={{{title}}}, year={{2001}}, journal={{J}}, pages={{1--9}}}}"
        for key, (who, title) in people.items()
    }
    monkeypatch.setattr(references, "entries", lambda: known)
    works = Bibliography([*known, "person1_2001"])
    assert works.cite(["other", "one", "again", "person1_2001"]) == "Müller, 2001a; Müller, 2001b"
    assert works.cite(["two", "many"]) == "Aa et al., 2001; van der Maaten and Hinton, 2001"
    assert works.lines() == [
        "Aa B et al. (2001). Tools. J, 1–9.",
        "Müller HG (2001a). Curves. J, 1–9.",
        "Müller HG (2001b). Surfaces. J, 1–9.",
        "van der Maaten L, Hinton GE (2001). Maps. J, 1–9.",
    ]
    assert len(works.bibtex()) == 4


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.sampled_from([*'{}\\@%$#_~^&",=\n', "input", "@misc{x,", "é"]), min_size=1).map("".join))
def test_foreign_text_stays_one_field_without_commands_of_its_own(text):
    (entry,) = parse_string(misc_entry("data", f"10.1/}}{text}", note=text), "bibtex").entries.values()
    assert list(entry.fields) == ["note"]
    assert not re.search(r"\\input|(?<!\\)[%$#&_]|@", entry.fields["note"])
