"""The parameters that the recipes for recordings with events share."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, field_validator, model_validator

from nissl.eeg.parameters import Clean, PeopleParameters
from nissl.parameters import VERSUS, Where
from nissl.roles import Names, Options

_AS_RECORDED = (
    "recorded reference",
    "reference as recorded",
    "original reference",
    "no rereferencing",
    "don't rereference",
)
_REFERENCES = Options({"average": ("average reference",), "recorded": _AS_RECORDED})


class EventContrast(BaseModel):
    """Which events are compared, in which recordings, where and when."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    events: Annotated[list[str], Names("event")] = Field(
        [], description="The events to compare, first minus second; A|B pools two"
    )
    task: str = Field("", description="The task whose recordings are used, if several have these events")
    runs: Annotated[list[str], Names("task", cues=("run", "runs"), cued_only=True)] = Field(
        [], description="Runs to use, by number or file name (all with these events if empty)"
    )
    where: Where = Field([], description="People to keep, such as 'group = control' or 'subject = 01'")
    channels: list[str] = Field([], description="Channels to use (all shared ones if empty)")
    start: FiniteFloat = Field(0, ge=-10, description="Start of the window, in seconds after the event")
    stop: FiniteFloat = Field(0, le=30, description="End of the window; with both at 0, the usual window")
    reference: Annotated[Literal["average", "recorded"], _REFERENCES] = Field(
        "average", description="The average needs eight or more scalp channels; others stay as recorded"
    )
    clean: Clean = True
    permutations: int = Field(1000, ge=100, le=100_000, description="Size of the null distribution")

    @field_validator("events", mode="before")
    @classmethod
    def _split_pairs(cls, given: object) -> object:
        """A button answers with a whole pair."""
        items = [given] if isinstance(given, str) else given
        return (
            [part for each in items for part in str(each).split(VERSUS)] if isinstance(items, list) else items
        )

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.window and self.stop <= self.start:
            raise ValueError(f"stop must come after start, got {self.start:g} to {self.stop:g} s")
        return self

    @property
    def window(self) -> tuple[float, float] | None:
        return (self.start, self.stop) if self.start or self.stop else None


class EventComparison(EventContrast, PeopleParameters):
    """Events within people, and the columns of the participants' table that their response is analysed by."""

    @property
    def needs_people(self) -> bool:
        """Whether more is asked than if the events differ, so that only people can be the unit."""
        return bool(self.between) or self.analysis != "compare" or self.against is not None or self.ranks

    @model_validator(mode="after")
    def _about_a_column(self) -> Self:
        if (self.groups or self.covariates) and not self.between:
            raise ValueError("groups and covariates need a target: the column that holds the groups")
        return self
