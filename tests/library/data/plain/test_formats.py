import h5py
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import io, sparse

import nissl
from nissl.errors import InputError
from nissl.profile import Origin
from nissl.tables.matching import match

FRAME = pd.DataFrame({"area": ["V1", "M1", "S1", "V1"], "rate": [1.5, np.nan, 3.0, 4.25], "n": [1, 2, 3, 4]})
COLUMNS = {"area": np.array(FRAME["area"], str), "rate": FRAME["rate"].to_numpy(), "n": FRAME["n"].to_numpy()}
WRITERS = {
    "t.csv": lambda file: FRAME.to_csv(file, index=False),
    "t.csv.gz": lambda file: FRAME.to_csv(file, index=False),
    "t.pqt": FRAME.to_parquet,
    "t.txt": lambda file: FRAME.to_csv(file, index=False, sep="\t"),
    "aligned.txt": lambda file: file.write_text(FRAME.to_string(index=False)),
    "t.xlsx": lambda file: FRAME.to_excel(file, index=False),
    "t.parquet": lambda file: FRAME.astype({"area": "category"}).to_parquet(file),
    "records.json": lambda file: FRAME.to_json(file, orient="records"),
    "columns.json": FRAME.to_json,
    "split.json": lambda file: FRAME.to_json(file, orient="split"),
    "t.jsonl": lambda file: FRAME.to_json(file, orient="records", lines=True),
    "t.npz": lambda file: np.savez(file, **COLUMNS),
    "t.npy": lambda file: np.save(file, np.rec.fromarrays(list(COLUMNS.values()), names=list(COLUMNS))),
    "t.mat": lambda file: io.savemat(file, {"units": COLUMNS | {"area": COLUMNS["area"].astype(object)}}),
}
POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n"


@pytest.mark.parametrize("name", WRITERS)
def test_a_table_is_the_same_in_every_format(tmp_path, name):
    WRITERS[name](tmp_path / name)
    pd.testing.assert_frame_equal(nissl.open(tmp_path).table().frame, FRAME)


def test_each_sheet_is_a_table_that_can_be_asked_for(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        FRAME.to_excel(book, sheet_name="day 1", index=False)
        FRAME.head(3).to_excel(book, sheet_name="day 10", index=False)
    data = nissl.open(tmp_path)
    assert len(data.table("Day 1").frame) == 4
    with pytest.raises(InputError, match=r"book\.xlsx:day 1 or book\.xlsx:day 10"):
        data.table("night")


def test_no_row_is_lost_to_a_missing_header_or_shifted_by_row_names(tmp_path):
    (tmp_path / "bare.csv").write_text("0.5,2\n1.5,3\n")
    (tmp_path / "r.tsv").write_text("x\ty\na\t1\t2\nb\t3\t4\n")
    data = nissl.open(tmp_path)
    assert data.table("bare").frame["column_1"].tolist() == [0.5, 1.5]
    assert data.table("r").frame["x"].tolist() == [1, 3]


def test_pickles_are_refused_with_another_way_to_save(tmp_path):
    FRAME.to_pickle(tmp_path / "t.pkl")
    np.save(tmp_path / "o.npy", np.array([{}]))
    np.savez(tmp_path / "z.npz", o=np.array([{}]))
    for file in tmp_path.iterdir():
        with pytest.raises(InputError, match=r"is pickled.*to_parquet"):
            nissl.open(file)


def test_what_is_not_read_is_counted_and_documents_are_not(tmp_path):
    for name in ("t.csv", "copy.csv", "README.txt", "LICENSE", "a.md", "a.tif", "b.tif"):
        (tmp_path / name).write_text("a,b\n1,2\n")
    (tmp_path / "notes.txt").write_text("The rig was cold today.\nWe stopped early, as the mouse slept.\n")
    (tmp_path / "far.csv").write_text(POINTER)
    unknown, pointer, copies = nissl.describe(nissl.open(tmp_path)).warnings
    assert (
        "2 .tif and 1 .txt" in unknown
        and "far.csv is not downloaded" in pointer
        and "copy.csv and t.csv" in copies
    )


def test_the_archive_counts_subjects_whose_files_are_pointers(tmp_path):
    (tmp_path / "far.mat").write_text(POINTER)
    origin = Origin(reference="dandi:000001", title="Far", subjects=12, files=1, bytes=9)
    assert nissl.describe(nissl.open(tmp_path)).model_copy(update={"origin": origin}).subjects == 12


def test_names_of_people_are_blanked_in_tables_and_arrays(tmp_path):
    people = ["Ada Quill", "Bo Marsh", "Cy Reed"]
    pd.DataFrame({"patient_name": people, "age": [61, 72, 55]}).to_parquet(tmp_path / "t.parquet")
    np.savez(tmp_path / "z.npz", patient_names=people, signal=np.zeros((3, 50)))
    data = nissl.open(tmp_path)
    assert "Quill" not in f"{data.table().frame}{[each.values for each in data.arrays]}{nissl.describe(data)}"


@pytest.mark.parametrize("turned", [False, True])
def test_traces_run_down_the_rows_however_they_were_stored(tmp_path, turned):
    values = np.random.default_rng(0).normal(size=(30, 40))
    content = {"dff": values.T if turned else values, "time_ms": np.arange(30) * 50}
    io.savemat(tmp_path / "x.mat", {"session": content})
    traces = nissl.open(tmp_path).trace_set()
    assert np.array_equal(traces.values, values)
    assert traces.rate == pytest.approx(20)


def test_scores_before_and_after_are_no_network_and_a_bare_time_has_no_rate(tmp_path):
    pd.DataFrame({"pre": [1, 2, 3], "post": [2, 3, 1], "weight": [70, 80, 60]}).to_csv(
        tmp_path / "scores.csv"
    )
    pd.DataFrame({"time": range(30), "a": 1.0, "b": 0.0, "c": np.nan}).to_csv(tmp_path / "x.csv", index=False)
    profile = nissl.describe(nissl.open(tmp_path))
    assert not profile.networks
    assert [(e.rate, e.constant, e.all_zero, e.missing) for e in profile.traces] == [(None, 2, 1, 30)]


def test_matlab_7_3_keeps_its_axes_and_follows_no_link(tmp_path):
    file, large = tmp_path / "x.mat", np.arange(1_200_000, dtype="f4").reshape(3, -1)
    with h5py.File(file, "w", userblock_size=512) as root:
        root["large"] = large.T
        root["s/small"] = np.arange(6.0).reshape(2, 3).T
        root["s/small"].attrs["MATLAB_class"] = np.bytes_("double")
    with file.open("r+b") as stream:
        stream.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
    data = nissl.open(file)
    assert np.array_equal(data.array("large").values, large)
    assert data.array("s.small").shape == (2, 3)
    with h5py.File(file, "r+") as root:
        root["s/other"] = h5py.ExternalLink("other.h5", "/")
    with pytest.raises(InputError, match="never followed"):
        nissl.open(file)


@pytest.mark.parametrize("form", ["dense", "csr", "csc"])
def test_anndata_is_read_with_its_categories(tmp_path, form):
    counts = np.array([[0, 1], [2, 0], [0, 5]])
    with h5py.File(tmp_path / "x.h5ad", "w") as root:
        if form == "dense":
            root["X"] = counts
        else:
            for key in ("data", "indices", "indptr"):
                root[f"X/{key}"] = getattr(sparse.coo_array(counts).asformat(form), key)
            root["X"].attrs.update({"encoding-type": f"{form}_matrix", "shape": counts.shape})
        root["obs/_index"], root["var/_index"] = ["c1", "c2", "c3"], ["Sst", "Vip"]
        root["obs/family/codes"], root["obs/family/categories"] = [1, -1, 0], ["IT", "ET"]
        root["obs"].attrs.update({"_index": "_index", "column-order": ["family"]})
        root["var"].attrs.update({"_index": "_index", "column-order": []})
    data = nissl.open(tmp_path)
    assert data.expression_matrix().gene("Vip").to_dict() == {"c1": 1, "c2": 0, "c3": 5}
    assert data.expression_matrix().cells["family"].fillna("").tolist() == ["ET", "", "IT"]
    assert nissl.describe(data).expression[0].whole_numbers


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 1 0 0 0 1 2\n2 3 1 0 0 1 1", "not a tree"),
        ("1 1 0 0 0 1 -1\n2 3 1 0", "seven numbers"),
        ("", "seven"),
    ],
)
def test_a_broken_skeleton_is_refused(tmp_path, text, message):
    (tmp_path / "n.swc").write_text(text)
    with pytest.raises(InputError, match=message):
        nissl.describe(nissl.open(tmp_path))


def test_the_profile_stays_small_for_wide_tables_and_many_files(tmp_path):
    pd.DataFrame(np.ones((2, 1500))).add_prefix("m").to_csv(tmp_path / "a.csv", index=False)
    for number in range(30):
        (tmp_path / f"t{number}.csv").write_text(f"mouse,x{number}\nm{number},1\n")
    profile = nissl.describe(nissl.open(tmp_path))
    assert (profile.subjects, profile.counts["tables"], profile.layouts[0].width) == (30, 31, 1500)
    assert profile.summary()[5:] == ["… and 26 more tables"]
    assert len(profile.for_prompt()) < 30_000


@given(*[st.sets(st.text("aA01_ ", max_size=4))] * 2)
def test_no_two_ids_are_matched_to_one(ids, others):
    found = match(ids, others)
    assert len(set(found.values())) == len(found)
    assert all(found[each] == each for each in ids & others)
