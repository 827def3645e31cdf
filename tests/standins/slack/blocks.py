"""Block Kit's rules. The SDK does not check plain dicts, so live Slack would be the first to."""

import re


class Refused(Exception):
    """Slack would answer `ok: false` with this error."""

    def __init__(self, error, detail="", **extra):
        super().__init__(f"{error}: {detail}")
        self.error, self.detail, self.extra = error, detail, extra


EVERYWHERE = {"section", "divider", "image", "actions", "context", "header", "input", "rich_text"}
MESSAGE_BLOCKS = EVERYWHERE | {"markdown", "table", "plan", "task_card", "context_actions"}
FEEDBACK_SIDES = ("positive_button", "negative_button")
MAX_OPTIONS = {
    "static_select": 100,
    "multi_static_select": 100,
    "checkboxes": 10,
    "radio_buttons": 10,
    "overflow": 5,
}
PICKERS = {"datepicker", "timepicker", "users_select", "channels_select", "conversations_select"}
TYPED = {"plain_text_input", "number_input", "url_text_input", "email_text_input"}
CONTROLS = {"button", *MAX_OPTIONS, *PICKERS}
INPUTS = (CONTROLS | TYPED) - {"button", "overflow"}
UNSUPPORTED = "unsupported type"
TASK_STATES = ("pending", "in_progress", "complete", "error")
SHOWN = {"text", "title", "label", "hint", "fields", "elements", "element", "accessory", "rows", "tasks"}
SHOWN |= {
    "details",
    "output",
    "alt_text",
    "initial_value",
    "initial_option",
    "initial_options",
    *FEEDBACK_SIDES,
}


def walk(node):
    """Every dict inside `node`."""
    if isinstance(node, dict):
        yield node
        yield from walk(list(node.values()))
    elif isinstance(node, list):
        for item in node:
            yield from walk(item)


def texts(node):
    """The strings that a reader sees, in order."""
    if isinstance(node, str):
        return [node]
    if isinstance(node, dict):
        node = [value for key, value in node.items() if key in SHOWN]
    return [text for item in node for text in texts(item)] if isinstance(node, list) else []


def options_of(element):
    groups = element.get("option_groups") or [element]
    return [option for group in groups for option in group.get("options", [])]


def require(condition, where, problem):
    if not condition:
        raise Refused("invalid_blocks", f"{where}: {problem}")


def check_string(value, where, limit):
    require(isinstance(value, str) and value, where, f"must be a non-empty string, got {value!r}")
    require(len(value) <= limit, where, f"at most {limit} characters, got {len(value)}")


def check_optional(node, where, **limits):
    for key in limits.keys() & node.keys():
        check_string(node[key], f"{where}/{key}", limits[key])


def check_list(items, where, limit):
    require(isinstance(items, list) and items, where, "must be a non-empty list")
    require(len(items) <= limit, where, f"at most {limit} items, got {len(items)}")
    return [(item, f"{where}/{index}") for index, item in enumerate(items)]


def check_type(node, where, allowed):
    kind = node.get("type") if isinstance(node, dict) else None
    require(kind in allowed, where, f"type must be one of {sorted(allowed)}, got {kind!r}")
    return kind


def check_unique(nodes, key, where):
    values = [node[key] for node in nodes if key in node]
    repeated = {value for value in values if values.count(value) > 1}
    require(not repeated, where, f"{key} must be unique, got {sorted(repeated)} again")


def check_text(node, where, limit, markup=False):
    kind = check_type(node, where, {"plain_text", "mrkdwn"} if markup else {"plain_text"})
    extra = node.keys() - {"type", "text", "verbatim" if kind == "mrkdwn" else "emoji"}
    require(not extra, where, f"{kind} does not take {sorted(extra)}")
    check_string(node.get("text"), f"{where}/text", limit)


def check_image(node, where):
    require("image_url" in node or "slack_file" in node, where, "needs image_url or slack_file")
    check_string(node.get("alt_text"), f"{where}/alt_text", 2000)


def check_options(element, where):
    kind, options = element["type"], options_of(element)
    for option, at in check_list(options, f"{where}/options", MAX_OPTIONS[kind]):
        check_text(option.get("text"), f"{at}/text", 75, markup=kind in ("checkboxes", "radio_buttons"))
        check_string(option.get("value"), f"{at}/value", 150)
    check_unique(options, "value", where)
    initial = [element["initial_option"]] if "initial_option" in element else []
    if "initial_options" in element:
        check_list(initial := element["initial_options"], f"{where}/initial_options", len(options))
    require(all(option in options for option in initial), where, "an initial option is not among the options")


def check_element(element, where, allowed):
    kind = check_type(element, where, allowed)
    require(None not in element.values(), where, "null is not a value; leave the key out")
    check_optional(element, where, action_id=255, value=2000, url=3000)
    if "placeholder" in element:
        check_text(element["placeholder"], f"{where}/placeholder", 150)
    if "confirm" in element:
        for key, limit in {"title": 100, "text": 300, "confirm": 30, "deny": 30}.items():
            check_text(element["confirm"].get(key), f"{where}/confirm/{key}", limit, markup=key == "text")
    if kind == "button":
        check_text(element.get("text"), f"{where}/text", 75)
        require(element.get("style") in (None, "primary", "danger"), where, "style is primary or danger")
    elif kind == "image":
        check_image(element, where)
    elif kind in MAX_OPTIONS:
        check_options(element, where)
    elif kind in TYPED:
        initial = element.get("initial_value", "")
        require(isinstance(initial, str) and len(initial) <= 3000, where, "initial_value: a string to 3000")
        require(kind != "number_input" or "is_decimal_allowed" in element, where, "needs is_decimal_allowed")


def check_task(task, where):
    check_string(task.get("task_id"), f"{where}/task_id", 255)
    check_string(task.get("title"), f"{where}/title", 3000)
    require(task.get("status") in TASK_STATES, where, f"status must be one of {TASK_STATES}")


def check_feedback(element, where):
    check_type(element, where, {"feedback_buttons"})
    check_optional(element, where, action_id=255)
    for side in FEEDBACK_SIDES:
        button, at = element.get(side) or {}, f"{where}/{side}"
        extra = button.keys() - {"text", "value", "accessibility_label"}
        require(not extra, at, f"a feedback button does not take {sorted(extra)}")
        check_text(button.get("text"), f"{at}/text", 75)
        check_string(button.get("value"), f"{at}/value", 2000)
        check_optional(button, at, accessibility_label=75)


def check_table(block, where):
    for row, at in check_list(block.get("rows"), f"{where}/rows", 100):
        for cell, cell_at in check_list(row, at, 20):
            check_type(cell, cell_at, {"raw_text", "raw_number", "rich_text"})
            check_string("".join(texts(cell)), cell_at, 10_000)
    size = sum(map(len, texts(block)))
    require(size <= 10_000, where, f"at most 10000 characters in all cells, got {size}")
    if "column_settings" in block:
        for column, at in check_list(block["column_settings"], f"{where}/column_settings", 20):
            column = column or {}
            require(column.keys() <= {"align", "is_wrapped"}, at, "takes align and is_wrapped")
            require(column.get("align", "left") in ("left", "center", "right"), at, "no such alignment")


def check_block(block, where, allowed):
    kind = check_type(block, where, allowed)
    require(None not in block.values(), where, "null is not a value; leave the key out")
    check_optional(block, where, block_id=255)
    match kind:
        case "section":
            if "text" in block or "fields" not in block:
                check_text(block.get("text"), f"{where}/text", 3000, markup=True)
            if "fields" in block:
                for field, at in check_list(block["fields"], f"{where}/fields", 10):
                    check_text(field, at, 2000, markup=True)
            if "accessory" in block:
                check_element(block["accessory"], f"{where}/accessory", CONTROLS | {"image"})
        case "header":
            check_text(block.get("text"), f"{where}/text", 150)
        case "image":
            check_image(block, where)
        case "context":
            for element, at in check_list(block.get("elements"), f"{where}/elements", 10):
                if check_type(element, at, {"image", "mrkdwn", "plain_text"}) == "image":
                    check_image(element, at)
                else:
                    check_text(element, at, 3000, markup=True)
        case "actions":
            for element, at in check_list(block.get("elements"), f"{where}/elements", 25):
                check_element(element, at, CONTROLS)
            check_unique(block["elements"], "action_id", where)
        case "input":
            check_text(block.get("label"), f"{where}/label", 2000)
            if "hint" in block:
                check_text(block["hint"], f"{where}/hint", 2000)
            check_element(block.get("element"), f"{where}/element", INPUTS)
        case "markdown":
            check_string(block.get("text"), f"{where}/text", 12_000)
        case "table":
            check_table(block, where)
        case "context_actions":
            for element, at in check_list(block.get("elements"), f"{where}/elements", 5):
                check_feedback(element, at)
            check_unique(block["elements"], "action_id", where)
        case "plan":
            for task, at in check_list(block.get("tasks"), f"{where}/tasks", 50):
                check_task(task, at)
        case "task_card":
            check_task(block, where)


def check_blocks(blocks, limit, allowed):
    for block, where in check_list(blocks, "/blocks", limit):
        check_block(block, where, allowed)
    check_unique(blocks, "block_id", "/blocks")


def expanded_count(markdown):
    """Slack makes a block of each heading, each rule and each stretch between them."""
    prose = re.sub(r"```.*?```", "code", markdown, flags=re.S)
    parts = re.split(r"^(#{1,6} .*|-{3,}|\*{3,}|_{3,})[ \t]*$", prose, flags=re.M)
    return sum(1 for part in parts if part.strip())


def check_message(blocks, has_new_blocks=True):
    if not has_new_blocks and (new := {block.get("type") for block in blocks} - EVERYWHERE):
        raise Refused("invalid_blocks", f"{UNSUPPORTED}: {sorted(new)}")
    check_blocks(blocks, 50, MESSAGE_BLOCKS)
    markdown = [block["text"] for block in blocks if block["type"] == "markdown"]
    require(sum(map(len, markdown)) <= 12_000, "/blocks", "at most 12000 characters of markdown in all")
    count = len(blocks) - len(markdown) + sum(map(expanded_count, markdown))
    require(count <= 50, "/blocks", f"at most 50 blocks once markdown is expanded, got {count}")
    require(sum(block["type"] == "table" for block in blocks) <= 1, "/blocks", "only one table")
    if (size := sum(map(len, texts(blocks)))) > 13_200:
        raise Refused("msg_blocks_too_long", f"at most 13200 characters in all, got {size}")


def check_home(view):
    try:
        check_type(view, "/view", {"home"})
        check_blocks(view.get("blocks"), 100, EVERYWHERE)
    except Refused as refusal:
        raise Refused("invalid_arguments", refusal.detail) from None


def check_view(view):
    try:
        check_type(view, "/view", {"modal"})
        for key in {"title"} | (view.keys() & {"submit", "close"}):
            check_text(view.get(key), f"/view/{key}", 24)
        check_optional(view, "/view", callback_id=255)
        if view.get("private_metadata"):
            check_string(view["private_metadata"], "/view/private_metadata", 3000)
        check_blocks(view.get("blocks"), 100, EVERYWHERE)
        has_inputs = any(block["type"] == "input" for block in view["blocks"])
        require("submit" in view or not has_inputs, "/view", "a modal with input blocks needs submit")
    except Refused as refusal:
        raise Refused("invalid_arguments", refusal.detail) from None
