"""A profile at full length, for reading in a terminal."""

from nissl.phrases import counted, listed, span
from nissl.profile.plain import some
from nissl.profile.sessions import SessionProfile
from nissl.profile.tables import Column, TableProfile
from nissl.profile.whole import Profile


def details(profile: Profile) -> list[list[str]]:
    """Paragraphs, each a heading and its indented lines."""
    widths = {layout.name: layout.width for layout in profile.layouts}
    traces = {each.name for each in profile.traces}
    paragraphs = [_columns(profile.participants, "")] if profile.participants else []
    if profile.signals:
        paragraphs.append(["Channels", listed(profile.signals.channels, most=128)])
        paragraphs.append(["Tasks", *(f"{task}: {count:,}" for task, count in profile.signals.tasks.items())])
        meanings = profile.signals.event_meanings
        markers = [
            f"{label} ({count:,}) {meanings.get(label, '')}".strip()
            for label, count in profile.signals.events.items()
        ]
        paragraphs.append(["Events", *markers])
    if profile.sessions:
        sessions = [_session(each) for each in profile.sessions]
        paragraphs.append(["Sessions", *some(sessions, 0, "session", most=20)])
        first = next((each for each in profile.sessions if each.trials), profile.sessions[0])
        events = [f"{each.name}: {each.typical:g} s. {each.description}".strip() for each in first.events]
        paragraphs.append([f"Events of {first.name}, and their usual time in a trial", *events])
        paragraphs += [_columns(each, f" of {first.name}") for each in (first.trials, first.units) if each]
        paragraphs += [_columns(each.table, f" of {first.name}") for each in first.intervals[:5]]
    paragraphs += [
        [f"Traces in {each.name}", ", ".join(some(each.names, each.count, "trace", most=128))]
        for each in profile.traces
    ]
    neurons = [each.summary() for each in profile.morphologies]
    paragraphs.append(["Morphologies", *some(neurons, profile.counts.get("morphologies", 0), "neuron", 30)])
    paragraphs += [
        _columns(each, "", widths.get(each.name, 0)) for each in profile.tables if each.name not in traces
    ]
    paragraphs.append(["Other arrays", *(each.summary() for each in profile.arrays[3:])])
    return [[heading, *(f"  {line}" for line in lines)] for heading, *lines in paragraphs if any(lines)]


def _session(session: SessionProfile) -> str:
    parts = [f"subject {session.subject}"] if session.subject else []
    parts += [
        counted(table.rows, noun)
        for noun, table in (("unit", session.units), ("trial", session.trials))
        if table
    ]
    return f"{session.name}: {', '.join(parts)}".removesuffix(": ")


def _columns(table: TableProfile, whose: str, width: int = 0) -> list[str]:
    lines = [_column(each) for each in table.columns]
    return [f"Columns in {table.name}{whose}", *some(lines, width, "column", most=100)]


def _column(column: Column) -> str:
    levels = [
        f"{each.value}{f' = {each.meaning}' if each.meaning else ''} ({each.count:,})"
        for each in column.levels
    ]
    shown = levels if len(levels) <= 20 else [*levels[:12], f"and {len(levels) - 12} more"]
    values = ", ".join(shown) or (span(*column.range) if column.range else column.kind)
    parts = [
        values,
        f"{column.missing:,} missing" if column.missing else "",
        " ".join(column.description.split()),
    ]
    return f"{column.name}{f' [{column.units}]' if column.units else ''}: {'; '.join(filter(None, parts))}"
