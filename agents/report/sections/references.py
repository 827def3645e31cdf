"""What a text cites: the works behind the recorded steps, the data, and the papers behind a lab's recipes."""

from collections.abc import Sequence
from contextlib import suppress

from nissl.agents.report.evidence import RunEvidence
from nissl.documents.blocks import printable
from nissl.errors import InputError
from nissl.recipes import catalog
from nissl.references import Bibliography, misc_entry


def bibliography(results: Sequence[RunEvidence]) -> Bibliography:
    steps = (step for found in results for each in found.finished for step in each.part.result.methods)
    return Bibliography(key for step in steps for key in step.cites)


def lines(results: Sequence[RunEvidence]) -> list[str]:
    return [*bibliography(results).lines(), *_others(results)]


def bibtex(results: Sequence[RunEvidence]) -> str:
    others = [
        misc_entry(f"source{at}", doi, key=f"source {at}", note=printable(text))
        for at, (text, doi) in enumerate(_others(results).items(), 1)
    ]
    return "\n\n".join([*bibliography(results).bibtex(), *others]) + "\n"


def _others(results: Sequence[RunEvidence]) -> dict[str, str]:
    """Return the references that are known only as text, each with its DOI or ""."""
    found: dict[str, str] = {}
    for result in results:
        profile = result.profile
        if profile.origin:
            found[f"Data set: {profile.origin.credit()[0]}"] = profile.origin.doi.removeprefix(
                "https://doi.org/"
            )
        elif about := profile.citation or profile.description:
            found[f"Data set: {result.data_name}. {about}"] = ""
        for each in result.finished:
            if each.part.recipe and not each.is_shipped:
                # The lab may have removed the recipe since.
                with suppress(InputError, OSError):
                    recipe = catalog.find(each.part.recipe, each.step.version)
                    found |= dict.fromkeys(recipe.passages("References"), "")
    return found
