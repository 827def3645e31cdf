"""Conversations in which one model played the researcher, and another the agents, from their requests alone.

Each file has the commands, every reply by the form and the step that it was for, each run's end, and the cost.
"""

import json
import re
from collections import defaultdict
from pathlib import Path

import pytest

from nissl.agents.learning import crystallizer, distiller
from nissl.agents.llm import reply_forms
from nissl.agents.roles import coder, formulator, interpreter, orchestrator, planner, reviewer, validator
from tests.exchanges.recording import nissl, outcomes, run_ids, subject
from tests.standins.messages.relay import as_reply

EXCHANGES = sorted(Path(__file__).parent.glob("*.json"))
FORMS = {
    form.model_json_schema()["title"]: form
    for form in (
        planner.Proposal,
        orchestrator.SubQuestions,
        orchestrator.Tasks,
        reviewer.Review,
        formulator.Method,
        coder.Script,
        validator.Assessment,
        crystallizer.Alignment,
        distiller.Distilled,
        interpreter.Interpretation,
    )
}


@pytest.mark.parametrize("file", EXCHANGES, ids=lambda file: file.stem)
def test_the_replies_still_fit_the_forms(file):
    replies = [each for each in json.loads(file.read_text())["replies"] if not as_reply(each["reply"]).tools]
    assert all(reply_forms.read(FORMS[each["form"]], each["reply"]).model_fields_set for each in replies)


@pytest.mark.exchanges
@pytest.mark.parametrize("file", EXCHANGES, ids=lambda file: file.stem)
def test_the_conversation_ends_the_same_way(file, model, shared_data, tmp_path):
    exchange, home = json.loads(file.read_text()), tmp_path / "played"
    replies = defaultdict(list)
    for each in exchange["replies"]:
        replies[each["form"], each["step"]].append(as_reply(each["reply"]))
    model.script(*[lambda request: replies[subject(request)].pop(0)] * len(exchange["replies"]))

    def filled(argument):
        argument = argument.replace("<data>", str(shared_data))
        return re.sub(r"<run (\d+)>", lambda number: run_ids(home)[int(number[1]) - 1], argument)

    for command in exchange["commands"]:
        assert nissl(home, model, list(map(filled, command["arguments"]))) == command["exit"], command
    for now, then in zip(outcomes(home), exchange["runs"], strict=True):
        numbers = [[name, pytest.approx(value, rel=1e-3)] for name, value in then["numbers"]]
        assert now == then | {"numbers": numbers}
