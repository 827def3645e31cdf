import shutil

import networkx as nx
import nibabel
import nrrd
import numpy as np
import pandas as pd
import pytest
from pytest import approx

import nissl
from nissl.benchmarks.recipes import structure
from nissl.errors import Ambiguous, InputError
from nissl.structure import arbors, graphs
from nissl.structure.maps.axes import scrambler


@pytest.fixture
def planted(tmp_path):
    def write(name):
        (tmp_path / name).mkdir()
        return structure.PLANTED[name](tmp_path / name)

    return write


def found(result):
    return {each.name: each for each in result.findings}


def edit(file, change):
    change(pd.read_csv(file)).to_csv(file, index=False)


def test_connectome_finds_the_planted_modules_and_hub(run_recipe, planted):
    result = run_recipe("connectome", planted("modular_network"), target="ganglion", permutations=30)
    assert result.findings[0].name == "modularity" and result.findings[0].p < 0.05
    assert found(result)["degree c00"].value == 47
    assert found(result)["module_agreement"].value > 0.8
    assert "reciprocity" not in found(result)


@pytest.mark.slow
def test_connectome_reproduces_the_worm(run_recipe, shared_data):
    worm = nissl.open(shared_data / "connectome/celegans")
    with pytest.raises(Ambiguous, match="type of edge"):
        run_recipe("connectome", worm)
    result = run_recipe("connectome", worm, edge_type="chemical", permutations=20)
    assert "419 nodes and 4,647 directed edges" in result.statement.text
    values = [found(result)[name].value for name in ("reciprocity", "clustering", "degree AVAL")]
    assert values == approx([0.289, 0.315, 105], abs=0.002)
    gaps = run_recipe("connectome", worm, edge_type="electrical", annotated_only=True, permutations=20)
    assert "296 nodes and 1,080 undirected edges, the hubs are AVAR (47), AVAL (44)" in gaps.statement.text


def test_a_full_matrix_is_thinned_and_says_so(run_recipe, planted):
    result = run_recipe("connectome", planted("wired_traces"), permutations=20)
    assert any("strongest 15%" in each.reason for each in result.exclusions)


@pytest.mark.parametrize("seed", range(3))
def test_rewiring_keeps_degrees_and_measures_agree_with_networkx(seed):
    random = np.random.default_rng(seed)
    names, edges = np.unique(structure.links(random, 40, 5), return_inverse=True)
    other = graphs.rewired(edges, len(names), random)
    graph = nx.Graph(other.tolist())
    assert (np.bincount(other.ravel()) == np.bincount(edges.ravel())).all()
    assert graph.number_of_edges() == len(edges) and not nx.number_of_selfloops(graph)
    assert np.mean([graph.has_edge(*edge) for edge in edges]) < 0.6
    assert graphs.clustering(graphs.graph_of(other, len(names))) == approx(nx.average_clustering(graph))
    labels, quality = graphs.modules(graphs.graph_of(other, len(names)), random)
    assert quality == approx(
        nx.community.modularity(graph, [np.flatnonzero(labels == m) for m in set(labels)])
    )


def test_morphometry_compares_animals_and_finds_the_types(run_recipe, planted):
    folder = planted("traced_neurons")
    (folder / "broken.swc").write_text("not a tracing")
    result = run_recipe("morphometry", folder, target="genotype")
    cable = found(result)["cable_length_difference"]
    assert cable.value < 0 and cable.p < 0.05 and cable.n == 10
    assert found(result)["clusters"].value == 2 and found(result)["silhouette"].p < 0.05
    assert sum(each.count for each in result.exclusions) == 1


def test_morphometry_reproduces_the_hemibrain_and_assumes_no_unit(run_recipe, shared_data):
    data = nissl.open(shared_data / "morphology/hemibrain-da1")
    result = run_recipe("morphometry", data, voxel_nm=8)
    values = [found(result)[name].value for name in ("cable_length", "branch_points", "tips")]
    assert values == approx([2277.3, 657.8, 680.6], abs=0.1)
    assert "µm" not in run_recipe("morphometry", data).statement.text


def test_a_fork_has_its_known_measures_and_mixed_units_are_asked_about(run_recipe, tmp_path):
    fork = "1 1 0 0 0 1 -1\n2 3 4 0 0 1 1\n3 3 8 3 0 1 2\n4 3 8 -3 0 1 2\n"
    (tmp_path / "a.swc").write_text(fork)
    neuron = nissl.open(tmp_path / "a.swc").morphologies[0]
    assert arbors.sholl(arbors.segments(neuron, 1), np.array([2, 4, 6, 9])).tolist() == [1, 1, 2, 0]
    assert run_recipe("morphometry", tmp_path / "a.swc", coordinates="nm").findings[0].value == approx(0.014)
    (tmp_path / "b.swc").write_text(f"# units: microns\n{fork}")
    with pytest.raises(Ambiguous, match=r"not a\.swc"):
        run_recipe("morphometry", tmp_path)


def test_atlas_map_finds_the_enriched_region_and_tests_only_over_animals(run_recipe, planted):
    folder = planted("cells_in_atlas")
    result = run_recipe("atlas_map", folder)
    assert result.statement.verdict == "Enriched in R3." and result.findings[0].n == 6
    assert run_recipe("atlas_map", folder, where=["mouse = a"]).findings[0].p is None
    assert "back has the highest" in run_recipe("atlas_map", folder, target="brightness").statement.text
    edit(folder / "detections.csv", lambda cells: cells.rename(columns={"pos_x": "pos_z", "pos_z": "pos_x"}))
    with pytest.raises(InputError, match="another order"):
        run_recipe("atlas_map", folder)


@pytest.mark.parametrize("name", ["labels.nii.gz", "labels.nrrd"])
def test_a_header_places_cells_given_in_microns(run_recipe, planted, name):
    folder = planted("cells_in_atlas")
    bare = found(run_recipe("atlas_map", folder, voxel_um=25, space="voxels"))
    labels = np.load(folder / "annotation.npy").astype(np.int16)
    (folder / "annotation.npy").unlink()
    if name.endswith("nrrd"):
        header = {"space directions": np.diag([-25, 25, 25]), "space origin": [2000, 0, 0]}
        nrrd.write(str(folder / name), labels, header | {"space units": ["um"] * 3, "space dimension": 3})
    else:
        image = nibabel.Nifti1Image(labels, nibabel.affines.from_matvec(np.diag([-1, 1, 1]) / 40, [2, 0, 0]))
        image.header.set_xyzt_units("mm")
        nibabel.save(image, folder / name)
    edit(
        folder / "detections.csv",
        lambda c: c.assign(pos_x=2000 - 25 * c.pos_x, pos_y=25 * c.pos_y, pos_z=25 * c.pos_z),
    )
    placed = found(run_recipe("atlas_map", folder))
    assert [placed[each].value for each in bare] == approx([each.value for each in bare.values()])
    (folder / name).write_bytes(b"something else")
    assert any("damaged" in each for each in nissl.open(folder).warnings)


def test_atlas_map_works_from_a_table_of_regions_or_from_arrays_alone(run_recipe, planted, tmp_path):
    source, folder = planted("cells_in_atlas"), tmp_path / "plain"
    folder.mkdir()
    (folder / "areas.csv").write_text("name,volume_mm3,x,y\nV1,1,0,0\nM1,3,10,0\n")
    cells = pd.DataFrame({"barcode": list("abcdefgh"), "area": ["v1"] * 6 + ["M1", "elsewhere"]})
    cells.to_csv(folder / "found.csv", index=False)
    result = run_recipe("atlas_map", folder)
    assert result.findings[0].value == approx(6 / 7 * 4) and result.exclusions[0].count == 1
    (folder / "found.csv").write_text("x,y\n1,1\n2,0\n9,1\n")
    assert found(run_recipe("atlas_map", folder))["cells V1"].value == 2
    shutil.rmtree(folder)
    folder.mkdir()
    shutil.copy(source / "annotation.npy", folder)
    np.save(folder / "spots.npy", pd.read_csv(source / "detections.csv").to_numpy()[:, :3].astype(float))
    assert "label 3 stands out" in run_recipe("atlas_map", folder).statement.text


def test_structure_function_finds_planted_coupling_whatever_the_order_of_traces(run_recipe, planted):
    folder = planted("wired_traces")
    beyond = found(run_recipe("structure_function", folder))["coupling_beyond_distance"]
    assert beyond.p < 0.05 and beyond.n == 30
    edit(folder / "signals.csv", lambda frame: frame.iloc[:, ::-1].rename(columns=str.upper))
    assert found(run_recipe("structure_function", folder))[beyond.name].value == approx(beyond.value)
    edit(folder / "signals.csv", lambda frame: frame.rename(columns=lambda name: name.replace("AREA", "roi")))
    with pytest.raises(InputError, match="named as nodes"):
        run_recipe("structure_function", folder)


def test_structure_function_reproduces_the_zebrafish(run_recipe, shared_data):
    fish = nissl.open(shared_data / "calcium/legare2025-zebrafish")
    result = found(run_recipe("structure_function", fish, network="SC.npy", permutations=100))
    values = [result[name].value for name in ("coupling", "rank_coupling", "coupling_beyond_linear_distance")]
    assert values == approx([0.465, 0.439, 0.364], abs=0.002) and result["coupling"].n == 67
    with pytest.raises(Ambiguous):
        run_recipe("structure_function", fish)


def test_shared_axes_finds_the_axis_and_the_odd_region_under_any_names(run_recipe, planted):
    folder = planted("regional_maps")
    result = found(run_recipe("shared_axes", folder, permutations=200))
    assert result["pc1_variance"].p < 0.05
    assert result["pc1_loading myelin"].value * result["pc1_loading spines"].value < -0.25
    assert "above the fit are P7," in run_recipe("shared_axes", folder, target="myelin").statement.text
    edit(
        folder / "parcels.csv", lambda frame: frame.drop(columns=list("xyz")).set_axis(list("abcde"), axis=1)
    )
    renamed = run_recipe("shared_axes", folder, permutations=200)
    assert renamed.findings[0].value == approx(result["pc1_variance"].value)
    assert "not independent" in renamed.caveats[0] and renamed.findings[0].p is None


def test_shuffling_within_parents_never_crosses_them():
    blocks = np.random.default_rng(0).integers(4, size=50)
    maps = np.c_[blocks + np.linspace(0, 0.9, 50)]
    shuffled = scrambler(blocks=blocks).shuffled(maps)
    assert (shuffled[:, 0].astype(int) == blocks).all() and (shuffled != maps).any()


def test_the_ibl_case_study_runs_as_four_steps(run_recipe, shared_data):
    data = nissl.open(shared_data / "tables/ibl-bwm-region-decoding")
    with pytest.raises(Ambiguous, match="sets"):
        run_recipe("shared_axes", data)
    tasks, movement = ["choice_dec", "fback_dec", "stim_dec"], ["speed_dec", "velocity_dec"]
    plan = [{"maps": tasks + movement}, *({"target": task, "covariates": movement} for task in tasks)]
    headlines = [run_recipe("shared_axes", data, **step).findings[0] for step in plan]
    assert [each.value for each in headlines] == approx([0.632, 0.612, 0.394, 0.146], abs=0.001)
    assert {each.n for each in headlines} == {201}


@pytest.mark.parametrize("name", structure.NULLS)
def test_nulls_are_rarely_significant(name):
    assert sum(structure.NULLS[name](seed) < 0.05 for seed in range(10)) <= 2
