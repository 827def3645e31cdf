"""Documented functions whose numbers have changed, so that a rerun can say why its own have moved."""

import ast

from nissl.recipes.imports.documented import uses

# One entry for each revision of the methods. A run's folder records how many there were when it ran.
_CHANGES = [
    {
        "nissl.stats.compare_groups": "now gives Welch's own p for one comparison, and corrects several by "
        "Westfall and Young or by Holm. It took the largest of that and two permutation p-values, which could "
        "not fall below 0.001. Differences and intervals are as before.",
        "nissl.stats.cluster_test": "now draws its own permutations in place of MNE's, so a seed gives other ones.",
    }
]
REVISION = len(_CHANGES)


def since(revision: int, code: str) -> list[str]:
    """Return a sentence for each change after that revision to a function that the code uses."""
    used = {use.path for use in uses(ast.parse(code))}
    return [
        f"{name} {change}" for each in _CHANGES[revision:] for name, change in each.items() if name in used
    ]
