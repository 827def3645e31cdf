import h5py
import numpy as np
import pytest
from scipy import sparse

import nissl

RANDOM = np.random.default_rng


def test_a_square_matrix_saved_with_spaces_is_a_network_with_the_labels_beside_it(tmp_path):
    weights = RANDOM(0).poisson(0.5, (12, 12)) * (1 - np.eye(12, dtype=int))
    np.savetxt(tmp_path / "w.csv", weights, fmt="%d")
    (tmp_path / "kinds.csv").write_text("pyr\n" * 7 + "basket\n" * 5)
    (network,) = nissl.open(tmp_path).networks
    assert (network.matrix().to_numpy() == weights).all()
    assert network.nodes["label"].tolist() == ["pyr"] * 7 + ["basket"] * 5


@pytest.mark.parametrize("is_wide", [True, False])
def test_a_matrix_with_no_names_is_traces_only_if_it_is_smooth_in_time(tmp_path, is_wide):
    noise = RANDOM(0).normal(size=(240, 11))
    for name, values in (("a.txt", noise.cumsum(axis=0)), ("b.txt", noise)):
        np.savetxt(tmp_path / name, values.T if is_wide else values)
    (traces,) = nissl.open(tmp_path).traces
    assert traces.values == pytest.approx(noise.cumsum(axis=0))


def test_anndata_from_before_version_0_7_opens_with_its_categories_and_raw_counts(tmp_path):
    counts = sparse.csr_array(RANDOM(0).poisson(2, (4, 3)).astype(float))
    with h5py.File(tmp_path / "old.h5ad", "w") as file:
        file["X"] = np.log1p(counts.toarray())
        file["obs"] = np.array([(f"c{at}", at % 2) for at in range(4)], [("index", "S4"), ("kind", "i1")])
        file["var"] = file["raw.var"] = np.array([("Gad1",), ("Sst",), ("Vip",)], [("index", "S4")])
        file["uns/kind_categories"] = np.array([b"glia", b"neuron"])
        for part in ("data", "indices", "indptr"):
            file[f"raw.X/{part}"] = getattr(counts, part)
        file["raw.X"].attrs.update(h5sparse_format="csr", h5sparse_shape=(4, 3))
    data = nissl.open(tmp_path / "old.h5ad")
    assert data.tables[0].frame["kind"].tolist() == ["glia", "neuron"] * 2
    assert (data.expression[0].counts_layer.load().toarray() == counts.toarray()).all()


def test_counts_under_a_header_for_people_are_numbers(tmp_path):
    (tmp_path / "t.csv").write_text("donors,arm\n" + "".join(f"{n},a\n" for n in (3, 9, 9, 14, 20, 31)))
    assert nissl.describe(nissl.open(tmp_path)).tables[0].columns[0].range == (3, 31)
