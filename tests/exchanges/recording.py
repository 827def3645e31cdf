"""Records a conversation at the command line, while someone plays the model through the relay.

    python -m tests.exchanges.recording FOLDER ask "…" --data PATH --yes    # any nissl command, once for each turn
    python -m tests.exchanges.recording FOLDER --save FILE --data PATH

The relay's files are in FOLDER/relay. The literature services and the archives are stand-ins that hold nothing.
"""

import json
import os
import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from tests.standins.literature import Literature
from tests.standins.messages import Messages

TOKENS = ("input_tokens", "cache_write_tokens", "cache_read_tokens", "output_tokens")


def subject(request):
    """The form that a request asks for, and the step that it is about. Steps run side by side, in any order."""
    step = re.search(r"^The approved step: (.*)", request["messages"][0]["content"][-1]["text"], re.M)
    return request["output_config"]["format"]["schema"]["title"], step[1] if step else ""


def nissl(home, model, arguments):
    with Literature([]) as library:
        nowhere = dict.fromkeys(("NISSL_DANDI_URL", "NISSL_OPENNEURO_URL"), model.url)
        own = {"NISSL_HOME": str(home), "ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_API_KEY": model.api_key}
        variables = os.environ | library.variables | nowhere | own
        command = [sys.executable, "-m", "nissl.bot", *arguments]
        return subprocess.run(command, env=variables, stdin=subprocess.DEVNULL, check=False).returncode


def rows(home, query):
    if not (home / "nissl.sqlite3").is_file():
        return []
    with closing(sqlite3.connect(home / "nissl.sqlite3")) as database:
        database.row_factory = sqlite3.Row
        return database.execute(query).fetchall()


def run_ids(home):
    return [row["id"] for row in rows(home, "SELECT id FROM run ORDER BY created_at")]


def outcomes(home):
    """How each run ended: its status, its calls, and the first number of each step or those that it looked up."""
    found = []
    for run in rows(
        home,
        "SELECT status, answer, (SELECT count(*) FROM modelcall WHERE run_id = run.id) AS calls FROM run "
        "ORDER BY created_at",
    ):
        answer = json.loads(run["answer"] or "{}")
        findings = [each for part in answer.get("parts", []) for each in part["result"]["findings"][:1]]
        numbers = [[each["name"], each["value"]] for each in findings + answer.get("looked_up", [])]
        found.append({"status": run["status"], "calls": run["calls"], "numbers": numbers})
    return found


def save(folder, file, data):
    home = folder / "home"
    names = {id: f"<run {at}>" for at, id in enumerate(run_ids(home), 1)}
    names[str(data)] = "<data>"
    commands = [json.loads(line) for line in (folder / "commands.jsonl").read_text().splitlines()]
    replies = []
    for reply in sorted((folder / "relay").glob("*.reply.txt")):
        form, step = subject(
            json.loads(reply.with_name(reply.name.replace("reply.txt", "request.json")).read_text())
        )
        replies.append({"form": form, "step": step, "reply": reply.read_text().strip()})
    (spent,) = rows(
        home, f"SELECT {', '.join(f'sum({name}) AS {name}' for name in (*TOKENS, 'cost_usd'))} FROM modelcall"
    )
    exchange = {"written_by": "a language model", "commands": commands, "replies": replies}
    text = json.dumps(exchange | {"runs": outcomes(home), "spent": dict(spent)}, indent=1, ensure_ascii=False)
    for old, new in names.items():
        text = text.replace(old, new)
    file.write_text(text + "\n")


if __name__ == "__main__":
    folder, *arguments = sys.argv[1:]
    folder = Path(folder).absolute()
    if arguments[0] == "--save":
        save(folder, Path(arguments[1]), arguments[3])
        sys.exit()
    with Messages(relay=folder / "relay") as relay:
        status = nissl(folder / "home", relay, arguments)
    with (folder / "commands.jsonl").open("a") as log:
        log.write(json.dumps({"arguments": arguments, "exit": status}) + "\n")
    sys.exit(status)
