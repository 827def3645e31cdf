"""One profile per animal and condition, so that cells are never replicates."""

import math
import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import stats

from nissl import output
from nissl.designs.relations.confounds import PossibleConfound, screen
from nissl.errors import Ambiguous, InputError
from nissl.molecules.cells import ANIMAL, Cells, pooled
from nissl.molecules.parameters import OfPseudobulk
from nissl.phrases import counted, listed
from nissl.stats.correction import adjusted
from nissl.stats.design_matrix import as_codes, as_numbers
from nissl.study.design import Design, Factor, Grouping
from nissl.study.measured import Measured
from nissl.study.variables import Variable
from nissl.tables.matching import words

MIN_REPLICATES = 3
_MIN_CELLS = 10
_MIN_COUNT = 5
_WHY = "Cells of one animal are not replicates"


@dataclass(frozen=True)
class Pseudobulk:
    """Pooled samples. `sample` gives each kept cell's sample. `condition` and `animal` have one entry per sample."""

    cells: Cells
    replicate: str
    sample: np.ndarray
    condition: np.ndarray
    animal: np.ndarray
    covariates: list[str]

    @property
    def n(self) -> int:
        return len(set(self.animal))

    @property
    def paired(self) -> bool:
        return self.n < len(self.animal)

    @property
    def who(self) -> str:
        return counted(self.n, "replicate") + (f" ({self.replicate})" if self.replicate else "")

    @property
    def scale(self) -> str:
        return "log2(1 + normalised count)" if self.cells.are_counts else self.cells.scale

    @cached_property
    def counts(self) -> np.ndarray:
        return pooled(self.cells.values, self.sample, mean=False)

    @cached_property
    def sizes(self) -> np.ndarray:
        """Return median-of-ratios size factors, which a few abundant genes cannot sway as they do a total."""
        shared = self.counts[:, (self.counts > 0).all(axis=0)]
        logs = np.log(shared if shared.shape[1] >= 20 else self.counts.sum(axis=1, keepdims=True))
        return np.asarray(np.exp(np.median(logs - logs.mean(axis=0), axis=1)))

    @cached_property
    def logged(self) -> np.ndarray:
        if self.cells.are_counts:
            return np.asarray(np.log2(1 + self.counts / self.sizes[:, None]))
        return pooled(self.cells.logged, self.sample)

    @cached_property
    def testable(self) -> np.ndarray:
        """Return the genes with enough signal, chosen without a look at the conditions."""
        enough = np.ptp(self.logged, axis=0) > 1e-9
        seen = self.counts >= _MIN_COUNT if self.cells.are_counts else self.logged != 0
        enough &= seen.sum(axis=0) >= max(MIN_REPLICATES, len(self.animal) / 10)
        if not enough.any():
            raise InputError("No gene is expressed in enough samples to be tested.")
        return np.flatnonzero(enough)

    def design(self, effect: np.ndarray) -> np.ndarray:
        """Return an intercept, the animals if paired, and the covariates; then the columns of `effect`."""
        blocks = np.eye(self.n)[as_codes(self.animal)] if self.paired else np.ones((len(self.animal), 1))
        design = np.column_stack([np.ones(len(blocks)), blocks[:, 1:]])
        for column in as_numbers(self._adjusted(), len(design)).T:
            wider = np.column_stack([design, (column - column.mean()) / (column.std() or 1)])
            # What is constant within an animal is already held by the pairing.
            design = wider if np.linalg.matrix_rank(wider) == wider.shape[1] else design
        design = np.column_stack([design, effect])
        if len(design) - design.shape[1] < 2:
            raise InputError(f"{self.who} are too few to estimate the effect and its noise. {_WHY}.")
        if np.linalg.matrix_rank(design) < design.shape[1]:
            raise InputError(f"The effect cannot be told from {listed(self.covariates or [self.replicate])}.")
        return design

    def _adjusted(self) -> pd.DataFrame:
        columns = {}
        for name in self.covariates:
            values = self.cells.kept.rows[name]
            # A batch numbered 1, 2, 3 is not a quantity.
            if values.dtype.kind in "iuf" and not re.search(
                r"\b(batch|lane|run|plate|litter)\b", words(name)
            ):
                columns[name] = values.groupby(self.sample).mean()
                continue
            labels = pd.Series(self.cells.labels(name)).groupby(self.sample)
            if labels.nunique().max() > 1:
                raise InputError(
                    f"{name} varies among the cells of a sample. Keep only one of its values instead."
                )
            columns[name] = labels.first()
        return pd.DataFrame(columns)

    def details(self) -> list[str]:
        how = f"Pooled by {self.replicate}" if self.replicate else "Each sample is taken to be its own animal"
        pairing = "compared within each replicate" if self.paired else "independent"
        adjusted = [f"Adjusted for {listed(self.covariates)}"] if self.covariates else []
        return [*self.cells.details(), f"{how}: {self.who}, {pairing}", *adjusted]

    def report(self, target: str) -> None:
        self.cells.report(is_scaled=False)
        self._record_method(target)
        output.exclude(len(self.cells.genes) - len(self.testable), "gene", "too little expression to test")
        if not re.fullmatch(ANIMAL, words(self.replicate)):
            output.caveat(f"Each {self.replicate or 'sample'} is taken to come from a different animal.")
        if types := [each for each in self.cells.type_columns() if each != target]:
            output.caveat(
                f"Several values of {types[0]} are pooled, so a change in their proportions looks like a "
                "change in expression. Keep only one to tell these apart."
            )
        if self.cells.kept.unit == "cell" and np.median(np.bincount(self.sample)) < _MIN_CELLS:
            output.caveat(f"Most samples pool fewer than {_MIN_CELLS} cells, so their profiles are noisy.")
        if self.cells.are_counts and np.ptp(self.sizes) > 0:
            depth = stats.spearmanr(self.sizes, self.condition)
            if depth.pvalue < 0.01 and np.ptp(np.log2(self.sizes)) > 2:
                output.caveat(f"Sequencing depth goes with {target}, which can bias weakly expressed genes.")

    def _record_method(self, target: str) -> None:
        if len(self.sample) > len(self.animal):
            how = "summed" if self.cells.are_counts else "averaged"
            output.method(
                "preprocessing",
                f"The {self.cells.kept.unit}s of each {self.replicate} and {target} were {how} into one "
                f"sample, which gave {len(self.animal):,} samples of {self.who}.",
                cites=["squair2021"],
            )
        seen = f"at least {_MIN_COUNT} counts" if self.cells.are_counts else "a value other than zero"
        least = math.ceil(max(MIN_REPLICATES, len(self.animal) / 10))
        output.method(
            "preprocessing",
            f"Genes were tested if they had {seen} in at least {least} samples, as {len(self.testable):,} did.",
        )
        terms = listed([*([self.replicate] if self.paired else []), *self.covariates, target], most=20)
        output.method("measure", f"Each gene's model had an intercept, and additive terms for {terms}.")

    def confounds(self, target: str, names: list[str]) -> list[PossibleConfound]:
        """Return the columns of the annotation that go with the conditions, which `names` names."""
        animal = f"{self.replicate} (id)"
        frame = pd.DataFrame(
            {target: np.array(names, object)[self.condition[self.sample]], animal: self.animal[self.sample]},
            index=self.cells.rows,
        )
        factor = Factor(Variable(name=target, kind="category"), names, is_within=self.paired)
        adjusted = [Variable(name=name, kind="category") for name in (*self.covariates, self.replicate)]
        design = Design(frame, [factor], [Grouping(animal, "replicate")], adjusted)
        return screen(Measured(self.cells.table), design)

    def among(self, tests: pd.DataFrame, genes: list[str]) -> pd.DataFrame:
        """Return the tests of the named genes, or all, strongest first, with `q` corrected for just those."""
        if genes:
            places = self.cells.places(genes)
            if faint := [self.cells.genes[place] for place in places if place not in tests.index]:
                raise InputError(f"There is too little expression of {listed(faint)} for a test.")
            tests = tests.loc[places]
        tests = tests.assign(q=adjusted(tests["p"].tolist(), "fdr")).sort_values("p", kind="stable")
        lacking = int(tests["p"].isna().sum())
        untested = f", of which {lacking:,} gave no p and counted as p = 1" if lacking else ""
        output.method(
            "statistics",
            f"The false discovery rate was held at 5% over {counted(len(tests), 'gene')}{untested}.",
            cites=["benjamini1995"],
        )
        tests.insert(0, "gene", self.cells.genes[tests.index])
        return tests


def pool(cells: Cells, condition: pd.Series, parameters: OfPseudobulk) -> Pseudobulk:
    """Pool cells into samples. `condition` numbers the group or stage of each row of the matrix."""
    replicate = _replicate(cells, parameters.replicate)
    covariates = [cells.table.column(name) for name in parameters.covariates]
    cells = cells.having(replicate, *covariates)

    def keys() -> pd.DataFrame:
        animal = cells.labels(replicate) if replicate else cells.rows
        return pd.DataFrame({"animal": animal, "condition": condition.loc[cells.rows].to_numpy(int)})

    if cells.kept.unit == "cell":
        samples = keys().groupby(["animal", "condition"])
        least = parameters.min_cells or (_MIN_CELLS if samples.size().median() >= 2 * _MIN_CELLS else 1)
        cells = cells.drop(samples["animal"].transform("size") < least, f"in a sample of under {least} cells")
    # A model of independent samples cannot hold an animal twice, and a paired one learns nothing from one seen once.
    found = keys()
    repeated = found.groupby("animal")["condition"].transform("nunique") > 1
    pairs, singles = (found["animal"][each].nunique() for each in (repeated, ~repeated))
    if (pairs >= MIN_REPLICATES and 4 * pairs >= singles) or not singles:
        cells = cells.drop(~repeated, f"its {replicate} has only one condition, and the design is paired")
    else:
        cells = cells.drop(repeated, f"its {replicate} has several conditions, and the design is unpaired")
    samples = keys().groupby(["condition", "animal"])
    first = samples.size().index.to_frame()
    about = first["condition"].to_numpy(), first["animal"].to_numpy()
    return Pseudobulk(cells, replicate, samples.ngroup().to_numpy(), *about, covariates)


def _replicate(cells: Cells, given: str) -> str:
    replicate, unit = cells.animal_column(given), cells.kept.unit
    if unit == "sample" or (
        replicate and (cells.repeats(replicate) or re.fullmatch(ANIMAL, words(replicate)))
    ):
        return replicate
    if replicate:
        raise InputError(f"{replicate} differs in every {unit}. {_WHY}: name the animal, donor or sample.")
    frame = cells.table.frame
    fitting = [
        name
        for name, values in frame.items()
        if values.dtype.kind != "f" and 2 * values.nunique() <= len(frame)
        if values.nunique() >= MIN_REPLICATES and name not in cells.type_columns()
    ]
    if fitting:
        raise Ambiguous(f"{_WHY}. Which column is the animal, donor or sample?", "replicate", fitting)
    raise InputError(f"{_WHY}, and no column says which animal, donor or sample each {unit} came from.")
