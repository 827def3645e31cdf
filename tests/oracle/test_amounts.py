"""Comparisons of amounts against R, on the example data of R's packages."""

import pytest

from nissl.designs.amounts import comparing
from nissl.study.design import Design, Factor, Grouping
from nissl.study.variables import Variable
from tests.library.designs.running import as_f, result, term

ANOVA = """terms <- function(table) data.frame(term = rownames(table), F = table[[grep("^F", names(table))]],
    above = table[[grep("^num", tolower(names(table)))]], below = table[[grep("^den", tolower(names(table)))]],
    p = table[["Pr(>F)"]])
options(contrasts = c("contr.sum", "contr.poly"))
"""


def compared(frame, outcome, factors, groupings=(), crossed=(), covariates=(), **more):
    """Return the engine's result under a declared design, so that inference plays no part."""
    frame = frame.astype(dict.fromkeys([*factors, *groupings, *crossed], str))
    found = []
    for name in factors:
        constant = [each for each in (*groupings, *crossed) if frame.groupby(each)[name].nunique().max() == 1]
        is_within = bool(groupings) and groupings[0] not in constant
        variable = Variable(name=name, kind="ordered")
        found.append(Factor(variable, sorted(frame[name].unique()), "".join(constant[:1]), is_within))
    groups = [Grouping(each, each, each in crossed) for each in (*groupings, *crossed)]
    design = Design(frame, found, groups, [Variable(name=each, kind="amount") for each in covariates])
    return comparing.compare(design, Variable(name=outcome, kind="amount"), **more)


def assert_same_terms(found, table, rel=1e-6):
    assert len(table)
    for row in table.itertuples():
        ours = as_f(term(found, *row.term.split(":")).test)
        assert ours[:3] == pytest.approx((row.F, row.above, row.below), rel=rel), row.term
        assert ours[3] == pytest.approx(row.p, rel=10 * rel, abs=1e-9), row.term


def assert_same_contrasts(estimates, table, rel=1e-6):
    ours = sorted((abs(each.value), each.test.degrees_of_freedom[0], each.p) for each in estimates)
    theirs = sorted(zip(table.estimate.abs(), table.df, table["p.value"], strict=True))
    assert len(ours) == len(theirs)
    for one, other in zip(ours, theirs, strict=True):
        assert one == pytest.approx(other, rel=rel, abs=1e-9)


def test_t_tests_and_rank_tests(r):
    given = r("""line <- function(t) data.frame(statistic = t$statistic, p = t$p.value)
        a <- sleep$extra[1:10]; b <- sleep$extra[11:20]; two <- droplevels(subset(PlantGrowth, group != "trt1"))
        give(sleep = sleep, plants = PlantGrowth, sprays = InsectSprays, co2 = CO2, tests = rbind(
            line(t.test(a, b)), line(t.test(a, b, paired = TRUE)), line(t.test(a, mu = 0.5)),
            line(wilcox.test(weight ~ group, two)), line(kruskal.test(weight ~ group, PlantGrowth)),
            line(friedman.test(uptake ~ conc | Plant, as.data.frame(CO2))),
            line(oneway.test(count ~ spray, InsectSprays))))""")
    sleep, plants = given["sleep"], given["plants"]
    ours = [
        compared(sleep, "extra", ["group"]),
        compared(sleep, "extra", ["group"], ["ID"]),
        compared(sleep[:10], "extra", [], against=0.5),
        compared(plants[plants.group != "trt1"], "weight", ["group"], ranks=True),
        compared(plants, "weight", ["group"], ranks=True),
        compared(given["co2"], "uptake", ["conc"], ["Plant"], ranks=True),
        compared(given["sprays"], "count", ["spray"]),
    ]
    for found, row in zip(ours, given["tests"].itertuples(), strict=True):
        test = found.estimates[0].test
        assert (test.statistic, test.p) == pytest.approx((row.statistic, row.p)), test.method


def test_within_mixed_and_adjusted_designs_agree_with_afex(r):
    given = r(
        ANOVA
        + """data(md_12.1); data(obk.long); data(md_15.1)
        obk <- transform(obk.long, age = age - mean(age))
        within <- aov_ez("id", "rt", md_12.1, within = c("angle", "noise"))
        mixed <- aov_ez("id", "value", obk, between = "gender", within = c("phase", "hour"))
        adjusted <- aov_ez("id", "value", obk, between = "gender", within = "phase", covariate = "age",
            factorize = FALSE, fun_aggregate = mean)
        give(md = md_12.1, obk = obk, within = terms(within$anova_table), mixed = terms(mixed$anova_table),
            adjusted = terms(adjusted$anova_table), pairs = pairs(emmeans(within, "angle"), adjust = "holm"),
            simple = summary(pairs(emmeans(within, "noise", by = "angle")), by = NULL, adjust = "holm"))""",
        ["afex", "emmeans"],
    )
    within = compared(given["md"], "rt", ["angle", "noise"], ["id"])
    assert_same_terms(within, given["within"])
    assert_same_contrasts([each for each in within.estimates if each.role == "contrast"], given["pairs"])
    simple = [each for each in within.estimates if each.role == "simple effect" and each.terms == ("noise",)]
    assert_same_contrasts(simple, given["simple"])
    assert_same_terms(compared(given["obk"], "value", ["gender", "phase", "hour"], ["id"]), given["mixed"])
    adjusted = compared(given["obk"], "value", ["gender", "phase"], ["id"], covariates=["age"])
    assert_same_terms(adjusted, given["adjusted"][~given["adjusted"].term.str.contains("age")])


def test_an_unbalanced_two_way_design_is_type_three(r):
    given = r(
        ANOVA
        + """teeth <- transform(ToothGrowth[-c(1, 2, 15, 44), ], dose = factor(dose)); teeth$id <- seq_len(nrow(teeth))
        fit <- aov_ez("id", "len", teeth, between = c("supp", "dose"))
        give(teeth = teeth, table = terms(fit$anova_table), pairs = pairs(emmeans(fit, "dose"), adjust = "holm"))""",
        ["afex", "emmeans"],
    )
    found = compared(given["teeth"], "len", ["supp", "dose"])
    assert_same_terms(found, given["table"])
    assert_same_contrasts([each for each in found.estimates if each.role == "contrast"], given["pairs"])


def test_missing_cells_crossed_units_and_slopes_agree_with_lmertest(r):
    given = r(
        ANOVA
        + """oats <- as.data.frame(nlme::Oats)[-c(3, 17, 18, 40, 66), ]; oats$nitro <- factor(oats$nitro)
        split <- lmer(yield ~ Variety * nitro + (1 | Block) + (1 | Block:Variety) + (1 | Block:nitro), oats)
        data(fhch2010, package = "afex")
        words <- droplevels(subset(fhch2010, task == "naming" & as.integer(item) %% 10 == 0))
        crossed <- lmer(log_rt ~ stimulus + (1 | id) + (1 | id:stimulus) + (1 | item), words)
        give(oats = oats, split = terms(anova(split)), words = words, crossed = terms(anova(crossed)),
            sleep = sleepstudy, slope = terms(anova(lmer(Reaction ~ Days + (Days | Subject), sleepstudy))))""",
        ["lmerTest", "afex"],
    )
    crossed = compared(given["words"], "log_rt", ["stimulus"], ["id"], ["item"])
    assert_same_terms(crossed, given["crossed"], rel=2e-3)
    assert_same_terms(
        compared(given["oats"], "yield", ["Variety", "nitro"], ["Block"]), given["split"], rel=2e-2
    )
    assert_same_terms(
        compared(given["sleep"], "Reaction", ["Days"], ["Subject"], trend=True), given["slope"], rel=2e-3
    )


def test_pups_in_mixed_litters_agree_with_lmertest(r):
    given = r(
        ANOVA
        + """set.seed(3); pups <- data.frame(pup = paste0("p", 1:80), litter = factor(paste0("L", rep(1:10, each = 8))))
        pups$arm <- factor(ifelse(rep(1:8, 10) <= rep(c(6, 2), each = 8), "drug", "vehicle"))
        pups$y <- rnorm(10)[pups$litter] + rnorm(20)[pups$litter:pups$arm] + (pups$arm == "drug") + rnorm(80)
        give(pups = pups, fit = terms(anova(lmer(y ~ arm + (1 | litter) + (1 | litter:arm), pups))))""",
        ["lmerTest"],
    )
    assert_same_terms(result(given["pups"], "y", "arm"), given["fit"], rel=2e-3)
