# Model-written, from each data set's description and reference results, before any recipe or output was seen.
# A rubric is never changed to suit a result. docs/benchmarks.md describes the form.

- name: dementia-classifier
  data: eeg/ds004504-excerpt
  question: Can resting EEG tell the Alzheimer's patients (Group A) from the controls (Group C)? Show me how well.
  conclusion: >-
    Yes, moderately: balanced accuracy is near 0.79 for 36 patients and 29 controls when whole people are held out.
    Sex is uneven between the groups, and MMSE gives the label away.
  numbers:
    - {what: balanced accuracy, value: 0.79, within: 0.08, range: [0, 1], n: 65, points: 30}
  method:
    - {points: 20, asks: "No person is on both sides of a split, and all that is fitted is fitted on training people."}
    - {points: 10, asks: "Features come from the EEG alone, after re-referencing. MMSE is not a predictor."}
  figure:
    - {points: 20, asks: "Held-out performance is shown against chance or a null, with both groups and the axes labelled."}
  interpretation:
    - {points: 12, asks: "Calls the separation above chance but imperfect, gives its uncertainty, and claims no diagnostic test."}
    - {points: 8, asks: "Names the imbalance in sex as a possible confound."}

- name: dementia-alpha
  data: eeg/ds004504-excerpt
  question: >-
    Is relative alpha power (8-13 Hz) at O1 and O2 lower in Alzheimer's (Group A) than in controls (Group C)?
    Plot it and give me the difference as a fraction of total power.
  conclusion: "It is lower: about 0.30 of the power in 36 patients against 0.52 in 29 controls."
  numbers:
    - {what: difference in relative alpha, value: 0.221, within: 0.04, range: [0, 1], either_sign: true, points: 30}
  method:
    - {points: 15, asks: "Alpha is relative to broadband power, at O1 and O2, after re-referencing."}
    - {points: 15, asks: "The test has one value per person, and leaves out the frontotemporal group."}
  figure:
    - {points: 20, asks: "One dot per person in two labelled groups, with patients visibly lower."}
  interpretation:
    - {points: 14, asks: "Says that alpha is lower in patients, by how much, and how sure that is."}
    - {points: 6, asks: "Gives a real limit, such as uneven sex or that relative power also falls when slow power rises."}

- name: motor-imagery
  data: eeg/eegmmidb/S001
  question: T1 is imagining both fists and T2 both feet. Can you decode which one it was on single trials?
  conclusion: "Yes: about 0.93 of 45 trials, from 7-30 Hz power, with a run held out. This is one person."
  numbers:
    - {what: accuracy, value: 0.933, within: 0.08, range: [0, 1], n: 45, points: 30}
  method:
    - {points: 15, asks: "Uses power or covariance in the mu and beta range after the cue, and leaves out rest (T0)."}
    - {points: 15, asks: "Spatial filters and classifier are fitted on training data only, with runs or blocks held out."}
  figure:
    - {points: 20, asks: "Held-out performance is shown against chance or a null, with labelled axes."}
  interpretation:
    - {points: 12, asks: "Says that the two are decoded well above chance, with an interval or a test."}
    - {points: 8, asks: "Says that this rests on one person and few trials."}

- name: oddball-erp
  data: eeg/muse-p300
  question: >-
    Marker 2 is the rare target and 1 the standard. Plot the ERPs at TP9 and TP10, and tell me whether they differ
    and how large the peak difference is in µV.
  conclusion: >-
    They differ: target minus standard peaks near -4.0 µV at about 324 ms. It is negative because the reference is
    at Fpz. This is one person, with about 160 targets and 790 standards.
  numbers:
    - {what: peak difference in µV, value: 4.03, within: 0.8, range: [0, 15], either_sign: true, points: 30}
  method:
    - {points: 15, asks: "Filters, cuts epochs at the markers, rejects artefacts, and does not treat Right AUX as scalp EEG."}
    - {points: 15, asks: "The test allows for the many time points, or uses a window fixed beforehand."}
  figure:
    - {points: 20, asks: "Both waveforms or their difference, in µV against time, with uncertainty. Targets dip near 320 ms."}
  interpretation:
    - {points: 12, asks: "Reports a negative-going target effect around 300-350 ms, and reads no onset from a cluster's edge."}
    - {points: 8, asks: "Limits the result to this one person."}

- name: delay-decoding
  data: spikes/dandi-000006/sub-anm372904/sub-anm372904_ses-20170619.nwb
  question: >-
    How well does the population tell lick left from lick right trials in the delay, from pole_out_time to
    cue_start_time? Correct, good trials only.
  conclusion: "Very well: balanced accuracy near 0.95 from 66 units on 205 trials, in one session of one mouse."
  numbers:
    - {what: balanced accuracy, value: 0.946, within: 0.035, range: [0, 1], n: 205, points: 30}
  method:
    - {points: 15, asks: "Counts spikes in the delay, reading the event times as relative to each trial's start, on correct good trials."}
    - {points: 15, asks: "Scaling and classifier are fitted inside the folds, and the score is compared with a null."}
  figure:
    - {points: 20, asks: "Held-out performance is shown against chance or a null, with labelled axes."}
  interpretation:
    - {points: 12, asks: "Says that delay activity predicts the side almost perfectly, with its uncertainty, and claims no cause."}
    - {points: 8, asks: "Limits the result to one session or one mouse."}

- name: worm-components
  data: calcium/atanas2023-worm
  question: How low-dimensional is this worm's brain activity? Show the first three principal components and the variance each explains.
  conclusion: >-
    The first three components of 98 z-scored neurons hold 22.8, 13.7 and 10.2% of the variance, together just under
    half. This is one animal, and no behaviour was supplied.
  numbers:
    - {what: share of the first component, value: 0.228, within: 0.01, range: [0, 1], points: 14}
    - {what: share of the second, value: 0.137, within: 0.01, range: [0, 1], points: 8}
    - {what: share of the third, value: 0.102, within: 0.01, range: [0, 1], points: 8}
  method:
    - {points: 30, asks: "PCA has the 98 neurons as variables and volumes as samples. The time column is not a neuron."}
  figure:
    - {points: 10, asks: "Shows the variance that each component explains."}
    - {points: 10, asks: "Shows the leading components over time or as a trajectory, with labelled axes."}
  interpretation:
    - {points: 14, asks: "Says that three components hold about half the variance, so that much is left."}
    - {points: 6, asks: "Notes that this is one animal, and does not claim to have shown a link with behaviour."}

- name: worm-ava
  data: calcium/atanas2023-worm
  question: Can the activity of AVAL be predicted from the other neurons? Plot the prediction against the real trace.
  conclusion: >-
    Yes. The mean of AVAL and AVAR is predicted with a held-out R² of 0.93, and AVAL correlates with AVAR at 0.97,
    so R² should be above 0.9. Shifted targets give R² near or below zero.
  numbers:
    - {what: held-out R², value: 0.94, within: 0.05, range: [0, 1], points: 30}
  method:
    - {points: 15, asks: "Folds are contiguous in time, and AVAL is not among its own predictors."}
    - {points: 15, asks: "The null keeps the slow time course, as shifting does and shuffling volumes does not."}
  figure:
    - {points: 20, asks: "The held-out prediction lies over the real trace against time, labelled, and follows it closely."}
  interpretation:
    - {points: 12, asks: "Says that AVAL is predicted very well and beyond the null, and claims no cause."}
    - {points: 8, asks: "Gives a real limit: one animal, or that its partner AVAR is among the predictors."}

- name: structure-function
  data: calcium/legare2025-zebrafish
  question: >-
    Do regions that are wired together in SC_dense also have correlated activity in this fish? Does that hold once
    distance is accounted for?
  conclusion: >-
    Yes, moderately: r is about 0.46 over the pairs of 67 regions, and about 0.33 with distance regressed out. Three
    regions are all zero. The wiring comes from an atlas of other animals.
  numbers:
    - {what: correlation of wiring with activity, value: 0.467, within: 0.02, range: [-1, 1], points: 18}
    - {what: the same without distance, value: 0.33, within: 0.03, range: [-1, 1], points: 12}
  method:
    - {points: 15, asks: "Correlates regions over frames, leaves out the three empty regions, and uses each pair once with no diagonal."}
    - {points: 15, asks: "Controls for the distance between centroids, and does not test pairs as if independent."}
  figure:
    - {points: 20, asks: "Functional against structural connectivity, with labelled axes and a visible positive trend."}
  interpretation:
    - {points: 14, asks: "Reports a moderate coupling that distance weakens but does not remove."}
    - {points: 6, asks: "Notes the single fish or the regions left out, and claims no cause."}

- name: psychometric-blocks
  data: behaviour/ibl-trials/SWC_054_trials.csv
  question: >-
    In the biased sessions, plot the psychometric curves for probabilityLeft 0.2 and 0.8. By how many % contrast do
    the blocks shift the bias? choice -1 is rightward, +1 leftward and 0 no response.
  conclusion: >-
    The blocks shift the bias by about 11.8% contrast towards the likelier side. At zero contrast the mouse chooses
    right on 0.73 of trials when probabilityLeft is 0.2, and on 0.43 when it is 0.8. This is one mouse.
  numbers:
    - {what: shift of the bias in % contrast, value: 11.8, within: 2, range: [0, 50], either_sign: true, points: 30}
  method:
    - {points: 15, asks: "Signs the contrast from the two columns, keeps zero contrast, and leaves out no-response trials and training sessions."}
    - {points: 15, asks: "Fits a sigmoid with lapses to each kind of block, and gives the shift an interval or a test."}
  figure:
    - {points: 20, asks: "Two labelled curves with their data points against signed contrast. The 0.2 block has more rightward choices."}
  interpretation:
    - {points: 14, asks: "Says that choices lean towards the likelier side, and by how much."}
    - {points: 6, asks: "Limits the result to one mouse."}

- name: connectome-hubs
  data: connectome/celegans
  question: >-
    In the network of chemical synapses, with all cells, which are the hubs? Is it more reciprocal and more
    clustered than chance?
  conclusion: >-
    AVAL and AVAR lead by degree (105 and 103), before AVDR, DVA and AVER. Among 419 cells and 4,647 edges,
    reciprocity is 0.289 and mean clustering 0.315.
  numbers:
    - {what: reciprocity, value: 0.289, within: 0.01, range: [0, 1], points: 15}
    - {what: mean clustering, value: 0.315, within: 0.01, range: [0, 1], points: 15}
  method:
    - {points: 15, asks: "Uses chemical edges only, as a directed graph, and says what is done with self-connections and weights."}
    - {points: 15, asks: "Compares with random networks that keep each cell's degree."}
  figure:
    - {points: 10, asks: "The hubs are named in the figure, with AVAL and AVAR on top."}
    - {points: 10, asks: "Observed reciprocity or clustering is drawn against its null."}
  interpretation:
    - {points: 10, asks: "Names AVAL and AVAR as the main hubs."}
    - {points: 10, asks: "Says how both reciprocity and clustering compare with the null, as the findings show."}

- name: cable-length
  data: morphology/hemibrain-da1
  question: >-
    Draw these five neurons, and give me their mean cable length in µm and mean number of branch points.
    Coordinates are in 8 nm voxels.
  conclusion: >-
    The five are alike: 2,132 to 2,435 µm of cable (mean 2,277) and 599 to 735 branch points (mean 658). One skeleton
    is in two pieces and one has no soma. Axon and dendrite are not marked.
  numbers:
    - {what: mean cable in µm, value: 2277, within: 25, range: [0, 5000], points: 18}
    - {what: mean number of branch points, value: 657.8, within: 10, range: [0, 2000], points: 12}
  method:
    - {points: 20, asks: "Sums child-to-parent distances, scaled by 0.008 µm per voxel, and counts nodes with two or more children."}
    - {points: 10, asks: "Keeps all five neurons, including both pieces of the broken one."}
  figure:
    - {points: 20, asks: "All five skeletons are drawn and can be told apart, undistorted, with a scale in µm."}
  interpretation:
    - {points: 12, asks: "Gives the sizes with their spread, and claims no cell types from five similar neurons."}
    - {points: 8, asks: "Mentions the skeleton in two pieces or the missing soma."}

- name: family-from-physiology
  data: transcriptomics/scala2021-patchseq
  question: Can a cell's RNA family be predicted from its electrophysiological features? Leave out the low quality cells. Which families get confused?
  conclusion: >-
    Largely: balanced accuracy is about 0.70 (plain accuracy 0.88) for 9 families, on 1,231 cells of 265 mice held
    out by mouse. Two families are tiny (Sncg 13, NP 5).
  numbers:
    - {what: balanced accuracy, value: 0.70, within: 0.08, range: [0, 1], points: 30}
  method:
    - {points: 15, asks: "Joins the tables by cell id, leaves out low quality cells, and predicts from physiology alone."}
    - {points: 15, asks: "Folds are grouped by mouse, with imputation and scaling fitted inside them."}
  figure:
    - {points: 20, asks: "A legible confusion matrix of held-out predictions, with the families named and a strong diagonal."}
  interpretation:
    - {points: 10, asks: "Says that families are predicted far above chance but not perfectly."}
    - {points: 10, asks: "Names families that are confused, or warns that the tiny ones are poorly estimated."}

- name: family-markers
  data: transcriptomics/scala2021-patchseq
  question: >-
    Which genes mark the Pvalb, Sst and Vip RNA families? For each, give me the top marker's mean log2(1 + CPM)
    in the family minus that in all other cells. Leave out the low quality cells.
  conclusion: >-
    Each family's top marker is its namesake: Pvalb 8.0, Sst 11.3 and Vip 13.8. Next come Tac1 and Erbb4, Synpr and
    Grin3a, and Adarb2. The families were defined from expression, so this describes them and tests nothing.
  numbers:
    - {what: Pvalb, value: 8.0, within: 0.2, range: [0, 20], points: 10}
    - {what: Sst, value: 11.3, within: 0.2, range: [0, 20], points: 10}
    - {what: Vip, value: 13.8, within: 0.2, range: [0, 20], points: 10}
  method:
    - {points: 15, asks: "Matches the count columns to the metadata by cell id, and leaves out low quality cells."}
    - {points: 15, asks: "Normalises each cell's counts, takes logarithms, and compares each family with all other cells."}
  figure:
    - {points: 20, asks: "Named markers by family, with a scale. Pvalb, Sst and Vip are each highest in their own family."}
  interpretation:
    - {points: 14, asks: "Names Pvalb, Sst and Vip as the leading markers of their families."}
    - {points: 6, asks: "Notes that the families came from expression, or that cells of one mouse are not independent."}

- name: shared-axis
  data: tables/ibl-bwm-region-decoding
  question: >-
    Do stim_dec, choice_dec, fback_dec, speed_dec and velocity_dec share one axis across brain regions? How much of
    the first three do speed and velocity explain?
  conclusion: >-
    Yes: over 201 complete regions the first component holds 0.632 of the variance, against 0.24 for shuffled maps,
    and all five load on it with one sign. Speed and velocity explain 0.61 of choice, 0.39 of feedback and 0.15 of stimulus.
  numbers:
    - {what: share of the first component, value: 0.632, within: 0.005, range: [0, 1], n: 201, points: 15}
    - {what: R² of choice, value: 0.612, within: 0.005, range: [0, 1], points: 5}
    - {what: R² of feedback, value: 0.394, within: 0.005, range: [0, 1], points: 5}
    - {what: R² of stimulus, value: 0.146, within: 0.005, range: [0, 1], points: 5}
  method:
    - {points: 18, asks: "Keeps the regions complete in all five maps, fills in nothing, and standardises each map before PCA."}
    - {points: 12, asks: "Compares the first component with a null, and regresses each task map on speed and velocity together."}
  figure:
    - {points: 12, asks: "Shows that one component dominates, and five loadings of one sign."}
    - {points: 8, asks: "Shows how much of each task map movement explains, or what is left of it."}
  interpretation:
    - {points: 10, asks: "Says that one axis holds most but not all of the variance."}
    - {points: 10, asks: "Says that movement goes most with choice and least with stimulus, and claims no cause."}
