"""Jobs that draw stored figures again inside the sandbox."""

from pathlib import Path

from nissl.recipes.harness import refusing
from nissl.styles import Style

REDRAWN = "redrawn.json"


def redraw(figures: list[str], style: str, name: str) -> None:
    """Draw a figure in a Style, which is given as JSON. Several figures are set as one."""
    from nissl.figures import redrawing

    paths, wanted = list(map(Path, figures)), Style.model_validate_json(style)
    with refusing():
        done = (
            redrawing.combine(paths, wanted, name) if paths[1:] else redrawing.redraw(paths[0], wanted, name)
        )
    Path(REDRAWN).write_text(done.model_dump_json(), encoding="utf-8")
