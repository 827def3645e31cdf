"""The style in which all of a lab's figures are first drawn."""

from pathlib import Path

from pydantic import ValidationError

from nissl.agents.settings import settings
from nissl.agents.store import workspace
from nissl.styles import Style

# Not the groups' names: "1" renamed to "male" would label some other data's "1" wrongly.
_GENERAL = {"colours", "font", "font_size", "width_mm"}


def read() -> Style:
    """Return the lab's style, which is empty if none is saved. A damaged file must not stop analyses."""
    try:
        return Style.model_validate_json(_file().read_bytes())
    except (FileNotFoundError, ValidationError):
        return Style()


def write(style: Style) -> None:
    workspace.write(_file(), style.model_dump_json(indent=2, exclude_defaults=True))


def forget() -> Style:
    """Withdraw the lab's style, and return what it was."""
    style = read()
    _file().unlink(missing_ok=True)
    return style


def general(style: Style) -> Style:
    """Return the part of a style that suits any figure, of any data."""
    colours = {name: colour for name, colour in style.colours.items() if name != "*"}
    return Style.model_validate(style.model_dump(include=_GENERAL) | {"colours": colours})


def followed_by(earlier: Style, later: Style) -> Style:
    """Return both styles as one. Groups are known by their names in the data, however they were renamed."""
    in_data = {shown: name for name, shown in earlier.names.items()}
    changes = later.model_dump(exclude_defaults=True)
    for field in ("names", "colours"):
        own = {in_data.get(name, name): value for name, value in getattr(later, field).items()}
        changes[field] = getattr(earlier, field) | own
    return Style.model_validate(earlier.model_dump() | changes)


def _file() -> Path:
    return settings().home / "styles" / "lab.json"
