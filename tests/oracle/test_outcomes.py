"""Outcomes that are no amounts, against R on its packages' own data."""

import numpy as np
import pytest

from nissl.designs.outcomes.comparing import compare
from nissl.designs.planning.reliability import reliability
from nissl.designs.planning.sample_size import units_needed
from nissl.study.design import Design, Factor, Grouping
from nissl.study.variables import Variable


def design(frame, *factors, covariates=(), unit=""):
    frame = frame.astype(dict.fromkeys(factors, str))
    found = [Factor(Variable(name=name, kind="category"), sorted(set(frame[name]))) for name in factors]
    adjusted = [Variable(name=name, kind="amount") for name in covariates]
    return Design(frame, found, [Grouping(unit, unit)] if unit else [], adjusted)


def first(frame, outcome, kind, *factors, **more):
    return compare(design(frame, *factors, **more), Variable(name=outcome, kind=kind)).estimates[0]


def test_log_rank_and_cox_match_survival(r):
    given = r(
        """plain <- coxph(Surv(time, status) ~ I(sex == 1), lung)
        adjusted <- coxph(Surv(time, status) ~ I(sex == 1) + age, lung)
        give(lung = lung, rats = rats, medians = summary(survfit(Surv(time, status) ~ sex, lung))$table,
             x = list(chi = survdiff(Surv(time, status) ~ sex, lung)$chisq, ratio = exp(coef(plain)),
                      low = exp(confint(plain))[1], adjusted = exp(coef(adjusted))[1],
                      p = drop1(adjusted, test = "Chisq")[2, 4],
                      nested = exp(-coef(coxph(Surv(time, status) ~ rx, rats, cluster = litter)))))""",
        ["survival"],
    )
    x, time = given["x"].iloc[0], Variable(name="time", kind="duration", event="status", ended="2")
    plain, *medians = compare(design(given["lung"], "sex"), time).estimates
    assert (plain.test.statistic, plain.value, plain.interval[0]) == pytest.approx(
        (x.chi, x.ratio, x.low), rel=1e-4
    )
    assert [each.value for each in medians] == given["medians"]["median"].tolist()
    adjusted = compare(design(given["lung"], "sex", covariates=["age"]), time).estimates[0]
    assert (adjusted.value, adjusted.p) == pytest.approx((x.adjusted, x.p), rel=1e-4)
    some = compare(
        design(given["rats"], "rx", unit="litter"), time.model_copy(update={"ended": "1"})
    ).estimates[0]
    assert (some.value, some.n) == pytest.approx((x.nested, 100), rel=1e-4)


def test_angles_match_circular(r):
    given = r(
        """angles <- circular(pigeons$bearing, units = "degrees"); kept <- pigeons$treatment != "on"
        test <- watson.williams.test(angles[kept], droplevels(factor(pigeons$treatment[kept])))
        radians <- pigeons$bearing * pi / 180
        give(pigeons = pigeons, x = list(f = test$statistic, p = test$p.value,
             rayleigh = rayleigh.test(angles[!kept])$p.value,
             manova = summary(manova(cbind(cos(radians), sin(radians)) ~ pigeons$treatment))$stats[1, 3]))""",
        ["circular"],
    )
    x, birds = given["x"].iloc[0], given["pigeons"]
    two = first(birds[birds.treatment != "on"], "bearing", "angle", "treatment").test
    assert (two.method, two.statistic, two.p) == (
        "Watson–Williams test",
        pytest.approx(x.f, rel=0.01),
        pytest.approx(x.p, rel=0.01),
    )
    assert first(birds[birds.treatment == "on"], "bearing", "angle").p == pytest.approx(x.rayleigh, rel=0.01)
    assert first(birds, "bearing", "angle", "treatment").test.statistic == pytest.approx(x.manova)


def test_yes_or_no_counts_and_scores_match_base_r(r):
    given = r(
        """logistic <- glm(am ~ factor(vs) + wt, binomial, mtcars)
        counts <- glm(count ~ spray, quasipoisson, InsectSprays)
        homes <- housing[rep(seq_len(nrow(housing)), housing$Freq), ]; homes$score <- as.integer(homes$Sat)
        odds <- anova(polr(Sat ~ Infl + Cont, homes), polr(Sat ~ Infl * Cont, homes))
        give(cars = mtcars, sprays = InsectSprays, homes = homes,
             x = list(fisher = fisher.test(mtcars$am, mtcars$vs)$p.value, ratio = exp(-coef(logistic))[2],
                      p = drop1(logistic, test = "Rao")[2, 5], f = anova(counts, test = "F")$F[2],
                      ordinal = odds[2, 6]))""",
        ["MASS"],
    )
    x = given["x"].iloc[0]
    assert first(given["cars"], "am", "binary", "vs").p == pytest.approx(x.fisher)
    adjusted = first(given["cars"], "am", "binary", "vs", covariates=["wt"])
    assert (adjusted.value, adjusted.p) == pytest.approx((x.ratio, x.p), rel=1e-3)
    assert first(given["sprays"], "count", "count", "spray").test.statistic == pytest.approx(x.f, rel=1e-4)
    assert first(given["homes"], "score", "ordered", "Infl", "Cont").test.statistic == pytest.approx(
        x.ordinal, abs=0.01
    )


def test_reliability_and_sample_size_match_lme4_and_base_r(r):
    given = r(
        """share <- function(fit) { v <- as.data.frame(VarCorr(fit))$vcov; v[1] / sum(v) }
        give(dye = Dyestuff, plates = Penicillin,
             x = list(one = share(lmer(Yield ~ (1 | Batch), Dyestuff)),
                      two = share(lmer(diameter ~ (1 | plate) + (1 | sample), Penicillin)),
                      groups = power.t.test(delta = 0.7, power = 0.8)$n,
                      pairs = power.t.test(delta = 0.7, power = 0.8, type = "paired")$n))""",
        ["lme4"],
    )
    x = given["x"].iloc[0]
    one = reliability(design(given["dye"], unit="Batch"), Variable(name="Yield", kind="amount"))
    two = reliability(
        design(given["plates"], "sample", unit="plate"), Variable(name="diameter", kind="amount")
    )
    assert (one.estimates[0].value, two.estimates[0].value) == pytest.approx((x.one, x.two), rel=1e-3)
    assert [units_needed(0.7, 2), units_needed(0.7, 1)] == np.ceil([x.groups, x.pairs]).tolist()


def test_cox_with_a_skewed_covariate_matches_survival_on_pbc(r):
    given = r(
        """line <- function(fit) c(exp(c(coef(fit)[1], confint(fit)[1, ])), drop1(fit, test = "Chisq")[2, 4])
        trial <- subset(pbc, !is.na(trt))
        give(pbc = pbc, fits = rbind(line(coxph(Surv(time, status == 2) ~ I(sex == "f") + bili, pbc)),
                line(coxph(Surv(time, status == 2) ~ I(trt == 1) + age + bili, trial)),
                line(coxph(Surv(ceiling(time / 365), status == 2) ~ I(sex == "f") + bili + protime, trial))),
            medians = summary(survfit(Surv(time, status) ~ sex, lung, conf.type = "log-log"))$table, lung = lung)""",
        ["survival"],
    )
    pbc, time = given["pbc"], Variable(name="time", kind="duration", event="status", ended="2")
    trial = pbc.dropna(subset="trt")
    designs = [
        design(pbc, "sex", covariates=["bili"]),
        design(trial, "trt", covariates=["age", "bili"]),
        design(trial.assign(time=np.ceil(trial.time / 365)), "sex", covariates=["bili", "protime"]),
    ]
    ours = np.array(
        [(e.value, *e.interval, e.p) for e in (compare(each, time).estimates[0] for each in designs)]
    )
    assert ours == pytest.approx(given["fits"].to_numpy(), rel=1e-4)
    assert ours[:2, :3].round(2).tolist() == [[0.62, 0.40, 0.97], [1.06, 0.73, 1.53]]
    assert (round(ours[0, 3], 3), round(ours[1, 3], 2)) == (0.045, 0.76)
    medians = compare(design(given["lung"], "sex"), time).estimates[1:]
    assert [list(each.interval) for each in medians] == given["medians"][
        ["0.95LCL", "0.95UCL"]
    ].to_numpy().tolist()


def test_separated_times_have_survivals_tests(r):
    given = r(
        """apart <- data.frame(time = 1:16, status = 1, arm = rep(c("a", "b"), each = 8), age = sin(1:16))
        fit <- suppressWarnings(coxph(Surv(time, status) ~ arm + age, apart, iter.max = 100))
        ranks <- survdiff(Surv(time, status) ~ arm, apart)
        give(apart = apart, x = list(adjusted = 2 * (fit$loglik[2] - coxph(Surv(time, status) ~ age, apart)$loglik[2]),
            chi = ranks$chisq, peto = exp((ranks$obs[1] - ranks$exp[1]) / ranks$var[1, 1])))""",
        ["survival"],
    )
    x, time = given["x"].iloc[0], Variable(name="time", kind="duration", event="status")
    plain, adjusted = (
        compare(design(given["apart"], "arm", covariates=each), time).estimates[0] for each in ([], ["age"])
    )
    assert (plain.value, plain.test.statistic, adjusted.value) == pytest.approx(
        (x.peto, x.chi, x.adjusted), rel=1e-4
    )


def test_clustered_cox_matches_survivals_robust_errors(r):
    given = r(
        """line <- function(fit) c(exp(c(coef(fit)[1], confint(fit)[1, ])), summary(fit)$coefficients[1, 6])
        females <- subset(rats, sex == "f")
        give(females = females, eyes = retinopathy, fits = rbind(
            line(coxph(Surv(time, status) ~ I(rx == 0), females, cluster = litter)),
            line(coxph(Surv(ceiling(futime / 6), status) ~ I(trt == 0) + risk, retinopathy, cluster = id))))""",
        ["survival"],
    )
    eyes, time = given["eyes"], Variable(name="time", kind="duration", event="status")
    designs = [
        design(given["females"], "rx", unit="litter"),
        design(eyes.assign(time=np.ceil(eyes.futime / 6)), "trt", covariates=["risk"], unit="id"),
    ]
    ours = [(e.value, *e.interval, e.p) for e in (compare(each, time).estimates[0] for each in designs)]
    assert np.array(ours) == pytest.approx(given["fits"].to_numpy(), rel=1e-4)
