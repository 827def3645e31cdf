import numpy as np
import pandas as pd
import pytest
from scipy import stats as reference
from sklearn.linear_model import Ridge
from sklearn.metrics import balanced_accuracy_score
from sklearn.preprocessing import StandardScaler

from nissl import stats
from nissl.benchmarks.calibration import coverage, significant, simulate
from nissl.errors import InputError
from nissl.stats.resampling.folds import deal
from nissl.stats.resampling.nulls import generator


def noise(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


def plain_scores(features, labels, train, test):
    """One scikit-learn ridge fit per class, with its threshold half-way to the class's mean."""
    scaler = StandardScaler().fit(features[train])
    known, unknown = scaler.transform(features[train]), scaler.transform(features[test])
    ridge = Ridge(alpha=features.shape[1], fit_intercept=False)
    columns = []
    for label in np.unique(labels):
        member = labels[train] == label
        size = member.sum()
        weights = ridge.fit(known, member / size).coef_
        fitted = ridge.fit(known, np.eye(len(known))).predict(known)[np.ix_(member, member)]
        length = (fitted.sum() - np.trace(fitted)) / (size * (size - 1))
        columns.append(len(known) * (unknown @ weights - length / 2))
    return np.column_stack(columns)


@pytest.mark.parametrize(("sizes", "width"), [((20, 10), 4), ((12, 12), 60), ((14, 10, 9), 6)])
def test_decoding_equals_one_plain_fit_per_fold_and_permutation(sizes, width):
    labels = np.repeat(range(len(sizes)), sizes)
    features = noise(len(labels), width) + 0.5 * labels[:, None]
    null = stats.shuffled_null(len(labels), 4)
    found = stats.decode(features, labels, null=null, repeats=1, seed=3)
    accuracies = []
    for labelling in [*labels[null.orders], labels]:
        scores = np.empty((len(labels), len(sizes)))
        for train, test in deal(len(labels), 5, 1, False, generator(2, 3)):
            scores[test] = plain_scores(features, labelling, train, test)
        accuracies.append(balanced_accuracy_score(labelling, scores.argmax(axis=1)))
    assert found.scores == pytest.approx(scores)
    assert [*found.null_scores, found.balanced_accuracy] == pytest.approx(accuracies)
    assert found.p == pytest.approx(np.mean(np.array(accuracies) >= accuracies[-1] - 1e-12))
    assert np.diag(found.confusion).mean() == pytest.approx(found.balanced_accuracy)


def test_a_held_out_row_has_no_say_in_the_scores_of_its_fold():
    labels, features, age = np.arange(30) % 2, noise(30, 5), noise(30, seed=1)
    features[::7, 2] = np.nan
    _, (changed, *others) = next(deal(30, 5, 1, False, generator(2, 0)))

    def scores():
        return stats.decode(features, labels, covariates=pd.DataFrame({"age": age}), repeats=1, seed=0).scores

    before = scores()
    features[changed], age[changed], labels[changed] = 1e3, 50, 1 - labels[changed]
    after = scores()
    assert after[others] == pytest.approx(before[others])
    assert after[changed] != pytest.approx(before[changed])


def test_the_seed_alone_decides_the_numbers(monkeypatch):
    def numbers(seed):
        monkeypatch.setenv("NISSL_SEED", seed)
        return stats.decode(noise(20, 3), np.arange(20) % 2).null_scores.tolist()

    assert numbers("1") == numbers("1") != numbers("2")


def test_features_that_never_vary_score_at_chance():
    found = stats.decode(np.ones((20, 3)), np.arange(20) % 2)
    assert (found.balanced_accuracy, found.p) == (pytest.approx(0.5), 1)


def test_a_covariate_takes_its_effect_with_it():
    labels = np.arange(80) % 2
    age = 2 * labels + noise(80)
    features, covariates = age[:, None] + noise(80, 5, seed=1), pd.DataFrame({"age": age})
    assert stats.decode(features, labels).p < 0.01 < stats.decode(features, labels, covariates=covariates).p
    assert stats.compare_groups(features, labels)[0].p < 0.01
    assert stats.compare_groups(features, labels, covariates=covariates)[0].p > 0.05


@pytest.mark.parametrize(
    ("case", "runs"),
    [
        ("decode: 50 + 10, 20 features", 40),
        ("decode: 5 + 5, 20 features", 40),
        ("decode: 30 + 20, covariate 1 SD apart", 30),
        ("drift: learning, 25% to 75%", 40),
        ("drift: 90% repeats", 30),
        ("drift: 90% repeats, comparing rates", 40),
        ("compare: 20 + 12 + 6, SD 1, 2 and 3", 100),
        ("compare: 30 + 10, SD 1 and 3, covariate", 60),
        ("correlate: 40 units, fanning out", 200),
    ],
)
def test_nulls_are_rejected_and_missed_no_more_than_one_time_in_twenty(case, runs):
    outcomes = simulate(case, runs)
    allowed = reference.binom.ppf(0.995, runs, 0.05) / runs
    assert significant([each.p for each in outcomes]) <= allowed
    assert 1 - coverage(outcomes) <= allowed + 0.02


@pytest.mark.parametrize(
    "labels", [np.repeat([0, 1], 60), np.repeat([0, 1, 0, 1], 30), np.repeat([0, 1, 2], 40)]
)
def test_a_few_long_blocks_give_no_p(labels):
    drift = np.cumsum(noise(120, 5), axis=0)
    null = stats.sequence_null(labels)
    assert stats.decode(drift, labels, null=null).p is None
    assert stats.compare_groups(drift, labels, null=null)[0].p is None


@pytest.mark.parametrize("block", [1, 5, 10])
def test_a_real_effect_is_found_in_a_strictly_periodic_design(block):
    labels = np.arange(120) // block % 2
    found = stats.decode(noise(120, 5) + labels[:, None], labels, null=stats.sequence_null(labels))
    assert found.p < 0.01


def test_runs_stay_whole_in_the_null():
    labels = np.arange(120) // 10 % 2
    orders = stats.sequence_null(labels, 20).orders
    assert (np.sort(orders) == np.arange(120)).all()
    assert (np.diff(orders.reshape(20, 12, 10)) == 1).all()


def test_without_covariates_the_comparison_is_welchs():
    first, second = noise(25) + 1, 3 * noise(9, seed=1)
    (found,) = stats.compare_groups(np.r_[first, second], ["a"] * 25 + ["b"] * 9)
    welch = reference.ttest_ind(first, second, equal_var=False)
    assert found.t == pytest.approx(welch.statistic)
    assert found.interval == pytest.approx(tuple(welch.confidence_interval()))
    assert found.p == pytest.approx(welch.pvalue)


@pytest.mark.parametrize("scale", [1e-12, 1, 1e15])
def test_with_covariates_the_comparison_is_the_linear_models_in_any_units(scale):
    from statsmodels.regression.linear_model import OLS

    labels, age, values = np.arange(30) % 2, noise(30), noise(30, seed=1)
    (found,) = stats.compare_groups(values / scale, labels, covariates=pd.DataFrame({"age": age * scale}))
    fit = OLS(values, np.c_[1 - labels, age, np.ones(30)]).fit(cov_type="HC2")
    assert (found.value * scale, found.t) == pytest.approx((fit.params[0], fit.tvalues[0]))


def test_a_constant_measure_differs_nowhere_and_hides_nothing():
    labels = np.arange(20) % 2
    constant, real = stats.compare_groups(np.c_[np.full(20, 0.1), noise(20) + 3 * labels], labels)
    assert constant.p > 0.99
    assert real.p < 0.01


@pytest.mark.parametrize("test", [stats.decode, stats.compare_groups])
@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"labels": [np.nan] * 6 + [0, 1] * 7}, ValueError, "labels must not be missing"),
        ({"covariates": pd.DataFrame({"sex": [None, *"FM" * 9, "F"]})}, ValueError, "must not be missing"),
        ({"covariates": pd.DataFrame({"id": list("abcdefghijklmnopqrst")})}, InputError, "id is text"),
        ({"null": stats.shuffled_null(10)}, ValueError, "made for 10"),
        ({"labels": [0] * 19 + [1]}, InputError, "at least"),
    ],
)
def test_unsound_arguments_are_refused(test, options, error, message):
    with pytest.raises(error, match=message):
        test(noise(20, 2), **{"labels": np.arange(20) % 2, **options})


def test_a_covariate_that_is_the_group_is_refused():
    with pytest.raises(InputError, match="determine the groups"):
        stats.compare_groups(noise(20), np.arange(20) % 2, covariates=pd.DataFrame({"site": list("xy" * 10)}))


@pytest.mark.parametrize(("ranks", "plain"), [(False, reference.pearsonr), (True, reference.spearmanr)])
def test_correlations_are_scipys(ranks, plain):
    first = noise(40)
    second = noise(40, seed=1) - first
    found = stats.correlate(first, second, ranks=ranks)
    assert found.r == pytest.approx(plain(first, second).statistic)
    assert found.interval[0] < found.r < found.interval[1] < 0
    assert found.p < 0.01


def test_a_perfect_correlation_lies_within_its_interval():
    found = stats.correlate(np.arange(12), 2 * np.arange(12))
    assert found.interval == pytest.approx((1, 1))
    assert found.p < 0.01


def test_one_outlier_makes_no_correlation():
    found = stats.correlate([*noise(29), 15], [*noise(29, seed=1), 15])
    assert found.r > 0.8
    assert found.interval[0] < 0


def test_the_screen_names_confounds_and_keeps_giveaways_out_of_the_baseline():
    labels = np.repeat([0, 1], 30)
    metadata = pd.DataFrame(
        {
            "age": ["90+", *(70 + 5 * noise(59) + 7 * labels[1:]).round().astype(str)],
            "height": noise(60, seed=1),
            "motor score": np.where(labels, noise(60), np.nan),
            "code": [f"{'PD' if label else 'HC'}{number}" for number, label in enumerate(labels)],
        }
    )
    screen = stats.screen_confounds(metadata, labels)
    found = {each.name: each.gives_away for each in screen.confounds}
    assert found == {"age": False, "whether motor score is missing": True, "code": True}
    assert 0.6 < screen.baseline.balanced_accuracy < 0.9


def test_a_p_is_no_smaller_than_the_scores_given_can_show():
    null = stats.shuffled_null(10)
    assert null.p(1, np.zeros(1000)) == 1 / 1001
    assert null.p(1, np.zeros(19)) == 1 / 20


def test_a_statistic_that_is_nan_is_never_significant():
    null = stats.shuffled_null(10)
    assert null.p(np.nan, np.zeros(1000)) == null.p(1, np.full(1000, np.nan)) == 1


def test_a_family_keeps_its_level_when_the_larger_group_varies_more():
    from nissl.designs.amounts.families import _null_ps

    # Each outcome's p must be uniform in the null that corrects it.
    samples = [8 * noise(60, 3), noise(15, 3, seed=1)]
    assert (_null_ps(samples, 2000) < 0.1).mean() == pytest.approx(0.1, abs=0.02)
