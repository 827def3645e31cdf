"""What the two services do wrong."""

import random
import re
import time
from collections import Counter, defaultdict
from dataclasses import dataclass

from tests.standins.messages import Failure, Reply

READING = "That settles it for these mice."
MEASURES = ("weight", "speed")
_WRITES = ("chat.postMessage", "chat.update", "upload", "files.completeUploadExternal")
_READS = ("users.info", "conversations.info", "conversations.history", "conversations.replies", "files.info")
_TICKET = re.compile(r"ticket (\d+)( revised)?")


class SlackWeather:
    """Doubles and delays events, fails calls, and drops the socket."""

    def __init__(self, slack, seed):
        self.slack, self.random = slack, random.Random(f"slack {seed}")
        self.counts, self.drops = Counter(), []
        self.send, slack.socket.send = slack.socket.send, self.jumbled

    def jumbled(self, type, payload, retry_attempt=0, due=0):
        if type == "events_api" and not retry_attempt and not payload["event"].get("bot_id"):
            if self.random.random() < 0.3:
                self.counts["events doubled"] += 1
                self.send(type, payload, 1, time.monotonic() + self.random.uniform(0, 5))
            if self.random.random() < 0.3:
                self.counts["events held back"] += 1
                due = time.monotonic() + self.random.uniform(0, 2)
        return self.send(type, payload, retry_attempt, due)

    def say(self, user, channel, text, thread=None):
        """What is said while nobody is connected is never delivered: only history has it."""
        with self.slack.workspace.lock, self.slack.socket.lock:
            self.counts["messages never delivered"] += not self.slack.connected
            return self.slack.say(user, channel, text, thread, deliver=bool(self.slack.connected))

    def fail_a_call(self):
        """About one in eight, however slowly they come."""
        if len(self.slack.calls) < 8 * self.counts["faults set"]:
            return
        method = self.random.choice(_WRITES * 2 + _READS)
        faults = [{"status": 429}, {"status": 500}, {"status": 503}, {"drop": True}]
        with self.slack.workspace.lock:
            if all(waiting.method != method for waiting in self.slack.api.faults):
                self.slack.fail_next(method, **self.random.choice(faults))
                self.counts["faults set"] += 1

    def drop_socket(self):
        """With Slack's notice and without it, in turn."""
        self.drops.append(time.monotonic())
        self.slack.disconnect() if len(self.drops) % 2 else self.slack.hang_up()


@dataclass(frozen=True)
class Request:
    """`at` is by the wall clock, as the store's times are."""

    at: float
    moment: float
    failed: bool


class ModelWeather:
    """Plans with tools and interprets, slowly enough to be killed in mid-call. One request in six fails."""

    def __init__(self, questions, seed):
        self.questions, self.seed = questions, seed
        # By (question's number, version of its plan, form of the reply, turn of the loop).
        self.requests = defaultdict(list)

    def __call__(self, body):
        form = body["output_config"]["format"]["schema"]["title"]
        number, revised = _TICKET.findall(body["messages"][0]["content"][-1]["text"])[-1]
        turn = len(body["messages"]) // 2
        call = int(number), 1 + bool(revised), form, turn
        earlier = self.requests[call]
        dice = random.Random(f"{self.seed} {call} {len(earlier)}")
        # A service that fails for good ends the run with a message, which is right and is tested elsewhere.
        failed = dice.random() < 1 / 6 and sum(each.failed for each in earlier) < 2
        earlier.append(Request(time.time(), time.monotonic(), failed))
        if failed:
            return dice.choice([Failure(429), Failure(500), Failure(529), Failure(529, mid_stream=True)])
        steps = [_step(measure) for measure in MEASURES[: self.questions[int(number)].steps]]
        assert not any(block.get("is_error") for block in body["messages"][-1]["content"])
        if form == "Proposal" and turn < int(number) % 3:
            tools = [("preview", {"step": steps[0]}), ("query_data", {"statistic": "count"})]
            return Reply(tools=tools[turn:], delay=dice.random())
        return Reply({"steps": steps} if form == "Proposal" else {"text": READING}, delay=dice.random())


def _step(measure):
    settings = {"target": "group", "measures": measure, "permutations": "100"}
    return {"recipe": "compare_groups", "settings": [{"name": k, "value": v} for k, v in settings.items()]}
