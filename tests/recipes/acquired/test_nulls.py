import pytest

from nissl.benchmarks.recipes.acquired import regional, studies


def test_a_study_takes_nobody_twice_and_anybody_into_either_group():
    drawn = [studies.drawn(seed, lambda *person: person, (3, 2), 6) for seed in range(40)]
    assert all(len(dict(each)) == 5 and sum(dict(each).values()) == 2 for each in drawn)
    assert len({person for each in drawn for person in each}) == 12


@pytest.mark.slow
@pytest.mark.parametrize("name", regional.NULLS)
def test_a_regional_null_gives_no_effect(name):
    assert max(regional.NULLS[name](seed) for seed in range(2)) > 0.05
