"""Commands that only look: at runs, at a data set, at the archives, at the lab's style."""

import getpass
import time
from contextlib import suppress

from rich.table import Table
from sqlmodel import col, select

from nissl.agents.answering import lookups
from nissl.agents.answering.errands import style_words
from nissl.agents.inputs import deidentification, profiling, stated_facts
from nissl.agents.inputs.sources import named_source
from nissl.agents.settings import settings
from nissl.agents.store import lab_style, workspace
from nissl.agents.store.database import rows
from nissl.agents.store.records import Audience, Run
from nissl.agents.values.plans import Brief
from nissl.bot.cli.printing import aside, harmless, results
from nissl.errors import SetupError
from nissl.profile.details import details


def show_runs(limit: int) -> None:
    table = Table("Run", "Asked", "Status", "Cost", "Question", box=None)
    for column in table.columns[:4]:
        column.no_wrap = True
    shown = select(Run).where(
        Run.audience != Audience.CONVERSATION, col(Run.channel).not_in(unconfirmed_channels())
    )
    latest = rows(shown.order_by(col(Run.created_at).desc()).limit(limit))
    for run in latest:
        asked = time.strftime("%Y-%m-%d %H:%M", time.localtime(run.created_at))
        question = ("↳ " if run.parent_id else "") + harmless(run.question)
        table.add_row(run.id, asked, run.status, f"${run.cost_usd:.2f}", question)
    results.print(table if table.rows else "No runs yet. Try `nissl demo`.", soft_wrap=False)


def unconfirmed_channels() -> set[str]:
    """Return the channels that may have turned private. With no Slack token, go by what `nissl serve` last saw."""
    if settings().slack_bot_token is None:
        return set()
    from nissl.bot.slack import installation, visibility

    unknown = visibility.recorded_as_public()
    with suppress(SetupError):
        unknown = unknown and visibility.recheck(installation.verified(), unknown)
    if unknown:
        aside("Some of Slack's runs are left out: it did not say whether their channels are still public.")
    return unknown


def show_profile(source: str, as_json: bool) -> None:
    with workspace.looking_at(named_source(source)) as run:
        profile = profiling.profile_with_facts(run)
    if as_json:
        print(profile.model_dump_json(indent=2))
    else:
        paragraphs = [profile.summary(), *details(profile), [f"Warning: {each}" for each in profile.warnings]]
        results.print(harmless("\n\n".join("\n".join(lines) for lines in paragraphs if lines)))


def show_study(source: str, stating: list[str], as_json: bool) -> None:
    """Print what Nissl takes the data to mean, after remembering the facts given as KEY=VALUE."""
    with workspace.looking_at(named_source(source)) as run:
        run.brief = Brief(stating=stated_facts.parse(stating, getpass.getuser()))
        profile = profiling.profile_with_facts(run, is_stored=False)
    if as_json:
        print(profile.study.model_dump_json(indent=2))
    else:
        lines = profile.study.lines() or profile.summary()
        results.print(harmless("\n".join([*lines, *(f"Warning: {each}" for each in profile.warnings)])))


def show_pseudonyms(source: str) -> None:
    with workspace.looking_at(named_source(source)) as run:
        profiling.profile(run)
        key = deidentification.scrubber(run).key
    lines = [f"{pseudonym}\t{name}" for pseudonym, name in key.items()]
    results.print(harmless("\n".join(lines)) or "Nobody in this data needs a pseudonym.")
    if key:
        aside("If one of these is no name, add it to NISSL_NOT_NAMES, with commas between the words.")


def show_search(words: str) -> None:
    results.print(harmless(lookups.search(words).text()))


def show_style(forget: bool) -> None:
    text = style_words.forgotten(lab_style.forget()) if forget else style_words.of_lab(lab_style.read())
    results.print(harmless(text))
