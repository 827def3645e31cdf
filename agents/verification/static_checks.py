"""What code can find wrong with a model-written analysis, without an opinion on its science."""

import ast
import io
import re
from contextlib import suppress
from pathlib import Path

from PIL import Image, ImageChops

from nissl.agents.values.answers import Part
from nissl.agents.values.plans import Step
from nissl.findings import Reported
from nissl.profile import Profile
from nissl.recipes.harness import preludes
from nissl.recipes.imports.documented import undocumented

_LARGEST_SIDE, _SHOWN_SIDE, _SHOWN_FIGURES = 8000, 1568, 3
_UNUSABLE = (OSError, ValueError, SyntaxError, Image.DecompressionBombError)
_SUBJECT = re.compile(
    r"\W*(person|people|subject|participant|patient|animal|mouse|mice|rat|monkey)s?\b", re.I
)


def objections(profile: Profile, step: Step, code: str, part: Part, own_null: str = "") -> list[str]:
    """Return what is wrong with a script. Reading its findings has already shown them present and finite.

    `own_null` is the null that the method fixed for a step with no target.
    """
    found = [*typed_results(code), *_findings(step, part.result), *_counts(profile, step, part.result)]
    found += internal_names(code) + _unchecked_tests(step, part.result, own_null)
    found += _splits(profile, step, part.location / "output" / preludes.SPLITS)
    if not part.figures:
        found.append("It saves no figure.")
    return found + [problem for figure in part.figures[:10] if (problem := _figure(figure))]


def picture(file: Path) -> Image.Image:
    """Return a script's PNG on white. Raises OSError or ValueError if it is not a usable one."""
    with Image.open(file, formats=["PNG"]) as image:
        if max(image.size) > _LARGEST_SIDE:
            raise ValueError("too large")
        return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA")).convert(
            "RGB"
        )


def for_a_model(figures: list[Path]) -> list[bytes]:
    """Return the first few usable figures, as PNGs of the size that a language model takes."""
    images = []
    for figure in figures[:_SHOWN_FIGURES]:
        with suppress(*_UNUSABLE):
            image, encoded = picture(figure), io.BytesIO()
            image.thumbnail((_SHOWN_SIDE, _SHOWN_SIDE))
            image.save(encoded, "PNG")
            images.append(encoded.getvalue())
    return images


def typed_results(code: str) -> list[str]:
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Call) and ast.unparse(node.func) in ("nissl.record", "record"):
            results = [*node.args[1:2], *(each.value for each in node.keywords if each.arg in ("value", "p"))]
            if any(re.fullmatch(r"-?\d[\d.]*(e-?\d+)?", ast.unparse(each)) for each in results):
                return [f"Line {node.lineno} records a number that is typed in, not computed."]
    return []


def internal_names(code: str) -> list[str]:
    """Return an objection if the code uses a part of `nissl` that may change with the next release."""
    if paths := undocumented(code):
        return [f"It uses {', '.join(paths)}. Only the documented names of nissl may be used."]
    return []


def _findings(step: Step, result: Reported) -> list[str]:
    found = []
    for each in result.findings:
        if each.p == 0:
            found.append(f"The p of {each.name} is exactly 0. A permutation p counts the observation itself.")
        if each.interval and not each.interval[0] - 1e-9 <= each.value <= each.interval[1] + 1e-9:
            found.append(f"{each.name} lies outside its own interval.")
    headline = result.findings[0]
    if headline.n is None and (step.target or headline.interval or headline.p is not None):
        found.append(f"The headline finding, {headline.name}, has no n.")
    if step.target and not any(each.p is not None or each.chance is not None for each in result.findings):
        found.append(f"The step tests {step.target}, but no finding has a p or a chance level.")
    return found


def _unchecked_tests(step: Step, result: Reported, own_null: str) -> list[str]:
    """Return an objection to tests that no placebo will check, but for those that the method or a design fixed."""
    if step.target or step.is_measure:
        return []
    others = result.findings[1:] if own_null else result.findings
    if not any(each.p is not None or each.chance is not None for each in others):
        return []
    allowed = "only its headline may" if own_null else "it describes, and no finding may"
    return [f"The step has no target for a placebo, so {allowed} have a p or a chance level."]


def _counts(profile: Profile, step: Step, result: Reported) -> list[str]:
    n, tested = result.findings[0].n or 0, result.findings[0].p is not None
    if _SUBJECT.match(step.unit) and profile.subjects:
        if n > profile.subjects:
            return [
                f"The headline has n = {n}, but the unit is the {step.unit} and the data has {profile.subjects}."
            ]
        if not result.exclusions and sum(each.n or 0 for each in result.findings) < profile.subjects:
            return [f"It uses {n} of {profile.subjects} subjects and reports no exclusion."]
    trials = sum(session.trials.rows for session in profile.sessions if session.trials)
    whole = len(profile.sessions) == profile.recordings
    if step.unit.lower().startswith("trial") and tested and whole and 0 < trials < n:
        return [f"The headline has n = {n}, but the unit is the trial and the data has {trials}."]
    return []


def _splits(profile: Profile, step: Step, record: Path) -> list[str]:
    """Return an objection if more rows than people were split without groups, which leaks people."""
    people = profile.participants
    if not people or step.target not in [column.name for column in people.columns] or not record.is_file():
        return []
    rows = max(
        map(int, re.findall(r"\d{1,12}", record.read_text(encoding="utf-8", errors="replace"))), default=0
    )
    if rows <= people.rows:
        return []
    return [
        f"It splits {rows} rows of {people.rows} people without groups, so a person is on both sides of a split."
    ]


def _figure(file: Path) -> str:
    try:
        image = picture(file)
    except _UNUSABLE:
        return f"{file.name} is not a PNG of at most {_LARGEST_SIDE} pixels a side."
    ink = ImageChops.invert(image.convert("L")).point(lambda shade: 255 * (shade > 20))
    box = ink.getbbox()
    # The middle of the picture is inside the axes, so a frame with nothing in it counts as blank.
    middle = ink.crop((image.width // 4, image.height // 6, image.width * 9 // 10, image.height * 3 // 4))
    if box is None or middle.getbbox() is None:
        return f"{file.name} is blank."
    if 0 in box[:2] or box[2] == image.width or box[3] == image.height:
        return f"Something in {file.name} is cut off at the edge. Shorten or wrap long labels."
    return ""
