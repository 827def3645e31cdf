"""What must hold afterwards. It is judged from what the stand-ins saw, the run folders and the store's rows."""

from collections import Counter
from itertools import pairwise

from .people import offers
from .weather import READING

ACK_SECONDS = 3
LATE = f"Events and clicks not acknowledged in {ACK_SECONDS} s"


def broken(trial):
    """For each promise, the cases that break it."""
    checks = {
        "Questions lost": lost,
        "Runs or answers doubled": doubled,
        "Unapproved steps run": unapproved,
        "Finished model calls repeated": repeated,
        LATE: late,
        "Processes that ended by themselves": crashed,
    }
    return {name: list(check(trial)) for name, check in checks.items()}


def lost(trial):
    if not trial.came_to_rest:
        yield f"work was left after {trial.size.minutes} minutes"
    for question, thread, runs in _cases(trial):
        waiting = "cancelled" if question.fate == "cancelled" else "awaiting_approval"
        states = [run["status"] for run in runs]
        answered = READING in thread.visible_text and len(thread.files) >= len(question.allowed)
        if ("finished" if question.allowed else waiting) not in states or "done" not in question.stages:
            yield f"{_name(question)} is {states}; its thread ends {thread.visible_text[-200:]!r}"
        elif question.allowed and not answered:
            yield f"{_name(question)} lacks its answer or its figure"


def doubled(trial):
    for question, thread, runs in _cases(trial):
        # In a direct message each refused click gets a reply, and those may be alike.
        posts = [message for message in thread if not message.files and question.channel[0] != "D"]
        counts = Counter(f"message {message.visible_text[:60]!r}" for message in posts)
        marks = Counter(message.metadata["event_payload"]["mark"] for message in thread if message.metadata)
        counts["one post"] = max(marks.values(), default=0)
        counts["run"], counts["figure"] = len(runs), len(thread.files)
        counts["answer"] = thread.visible_text.count(READING)
        for version in range(1, question.versions + 1):
            counts[f"plan {version}"] = sum(
                any(offers(shown, version) for shown in (message, *message.earlier)) for message in thread
            )
        # Both cards of a revised plan may begin alike.
        most = {what: question.versions if what.startswith("message") else 1 for what in counts}
        yield from (f"{_name(question)}: {n} of {what}" for what, n in counts.items() if n > most[what])
        if any(run["version"] > question.versions for run in runs):
            yield f"{_name(question)} was planned again unasked"


def unapproved(trial):
    for question, _, runs in _cases(trial):
        for run in runs:
            for step in (trial.folder / "home" / "runs" / run["id"]).glob("step-*"):
                if int(step.name.removeprefix("step-")) not in question.allowed:
                    yield f"{_name(question)}: {step.name} ran"
            if run["approved_at"] and run["approved_at"] < (question.approved_at or float("inf")):
                yield f"{_name(question)} started before its asker approved"


def repeated(trial):
    """A call has finished once its reply is stored. Only a kill can come between a good reply and that."""
    kills = [moment for process in trial.processes for moment in process.kills]
    stored = trial.rows(
        "SELECT channel, thread, key, made_at FROM modelcall JOIN run ON run.id = run_id "
        "WHERE stop_reason IN ('end_turn', 'tool_use')"
    )
    for (number, version, form, turn), requests in trial.model.requests.items():
        question = trial.questions[number]
        key = f"planner/{version}/{turn}/" if form == "Proposal" else "interpreter/"
        finished = [
            row["made_at"]
            for row in stored
            if (row["channel"], row["thread"]) == (question.channel, question.ts)
            and row["key"].startswith(key)
        ]
        if len(finished) > 1 or (finished and requests[-1].at > finished[0]):
            yield f"{_name(question)}: {key} was asked for after its reply had been stored"
        elif not finished and "done" in question.stages:
            yield f"{_name(question)}: {key} was never stored"
        for one, following in pairwise(requests):
            # A request can still be on its way when its sender dies.
            if not one.failed and not any(one.moment - 1 < kill < following.moment for kill in kills):
                yield f"{_name(question)}: {key} was answered and asked for again, with no kill between"


def late(trial):
    for envelope in _undisturbed(trial):
        if not envelope.acked or envelope.latency > ACK_SECONDS:
            yield f"{envelope.type}: {f'{envelope.latency:.1f} s' if envelope.acked else 'never'}"


def crashed(trial):
    for process in trial.processes:
        yield from (f"{process.log.stem} with status {code}" for code in process.own_exits)


def table(trial, found):
    bot, *workers = trial.processes
    requests = [each for call in trial.model.requests.values() for each in call]
    waits = sorted(each.latency for each in _undisturbed(trial) if each.acked) or [0]
    counts, failed = trial.weather.counts, sum(each.failed for each in requests)
    fates = Counter(question.fate for question in trial.questions)
    rows = {
        "Questions": f"{len(trial.questions)} in {trial.size.threads} threads, seed {trial.size.seed}",
        "Plans": ", ".join(f"{count} {fate}" for fate, count in fates.most_common()),
        "Minutes": f"{trial.seconds / 60:.1f}",
        "Kills": f"{len(bot.kills)} of the bot, {sum(len(each.kills) for each in workers)} of workers",
        "Sockets dropped": len(trial.weather.drops),
        "Events doubled, held back": f"{counts['events doubled']}, {counts['events held back']}",
        "Messages found only in history": counts["messages never delivered"],
        "Slack calls": f"{len(trial.slack.calls)}; {counts['faults set'] - len(trial.slack.api.faults)} made "
        f"to fail, {sum(call.error == 'ratelimited' for call in trial.slack.rejected)} over a rate limit",
        "Model requests": f"{len(requests)}; {failed} made to fail, "
        f"{len(requests) - failed - len(trial.model.requests)} cut off by a kill",
        "Acknowledgements": f"{len(waits)}; median {waits[len(waits) // 2]:.2f} s, slowest {waits[-1]:.2f} s",
    } | {f"**{name}**": len(cases) for name, cases in found.items()}
    lines = [
        "",
        "| Measure | Result |",
        "|---|---|",
        *(f"| {name} | {value} |" for name, value in rows.items()),
    ]
    return "\n".join(
        [*lines, "", *(f"{name}: {case}" for name, cases in found.items() for case in cases[:20])]
    )


def _undisturbed(trial):
    """The envelopes whose three seconds no kill of the bot and no dropped socket fell into."""
    cuts = trial.processes[0].kills + trial.weather.drops
    return [
        envelope
        for envelope in trial.slack.envelopes
        # The stand-in takes a moment to notice that a connection is dead.
        if envelope.sent_at and not any(-1 < cut - envelope.sent_at < ACK_SECONDS for cut in cuts)
    ]


def _cases(trial):
    runs = trial.rows("SELECT id, channel, thread, status, version, approved_at FROM run")
    for question in trial.questions:
        own = [run for run in runs if (run["channel"], run["thread"]) == (question.channel, question.ts)]
        yield question, trial.slack.thread(question.channel, question.ts or "unasked").from_bot, own


def _name(question):
    return f"question {question.number} ({question.fate})"
