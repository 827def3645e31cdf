"""Block Kit within Slack's limits. Functions take mrkdwn: pass all foreign text through `escaped` first.

Sizes are in UTF-8 bytes, which is never less than what Slack counts.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from nissl.agents.store.records import Run
from nissl.bot.slack.content import Block, Message

# Slack takes 3,000 per text, 50 blocks and about 13,200 in all. The margins leave room for a closing line.
_TEXT, _BLOCKS, _TOTAL = 2900, 48, 12_000
# Buttons and the line that replaces them weigh the same, so a decision moves nothing to another page.
_LEAST_WEIGHT = 120
MAX_OPTIONS = 100
# A table may have 100 rows, 20 columns and 10,000 characters, and a message one table.
_TABLE_ROWS, _TABLE_COLUMNS, _TABLE_TOTAL, _CELL = 100, 20, 10_000, 120
_LIVE = "live-"
_UNBREAKABLE = re.compile(r"&\w+;|<@\w+>|.", re.S)


def escaped(text: str) -> str:
    """Return the text escaped, so that it can notify nobody and disguise no link."""
    whole = text.encode(errors="replace").decode()
    return whole.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def bold(text: str) -> str:
    """Return the text in bold, without the line breaks and asterisks that would end it."""
    inside = " ".join(text.replace("*", "×").split())
    return f"*{inside}*" if inside else ""


def person(user: str) -> str:
    return f"<@{user}>" if re.fullmatch(r"[UW][A-Z0-9]+", user) else escaped(user)


def pieces(text: str, limit: int) -> Iterator[str]:
    """Cut at a line's end or a space where there is one, and never inside an entity or a mention."""
    text = text.strip()
    while len(text.encode()) > limit:
        end = size = 0
        for atom in _UNBREAKABLE.finditer(text):
            if (size := size + len(atom[0].encode())) > limit:
                break
            end = atom.end()
        end = next((at for gap in "\n " if (at := text.rfind(gap, end // 2, end)) > 0), end)
        yield text[:end].rstrip()
        text = text[end:].lstrip()
    if text:
        yield text


def clipped(text: str, limit: int) -> str:
    parts = pieces(text, limit - len("…".encode()))
    return next(parts, "") + ("" if next(parts, None) is None else "…")


def sections(*lines: str) -> list[Block]:
    return [{"type": "section", "text": _mrkdwn(part)} for part in _joined(lines)]


def code(text: str) -> list[Block]:
    """Return blocks of plain text, such as a program. Slack reads no markup in them."""
    return [
        {
            "type": "rich_text",
            "elements": [{"type": "rich_text_preformatted", "elements": [{"type": "text", "text": part}]}],
        }
        for part in pieces(_printable(text), _TEXT)
    ]


def table(rows: Sequence[Sequence[str]]) -> Block:
    """Return a table of as many of the rows as fit, the first as its head. Slack reads no markup in the cells."""
    kept: list[list[Block]] = []
    total = 0
    for row in rows[:_TABLE_ROWS]:
        cells = [clipped(" ".join(_printable(text).split()), _CELL) or "–" for text in row[:_TABLE_COLUMNS]]
        if (total := total + len("".join(cells).encode())) > _TABLE_TOTAL:
            break
        kept.append([_cell(text, is_bold=not kept) for text in cells])
    settings = [{"is_wrapped": True}, *({"align": "right"} for _ in kept[0][1:])]
    return {"type": "table", "rows": kept, "column_settings": settings}


def small_print(*lines: str) -> list[Block]:
    return [{"type": "context", "elements": [_mrkdwn(part)]} for part in _joined(lines)]


def label(text: str) -> Block:
    return {"type": "plain_text", "text": text, "emoji": False}


def button(text: str, action: str, run: Run, number: int = 0, style: str = "") -> Block:
    names = {"action_id": f"{action}/{number}", "value": f"{run.id}/{run.version}/{number}"}
    return {"type": "button", "text": label(text), **names} | ({"style": style} if style else {})


def right_or_wrong(run: Run) -> Block:
    """Return Slack's own pair of feedback buttons."""
    pair = {
        "positive_button": button("Right", "rate", run, 1),
        "negative_button": button("Wrong", "rate", run, 0),
    }
    sides = {side: {"text": each["text"], "value": each["value"]} for side, each in pair.items()}
    return {
        "type": "context_actions",
        "elements": [{"type": "feedback_buttons", "action_id": "rate", **sides}],
    }


def menu(action: str, choices: Mapping[str, str], chosen: Sequence[str] = (), several: bool = False) -> Block:
    """Return a select of values with their words. Of more than Slack takes, it keeps the chosen and the first."""
    spare = [value for value in choices if value not in chosen][: max(0, MAX_OPTIONS - len(chosen))]
    options = {
        value: {"text": label(clipped(" ".join(words.split()), 75) or "(blank)"), "value": value}
        for value, words in choices.items()
        if value in chosen or value in spare
    }
    initial = [options[value] for value in chosen]
    kind = "multi_static_select" if several else "static_select"
    element = {"type": kind, "action_id": action, "options": list(options.values())}
    if not initial:
        return element
    return element | ({"initial_options": initial} if several else {"initial_option": initial[0]})


def buttons(name: str, *elements: Block) -> Block:
    return live(name, {"type": "actions", "elements": list(elements)})


def live(name: str, block: Block) -> Block:
    """Mark a block that goes away once its card is no longer waiting for anything."""
    return block | {"block_id": _LIVE + name}


def is_live(block: Block) -> bool:
    return str(block.get("block_id", "")).startswith(_LIVE)


def pages(blocks: Iterable[Block], summary: str = "") -> list[Message]:
    """Return as many messages as the blocks need."""
    groups: list[list[Block]] = [[]]
    total = 0
    for block in blocks:
        weight = max(_LEAST_WEIGHT, sum(len(text.encode()) for text in _texts(block)))
        if len(groups[-1]) == _BLOCKS or total + weight > _TOTAL:
            groups.append([])
            total = 0
        groups[-1].append(block)
        total += weight
    texts = [summary or next(iter(_texts(groups[0][0]))), *["(continued)"] * (len(groups) - 1)]
    return [Message(text=clipped(text, 300), blocks=group) for text, group in zip(texts, groups, strict=True)]


def classic(blocks: list[Block]) -> list[Block]:
    """Return the same content in blocks that every workspace has."""
    shown = []
    for block in blocks:
        match block["type"]:
            case "table":
                shown += code(_aligned([[_texts(cell)[0] for cell in row] for row in block["rows"]]))
            case "context_actions":
                (pair,) = block["elements"]
                sides = {
                    f"{pair['action_id']}/{side}": pair[side]
                    for side in ("positive_button", "negative_button")
                }
                elements = [{"type": "button", "action_id": name, **side} for name, side in sides.items()]
                shown.append({"type": "actions", "elements": elements})
            case _:
                shown.append(block)
    return shown


def as_plain_text(blocks: list[Block], limit: int) -> str:
    """Return the blocks as plain text, for when Slack refuses them."""
    blocks = classic(blocks)
    shown = [
        (block["type"], text) for block in blocks if block["type"] != "actions" for text in _texts(block)
    ]
    text = "\n".join(escaped(text) if kind == "rich_text" else text for kind, text in shown)
    has_buttons = any(block["type"] == "actions" for block in blocks)
    lost = "\n(Slack refused this message's buttons.)" if has_buttons else ""
    return clipped(text, limit - len(lost)) + lost


def _printable(text: str) -> str:
    return "".join(each if each.isprintable() or each == "\n" else " " for each in text)


def _cell(text: str, is_bold: bool) -> Block:
    words = {"type": "text", "text": text} | ({"style": {"bold": True}} if is_bold else {})
    return {"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": [words]}]}


def _aligned(rows: list[list[str]]) -> str:
    """Return rows as lines of fixed-width text. Where padding would not fit a message, there is none."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    padded = "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    return padded if len(padded.encode()) <= _TABLE_TOTAL else "\n".join(map("|".join, rows))


def _joined(lines: Iterable[str]) -> Iterator[str]:
    return pieces("\n".join(line for line in lines if line), _TEXT)


def _mrkdwn(text: str) -> Block:
    return {"type": "mrkdwn", "text": text, "verbatim": True}


def _texts(block: Block) -> list[str]:
    if block["type"] == "rich_text":
        return [block["elements"][0]["elements"][0]["text"]]
    if block["type"] == "table":
        return [text for row in block["rows"] for cell in row for text in _texts(cell)]
    inner = [block["text"]] if "text" in block else block.get("elements", [])
    written = [each for each in inner if "text" in each]
    return [each["text"]["text"] if each["type"] == "button" else each["text"] for each in written]
