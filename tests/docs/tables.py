"""Write the manual's tables of commands, settings and recipes from the code: python -m tests.docs.tables"""

import ast
import inspect
import re
from itertools import groupby, pairwise
from typing import get_args

import typer
from pydantic import BaseModel

from nissl.agents.settings import Models, Settings
from nissl.bot.cli.commands import app
from nissl.recipes import catalog
from nissl.sandbox.job import Limits, SlurmSettings
from tests.docs.pages import PAGES

GENERATED = re.compile(r"<!-- generated: (\w+) -->\n.*?<!-- end -->", re.DOTALL)


def table(header, rows):
    lines = [f"| {' | '.join(row)} |" for row in [header, *rows]]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def usage(parameter):
    value = parameter.metavar or parameter.name.upper()
    if parameter.param_type_name == "option":
        value = parameter.opts[0] if parameter.is_flag else f"{parameter.opts[0]} {value}"
    return value if parameter.required else f"[{value}]"


def command_rows(command, words):
    if not hasattr(command, "commands"):
        return [(f"`{' '.join([*words, *map(usage, command.params)])}`", " ".join(command.help.split()))]
    return [row for name, each in command.commands.items() for row in command_rows(each, [*words, name])]


def commands():
    return table(("Command", "Does"), command_rows(typer.main.get_command(app), ["nissl"]))


def group_of(field):
    """Return the model whose fields are variables of their own, if this field holds one."""
    kinds = (field.annotation, *get_args(field.annotation))
    groups = [each for each in kinds if isinstance(each, type) and issubclass(each, BaseModel)]
    return groups[0] if groups and field.default != [] else None


def variable(name, field, prefix):
    return field.validation_alias or prefix + name.upper()


def variables(model=Settings, prefix="NISSL_"):
    for name, field in model.model_fields.items():
        if group := group_of(field):
            yield from variables(group, f"{prefix}{name.upper()}__")
        else:
            yield variable(name, field, prefix)


def default(field):
    if field.is_required() or field.default in (None, "", [], {}):
        return ""
    return str(field.default).lower() if isinstance(field.default, bool) else f"`{field.default}`"


def setting_rows(model, prefix):
    """Return a row for each field. Its meaning is the docstring under it, which it must have."""
    (definition,) = ast.parse(inspect.getsource(model)).body
    meanings = {
        field.target.id: " ".join(following.value.value.split())
        for field, following in pairwise(definition.body)
        if isinstance(field, ast.AnnAssign) and isinstance(following, ast.Expr)
    }
    return [
        (f"`{variable(name, field, prefix)}`", default(field), meanings[name])
        for name, field in model.model_fields.items()
        if not group_of(field)
    ]


def role_rows():
    roles = {}
    for name, field in Models.model_fields.items():
        roles.setdefault(default(field), []).append(f"`NISSL_MODELS__{name.upper()}`")
    return [(", ".join(names), model, "Each agent's model.") for model, names in roles.items()]


def settings(rows):
    return table(("Setting", "Default", "Meaning"), rows)


def recipe_line(recipe):
    link = f"../recipes/{recipe.folder.parent.name}/{recipe.name}/RECIPE.md"
    extra = f" (extra `{recipe.extra}`)" if recipe.extra else ""
    return f"- [`{recipe.name}`]({link}): {recipe.aim}{extra}"


def recipes():
    families = groupby(catalog.shipped().values(), key=lambda recipe: recipe.folder.parent.name)
    return "\n\n".join(f"## {name}\n\n" + "\n".join(map(recipe_line, each)) for name, each in families)


TABLES = {
    "commands": commands,
    "settings": lambda: settings(setting_rows(Settings, "NISSL_") + role_rows()),
    "limits": lambda: settings(setting_rows(Limits, "NISSL_LIMITS__")),
    "slurm": lambda: settings(setting_rows(SlurmSettings, "NISSL_SLURM__")),
    "recipes": recipes,
}


def refreshed(text):
    return GENERATED.sub(lambda at: f"<!-- generated: {at[1]} -->\n\n{TABLES[at[1]]()}\n\n<!-- end -->", text)


if __name__ == "__main__":
    for page in PAGES.values():
        page.path.write_text(refreshed(page.text), encoding="utf-8")
