"""The parameters of photometry and of responses to events. Recipes import this when they load, so it stays light."""

from typing import Annotated, Literal

from pydantic import Field, FiniteFloat

from nissl.designs.measuring import MeasureParameters
from nissl.roles import Amount, Names, Options
from nissl.traces.parameters import TraceChoice

NO_CONTROL = "no control"
_FITS = Options(
    {
        "robust": ("robust fit", "robust regression", "irls"),
        "linear": ("linear fit", "linear regression", "least squares", "ols", "polyfit", "linearly fitted"),
        "none": (
            "uncorrected",
            "without the control",
            "no control channel",
            "without motion correction",
            "no motion correction",
            "without the isosbestic",
            "is a sensor",
        ),
    }
)
_MEASURES = Options(
    {
        "response": ("mean response", "average response"),
        "peak": ("peak", "peak response", "peak amplitude"),
        "maximum": ("maximum", "highest value", "positive peak"),
        "trough": ("trough", "minimum", "nadir", "lowest value", "most negative value", "negative peak"),
        "area": ("auc", "area under the curve", "area under curve"),
        "responsive": (
            "share of responsive",
            "fraction of responsive",
            "proportion of responsive",
            "percentage of responsive",
        ),
    }
)
_BASELINE, _SAMPLES = Amount(("baseline",), "s"), Amount(("samples", "columns", "time points", "timepoints"))


class FibreParameters(MeasureParameters, TraceChoice):
    signals: Annotated[list[str], Names("trace")] = Field([], description="Fibres or cells (all if empty)")
    control_channel: Annotated[
        str, Names("trace", cues=("control", "isosbestic", "reference", "control channel"), cued_only=True)
    ] = Field("", description="The control channel (found if empty)")
    fit: Annotated[Literal["robust", "linear", "none"], _FITS] = Field(
        "robust", description="Fit of the control"
    )
    z_scored: Annotated[bool, Options({True: ("z score", "z scored", "zscore", "zscored", "z scores")})] = (
        Field(False, description="Z-score each recording")
    )


class ResponseParameters(FibreParameters):
    measures: Annotated[list[str], _MEASURES] = Field(
        [], description="response (if empty), peak, maximum, trough, area or responsive"
    )
    over_trials: Annotated[bool, Options({True: ("habituate", "habituates", "habituation")})] = Field(
        False, description="Test the change from trial to trial"
    )
    around: str = Field("", description="The kind of event, if there are several")
    start: FiniteFloat = Field(0, description="Start of the response, in seconds after the event")
    stop: FiniteFloat = Field(0, description="End of the response, in seconds after the event (1 if 0)")
    baseline: Annotated[FiniteFloat, _BASELINE] = Field(
        1, gt=0, le=600, description="Length of the baseline, in seconds"
    )
    baseline_from: Annotated[FiniteFloat | None, _BASELINE] = Field(None, description="Start of the baseline")
    baseline_to: Annotated[FiniteFloat | None, _BASELINE] = Field(None, description="End of the baseline")
    samples_from: Annotated[FiniteFloat | None, _SAMPLES] = Field(
        None, description="First sample of the response, in cut trials"
    )
    samples_to: Annotated[FiniteFloat | None, _SAMPLES] = Field(
        None, description="Last sample of the response, in cut trials"
    )
    onset: Annotated[FiniteFloat | None, Amount(("at sample", "onset", "onset at sample", "at column"))] = (
        Field(None, description="The sample of the event, in cut trials")
    )
