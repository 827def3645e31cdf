"""The design of one analysis: what is compared, and which rows belong together."""

from dataclasses import dataclass, field

import pandas as pd

from nissl.findings import Exclusion
from nissl.phrases import counted
from nissl.study.units.naming import RowIds
from nissl.study.variables import Variable
from nissl.tables.table import Table


@dataclass(frozen=True)
class Grouping:
    """Rows that belong together, such as those of a mouse. Its column has ids that are unique in the whole table."""

    column: str
    noun: str
    is_crossed: bool = False
    """Whether it cuts across the others, as items cut across people, instead of nesting in the one before it."""


@dataclass(frozen=True)
class Factor:
    """What is compared or related. A factor without `levels` is an amount, and enters as a slope."""

    variable: Variable
    levels: list[str]
    assigned_to: str = ""
    """The column of the coarsest grouping in which it is constant, which is its unit of inference. Empty for rows."""
    is_within: bool = False
    """Whether it varies inside the design's first grouping."""
    control: str = ""
    """Of three or more levels: the one that is taken from each of the others, if there is such a one."""

    @property
    def name(self) -> str:
        return self.variable.name


@dataclass(frozen=True)
class Places:
    """What is known of where each row's region lies: its `coordinates`, or else the larger division that holds it."""

    coordinates: pd.DataFrame | None = None
    divisions: pd.Series | None = None


@dataclass(frozen=True)
class Design:
    """The rows of an analysis with their structure. The test, the contrasts and the figure follow from it.

    In `frame`, factors with levels, covariates that are categories, and groupings are text; all else is numbers.
    `groupings` run from the coarsest to the finest, with crossed ones last. With none, each row is a unit.
    """

    frame: pd.DataFrame
    factors: list[Factor] = field(default_factory=list)
    groupings: list[Grouping] = field(default_factory=list)
    covariates: list[Variable] = field(default_factory=list)
    row: str = "row"
    time: str = ""
    """The column that puts the rows in order, where the data says that they follow each other in time."""
    single: list[str] = field(default_factory=list)
    """Nouns of the groupings of which these rows hold only one, so that the result need not hold for others."""
    exclusions: list[Exclusion] = field(default_factory=list)
    """Rows that were left out of `frame` for lack of a factor, a covariate or an id."""
    notes: list[str] = field(default_factory=list)
    """Sentences on how the ids were read, for the plan and the answer."""
    table_row: str = "row"
    """What a row of the whole table is. In the chosen rows it may be a whole animal, which `row` then says."""
    table: Table | None = field(default=None, repr=False, compare=False)
    """The whole table, whose other columns can colour or split a figure. `frame` keeps its index."""
    ids: RowIds = field(default_factory=RowIds, repr=False, compare=False)
    """Who the rows of the whole table are."""
    blocks: list[Grouping] = field(default_factory=list)
    """Groups of whole units within which a between factor varies, such as litters of mixed genotypes."""
    doubts: list[str] = field(default_factory=list)
    """Caveats on what of this structure the analysis leaves out, for the plan and the answer."""
    places: Places | None = field(default=None, repr=False, compare=False)
    """Where the units are brain regions, of which neighbours are alike."""

    @property
    def unit(self) -> str:
        """The noun of the independent units."""
        return self.groupings[0].noun if self.groupings else self.row

    @property
    def units(self) -> pd.Series:
        """Each row's independent unit."""
        return self.frame[self.groupings[0].column] if self.groupings else self.frame.index.to_series()

    def line(self) -> str:
        """Describe it for a biologist, as in "genotype (between 16 mice) × day (within); 5 cells a mouse"."""
        units = counted(self.units.nunique(), self.unit)
        first_between = next((factor for factor in self.factors if not factor.is_within), None)
        scopes = [
            "within" if factor.is_within else f"between {units}" if factor is first_between else "between"
            for factor in self.factors
        ]
        parts = [
            " × ".join(
                f"{each.variable.shown} ({scope})" for each, scope in zip(self.factors, scopes, strict=True)
            )
        ]
        if not first_between:
            parts.append(units)
        parts += [f"in {counted(self.frame[each.column].nunique(), each.noun)}" for each in self.blocks]
        cells = [
            self.units,
            *(self.frame[each.name] for each in self.factors if each.is_within and each.levels),
        ]
        if (repeats := round(self.frame.groupby(cells).size().median())) > 1:
            article = "an" if self.unit[0].casefold() in "aeio" else "a"
            where = " in each condition" if len(cells) > 1 else ""
            parts.append(f"{counted(repeats, self.row)} {article} {self.unit}{where}")
        return "; ".join(filter(None, parts))
