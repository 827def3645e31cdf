"""Classify subjects from resting EEG or MEG."""

from collections.abc import Mapping

import numpy as np

import nissl
from nissl import output
from nissl.designs.parameters import Extent
from nissl.eeg.parameters import Clean
from nissl.eeg.rhythms.parameters import Sensors
from nissl.findings import Preview, Statement
from nissl.parameters import Folds, SubjectContrast
from nissl.phrases import listed

# A classification takes about a sixth of a run whose spectra are cached.
_REFITS = 3


class Parameters(SubjectContrast):
    folds: Folds = 5
    sensors: Sensors = "auto"
    clean: Clean = True
    robustness: Extent = "usual"


def preview(data: "nissl.Dataset", parameters: Parameters) -> Preview:
    from nissl.designs.robustness import plan_line
    from nissl.eeg.variants import cleaning_choices

    cohort = nissl.select_subjects(data, parameters, parameters.sensors, parameters.clean)
    cohort.people.require(nissl.stats.MIN_PER_CLASS, groups=2)
    method = (
        f"Ridge classifier on relative band power; {parameters.folds} folds of whole people; "
        f"{parameters.permutations:,} permutations"
    )
    title = f"Classify {' vs '.join(cohort.people.names)} from resting {cohort.modality}"
    checked = plan_line(cleaning_choices(cohort.preprocessing), "", parameters.robustness)
    details = list(filter(None, [*cohort.details(), method, checked]))
    return Preview(title=title, unit="person", details=details, files=cohort.files(data))


def run(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    from nissl.designs import robustness
    from nissl.eeg.figures import plot_cohort_spectra
    from nissl.eeg.methods import sites
    from nissl.eeg.variants import Treatment, cleaning_choices

    spectra = nissl.resting_spectra(
        nissl.select_subjects(data, parameters, parameters.sensors, parameters.clean)
    )
    cohort, people = spectra.cohort, spectra.cohort.people.require(nissl.stats.MIN_PER_CLASS, groups=2)

    def classified(options: Mapping[str, str]) -> "nissl.stats.Decoding":
        return nissl.stats.decode(
            np.log(spectra.under(Treatment.of(options)).band_power(relative=True)),
            people.labels,
            null=nissl.stats.shuffled_null(len(people.labels), parameters.permutations),
            covariates=cohort.adjustment(),
            folds=parameters.folds,
        )

    def headline(found: "nissl.stats.Decoding") -> robustness.Headline:
        return robustness.Headline(
            found.balanced_accuracy, found.p or 1, found.interval, found.n, found.chance
        )

    decoding = classified({})
    where = "channel" if cohort.picks == cohort.channels else f"of {sites(cohort.picks)}"
    output.method(
        "measure", f"The features were the logarithms of relative power in each band at each {where}."
    )
    method = "Whole people were held out"
    if cohort.covariates:
        method += f", and {listed(cohort.covariates)} regressed out within folds"
    signal = f"Resting {cohort.modality}"
    if {"bands", "channels"} & parameters.model_dump(exclude_defaults=True).keys():
        signal += f" ({listed(cohort.bands)} at {cohort.sites})"
    statement = nissl.verdicts.report_decoding(decoding, people, signal, f"{method}.")
    nissl.verdicts.report_confounds(cohort.metadata(), people, cohort.covariates)

    figure, (spectrum, held_out, null) = nissl.figures.panels(3, height=3.9)
    nissl.figures.caption(figure, f"Telling {listed(people.names)} apart by resting {cohort.modality}.")
    plot_cohort_spectra(spectrum, spectra)
    nissl.figures.plot_held_out(held_out, decoding, people.labels, people.names, unit="person")
    nissl.figures.plot_null(null, decoding)
    nissl.figures.legend_below(figure, spectrum)
    nissl.save_figure(figure, "classification")
    people.save_scores(decoding.scores)
    choices = cleaning_choices(cohort.preprocessing)
    analysis = robustness.Analysis(
        headline(decoding),
        "balanced accuracy",
        _REFITS,
        choices,
        lambda options: headline(classified(options)),
    )
    robustness.check(analysis, parameters.robustness)
    return statement
