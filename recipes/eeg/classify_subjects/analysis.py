"""Classify subjects from resting EEG or MEG."""

import numpy as np

import nissl
from nissl.eeg.parameters import Clean
from nissl.eeg.rhythms.parameters import Sensors
from nissl.findings import Preview, Statement
from nissl.parameters import Folds, SubjectContrast
from nissl.phrases import listed


class Parameters(SubjectContrast):
    folds: Folds = 5
    sensors: Sensors = "auto"
    clean: Clean = True


def preview(data: "nissl.Dataset", parameters: Parameters) -> Preview:
    cohort = nissl.select_subjects(data, parameters, parameters.sensors, parameters.clean)
    cohort.people.require(nissl.stats.MIN_PER_CLASS, groups=2)
    method = (
        f"Ridge classifier on relative band power; {parameters.folds} folds of whole people; "
        f"{parameters.permutations:,} permutations"
    )
    title = f"Classify {' vs '.join(cohort.people.names)} from resting {cohort.modality}"
    return Preview(title=title, unit="person", details=[*cohort.details(), method], files=cohort.files(data))


def run(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    from nissl.eeg.figures import plot_cohort_spectra

    spectra = nissl.resting_spectra(
        nissl.select_subjects(data, parameters, parameters.sensors, parameters.clean)
    )
    cohort, people = spectra.cohort, spectra.cohort.people.require(nissl.stats.MIN_PER_CLASS, groups=2)

    decoding = nissl.stats.decode(
        np.log(spectra.band_power(relative=True)),
        people.labels,
        null=nissl.stats.shuffled_null(len(people.labels), parameters.permutations),
        covariates=cohort.adjustment(),
        folds=parameters.folds,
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
    plot_cohort_spectra(spectrum, spectra)
    nissl.figures.plot_held_out(held_out, decoding, people.labels, people.names)
    nissl.figures.plot_null(null, decoding)
    nissl.figures.legend_below(figure, spectrum)
    nissl.save_figure(figure, "classification")
    people.save_scores(decoding.scores)
    return statement
