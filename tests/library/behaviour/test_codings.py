import numpy as np
import pandas as pd

from nissl.behaviour.codings import read_stimulus
from nissl.tables.table import Table


def test_two_strengths_on_either_side_are_one_signed_stimulus():
    sides = {"coherence_left": [20, 80, np.nan, np.nan], "coherence_right": [np.nan, np.nan, 20, 80]}
    table = Table("trials", pd.DataFrame(sides | {"choice": [0, 0, 1, 1]}))
    assert read_stimulus(table, "", "choice")[0].tolist() == [-20, -80, 20, 80]


def test_an_unsigned_strength_gets_its_side_from_whichever_column_holds_it():
    random = np.random.default_rng(0)
    strength, side = random.choice([2, 5, 10, 30], 800), random.choice([-1, 1], 800)
    choice = np.where(side * strength + random.normal(0, 10, 800) > 0, 1, -1)
    common = {"intensity": strength, "choice": choice, "key": choice + 2, "laser": random.choice(2, 800)}
    for other in (
        {"q": side * strength},
        {"q": np.where(side > 0, "up", "down")},
        {"acc": 1 * (choice == side)},
    ):
        found = read_stimulus(Table("trials", pd.DataFrame(common | other)), "", "choice")[0]
        assert (found == side * strength).all()
    assert (read_stimulus(Table("trials", pd.DataFrame(common)), "", "choice")[0] == strength).all()
