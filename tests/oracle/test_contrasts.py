"""Post hoc corrections and effect sizes, against R."""

import numpy as np
import pytest

from nissl.designs import effect_sizes
from nissl.designs.result import Test
from tests.library.designs.running import result, term


def corrected(found, role, factor):
    return sorted(
        each.p for each in found.estimates if each.role == role and each.terms == (factor,) and each.levels
    )


def test_tukey_and_dunnett_match_emmeans(r):
    given = r(
        """set.seed(1)
        teeth <- transform(ToothGrowth[-c(1, 2, 15, 44), ], dose = factor(dose), len = len - 8 * dose)
        fit <- lm(len ~ supp * dose, teeth); by <- emmeans(fit, "dose", by = "supp")
        two <- droplevels(subset(teeth, dose != 1))
        data(obk.long); within <- aov_ez("id", "value", obk.long, within = "phase", fun_aggregate = mean)
        cars <- transform(mtcars, cyl = factor(cyl))
        give(teeth = teeth, obk = obk.long, cars = cars, tukey = pairs(emmeans(fit, c("dose", "supp"))),
            marginal = pairs(emmeans(fit, "dose")),
            dunnett = contrast(by, "trt.vs.ctrl", adjust = "mvt"),
            cells = TukeyHSD(aov(len ~ supp * dose, two))[["supp:dose"]][c(1, 6), ],
            repeated = contrast(emmeans(within, "phase"), "trt.vs.ctrl", ref = "pre", adjust = "mvt"),
            odds = pairs(emmeans(glm(am ~ cyl + hp, binomial, cars), "cyl")),
            d = eff_size(by, sigma = sigma(fit), edf = df.residual(fit)))""",
        ["afex", "emmeans"],
    )
    teeth = given["teeth"]
    tukey = result(teeth, "len", "supp", "dose", post_hoc="tukey")
    pairs = given["tukey"]
    is_within_supp = pairs["contrast"].str.count("OJ") != 1
    assert corrected(tukey, "simple effect", "dose") == pytest.approx(
        sorted(pairs["p.value"][is_within_supp]), rel=1e-4
    )
    assert corrected(tukey, "contrast", "dose") == pytest.approx(
        sorted(given["marginal"]["p.value"]), rel=1e-4
    )
    sizes = [
        each.effect_size.value
        for each in tukey.estimates
        if each.at and each.levels and each.terms == ("dose",)
    ]
    assert sorted(np.abs(sizes)) == pytest.approx(sorted(given["d"]["effect.size"].abs()))
    dunnett = result(teeth, "len", "supp", "dose", post_hoc="dunnett", control="0.5")
    assert corrected(dunnett, "simple effect", "dose") == pytest.approx(
        sorted(given["dunnett"]["p.value"]), abs=2e-4
    )
    cells = result(teeth[teeth.dose != 1], "len", "supp", "dose", post_hoc="tukey")
    assert corrected(cells, "simple effect", "supp") == pytest.approx(
        sorted(given["cells"]["p adj"]), rel=1e-4
    )
    repeated = result(given["obk"], "value", "phase", unit="id", post_hoc="dunnett", control="pre")
    assert corrected(repeated, "contrast", "phase") == pytest.approx(
        sorted(given["repeated"]["p.value"]), abs=2e-4
    )
    cars = given["cars"][["am", "cyl", "hp"]]
    odds = result(cars, "am", "cyl", covariates=["hp"], post_hoc="tukey")
    assert corrected(odds, "contrast", "cyl") == pytest.approx(sorted(given["odds"]["p.value"]), rel=2e-3)


def test_the_intervals_of_effect_sizes_invert_rs_noncentral_distributions(r):
    given = r(
        """ends <- function(cdf, range) sapply(c(0.975, 0.025), function(p)
            uniroot(function(x) suppressWarnings(cdf(x)) - p, range, tol = 1e-10)$root)
        a <- sleep$extra[1:10]; b <- sleep$extra[11:20]; paired <- t.test(a, b, paired = TRUE); welch <- t.test(a, b)
        f <- anova(lm(weight ~ group, PlantGrowth))$F[1]; share <- ends(function(x) pf(f, 2, 27, x), c(0, 99))
        huge <- ends(function(x) pf(3000, 2, 20, x), c(100, 20000))
        chi <- kruskal.test(count ~ spray, InsectSprays)$statistic
        give(sleep = sleep, plants = PlantGrowth, sprays = InsectSprays, ends = data.frame(
            dz = ends(function(x) pt(paired$statistic, 9, x), c(-20, 20)) / sqrt(10),
            d = ends(function(x) pt(welch$statistic, welch$parameter, x), c(-20, 20)) * sqrt(2 / 10),
            share = share / (share + 30), huge = huge / (huge + 23),
            ranks = pmin(1, ends(function(x) pchisq(chi, 5, x), c(0, 200)) / 71),
            pairs = binom.test(9, 12)$conf.int),
            x = list(auc = as.numeric(auc(roc(controls = b, cases = a, direction = "<")))))""",
        ["pROC"],
    )
    sleep, ends = given["sleep"], given["ends"]
    paired = result(sleep, "extra", "group", unit="ID", pairing="paired").estimates[0]
    apart, ranked = (
        result(sleep[["extra", "group"]], "extra", "group", ranks=each).estimates[0] for each in (False, True)
    )
    assert paired.effect_size.interval == pytest.approx(tuple(ends.dz), rel=1e-4)
    assert apart.effect_size.interval == pytest.approx(tuple(ends.d), rel=1e-4)
    assert ranked.effect_size.value == pytest.approx(2 * given["x"].auc[0] - 1)
    assert term(result(given["plants"], "weight", "group"), "group").interval == pytest.approx(
        tuple(ends.share), rel=1e-4
    )
    huge = effect_sizes.variance_share(Test("", "F", 3000, (2, 20), 0))
    assert huge.interval == pytest.approx(tuple(ends.huge), rel=1e-5)
    sprays = result(given["sprays"], "count", "spray", ranks=True).estimates[0]
    assert sprays.interval == pytest.approx(tuple(ends.ranks), rel=1e-4)
    assert effect_sizes.of_discordant_pairs(9, 3).interval == pytest.approx(
        tuple(ends.pairs / (1 - ends.pairs))
    )
