"""Whatever the docs name exists: pages, files, commands, options and settings. And the other way round."""

import os
import re
import shlex
from functools import cache
from pathlib import Path

import pytest
import typer

from nissl.agents.settings import Settings
from nissl.benchmarks import SUITES
from nissl.bot.cli.commands import app
from nissl.recipes import catalog
from tests.docs import tables
from tests.docs.pages import CHECKOUT, PAGES

each_page = pytest.mark.parametrize("page", PAGES.values(), ids=lambda page: page.name)
SETTING = re.compile(r"\b(?:NISSL|SLACK|ANTHROPIC)_[A-Z_]*[A-Z]\b")
COMMAND_LINE = typer.main.get_command(app)


@cache
def source():
    """All of the package's code, and the files that deploy it."""
    walk = os.walk(CHECKOUT / "nissl", followlinks=True)
    files = [Path(folder, name) for folder, _, names in walk for name in names if not name.endswith(".pyc")]
    files += [CHECKOUT / name for name in ("Dockerfile", "deploy/compose.yaml", "deploy/nissl.service")]
    return "\n".join(file.read_text(encoding="utf-8") for file in files)


def mistakes(command):
    """The subcommands, options, recipes and suites in a line that Nissl does not have."""
    if not (call := re.search(r"(?:^|=\S+ |bin/)nissl ([a-z-].*)", command)):
        return []
    words, node, path = shlex.split(re.sub(r"[][…]", "", call[1]), comments=True), COMMAND_LINE, []
    while words and hasattr(node, "commands") and not words[0].startswith("-"):
        path.append(words.pop(0))
        if (node := node.commands.get(path[-1])) is None:
            return path[-1:]
    options = {"--help", *(name for each in node.params for name in (*each.opts, *each.secondary_opts))}
    wrong = [word for word in words if word.startswith("--") and word.partition("=")[0] not in options]
    recipes = catalog.shipped()
    names = {"bench": SUITES, "recipes run": recipes, "recipes show": recipes}.get(" ".join(path))
    if names and words and re.fullmatch(r"[a-z_]+", words[0]) and words[0] not in names:
        wrong.append(words[0])
    return wrong


@each_page
def test_links_lead_to_files_and_headings(page):
    def leads_somewhere(link):
        file, _, anchor = link.partition("#")
        target = (page.path.parent / file).resolve() if file else page.path
        return target.exists() and (not anchor or anchor in PAGES[target].anchors)

    assert [link for link in page.links if "://" not in link and not leads_somewhere(link)] == []


def test_every_page_and_figure_is_linked_from_another():
    pages = PAGES.values()
    linked = {(page.path.parent / link.partition("#")[0]).resolve() for page in pages for link in page.links}
    assert {file for file in CHECKOUT.glob("docs/**/*") if file.is_file()} - linked == set()


def test_the_pages_that_the_code_names_exist():
    assert {
        name for name in re.findall(r"docs/[\w/-]+\.md", source()) if CHECKOUT / name not in PAGES
    } == set()


@each_page
def test_the_files_and_targets_that_a_page_names_exist(page):
    text = "\n".join(page.spans + page.commands)
    folders = "agents|benchmarks|bot|deploy|model_cache|nissl|sandbox|tests"
    files = re.findall(rf"(?<![\w/.-])(?:{folders})/[\w/-]+\.\w+", text)
    modules = [name.replace(".", "/") for name in re.findall(r"python -m ((?:nissl|tests)[\w.]+)", text)]
    targets = re.findall(r"^[\w-]+(?=:)", (CHECKOUT / "Makefile").read_text(), re.MULTILINE)
    assert [file for file in files if not (CHECKOUT / file).exists()] == []
    assert [name for name in modules if not any(CHECKOUT.glob(f"{name}*"))] == []
    assert set(re.findall(r"\bmake ([\w-]+)", text)) <= set(targets)


@each_page
def test_the_commands_that_a_page_names_exist(page):
    assert {line: wrong for line in page.spans + page.commands if (wrong := mistakes(line))} == {}


@pytest.mark.parametrize(
    ("command", "wrong"),
    [
        ("sudo -iu nissl /opt/nissl/bin/nissl heal", "heal"),
        ("nissl recipes run NAME [--sett KEY=VALUE]…", "--sett"),
        ("NISSL_SEED=1 nissl bench sped", "sped"),
    ],
)
def test_a_command_that_does_not_exist_is_noticed(command, wrong):
    assert mistakes(command) == [wrong]


@each_page
def test_the_generated_tables_are_current(page):
    assert page.text == tables.refreshed(page.text), "Run python -m tests.docs.tables"


def test_every_table_is_on_a_page():
    found = [name for page in PAGES.values() for name in tables.GENERATED.findall(page.text)]
    assert sorted(found) == sorted(tables.TABLES)


def test_the_manual_is_short():
    words = sum(len(page.text.split()) for page in PAGES.values())
    assert words <= 31_000, "Details belong in a RECIPE.md or a docstring."


@each_page
def test_every_variable_that_a_page_names_is_read(page):
    # Those that are no settings are quoted in the code, NISSL_STEP_N without its number.
    quoted = re.findall(r"""["'](NISSL_[A-Z_]*[A-Z])(?:["']|_\{)""", source())
    named = {name.removesuffix("_N") for name in SETTING.findall(page.text)}
    assert named - {*tables.variables(), *quoted} == set()


@each_page
def test_the_settings_that_a_page_shows_are_valid(page, tmp_path):
    for block in page.blocks:
        if block.language == "ini" and SETTING.search(block.text):
            (tmp_path / ".env").write_text(block.text)
            assert Settings(_env_file=tmp_path / ".env") != Settings(_env_file=None)


def test_every_recipe_is_counted_and_has_its_example():
    examples = [page for page in PAGES.values() if page.path.parent.name == "examples"]
    assert catalog.shipped().keys() - {span for page in examples for span in page.spans} == set()
    assert f"one of {len(catalog.shipped())} tested recipes" in PAGES[CHECKOUT / "README.md"].text
