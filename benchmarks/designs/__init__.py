"""Random designs with random names: is the unit of inference found, and is the test then right?

Where Nissl asks, it gets the true answer; where it is wrong, it keeps its mistake. The values settle the unit unless
another design would give the same table. With 140 designs of a kind, a true 5% reads as 1 to 9%.
"""

import pandas as pd

from nissl.benchmarks.designs.trials import draw, p_values, reading

DESIGNS = 2100
# The rules were adjusted on seeds below 10.
SEED = 2027


def measure(designs: int = DESIGNS, seed: int = SEED) -> pd.DataFrame:
    """Return a row for each design: how it was read, and its p values."""
    rows = []
    for number in range(designs):
        drawn = draw(seed, number)
        about = {"kind": drawn.kind, "nameless": drawn.is_nameless, "settled": drawn.layout.is_settled}
        rows.append(about | {"reading": reading(drawn)} | p_values(drawn))
    return pd.DataFrame(rows)


def summary(rows: pd.DataFrame) -> str:
    """Return a Markdown table with a line for each kind of design, for each kind of names, and for all."""
    parts = [
        *rows.groupby("kind", sort=False),
        ("with labs' names", rows[~rows["nameless"]]),
        ("with random letters for names", rows[rows["nameless"]]),
        ("all", rows),
    ]
    header = (
        "| Design | Drawn | Found, where values settle it | Found or asked, elsewhere | Asked | Wrong "
        "| False positives (textbook) | Power (textbook) |"
    )
    return "\n".join(
        [header, "|---|---|---|---|---|---|---|---|", *(_line(str(name), own) for name, own in parts)]
    )


def _line(name: str, rows: pd.DataFrame) -> str:
    settled, others = rows["reading"][rows["settled"]], rows["reading"][~rows["settled"]]
    shares = [settled == "found", others != "wrong", rows["reading"] == "asked", rows["reading"] == "wrong"]
    cells = [f"{each.mean():.1%}" if len(each) else "" for each in shares]
    for column in ("null", "effect"):
        cells.append(f"{(rows[column] < 0.05).mean():.1%} ({(rows[f'textbook {column}'] < 0.05).mean():.1%})")
    return f"| {name} | {len(rows):,} | {' | '.join(cells)} |"


def main() -> None:
    print(summary(measure()))
