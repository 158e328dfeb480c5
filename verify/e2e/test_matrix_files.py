import gzip
import itertools
import json
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse

from saved_files import PRICES
from support import (
    FORMS,
    Result,
    ari,
    csv,
    grouped_matrix,
    market,
    on_1_and_3_ranks,
    refusal,
    run,
    save,
    texts,
)
from text_forms import AWKWARD, FORMATS


def write_dat(path, matrix, groups):
    matrix.tofile(path)
    Path(f"{path}.meta.json").write_text(json.dumps({"p": len(matrix), "dtype": "float32"}))
    np.save(f"{path}.labels.npy", groups.astype(np.int32))


def test_matrix_formats():
    s, groups = grouped_matrix()
    names = [f"T{i}" for i in range(60)]
    write_dat("m.dat", s, groups)
    np.save("c.npy", s.astype(np.float16))
    np.save("f.npy", np.asfortranarray(s.astype(">f8")))
    pd.DataFrame(s, names, names).to_csv("labelled.csv")
    pd.DataFrame(s).to_csv("numbered.csv")
    np.savetxt("bare.txt", s)
    for dtype in ("f2", "f8"):
        with h5py.File(f"{dtype}.h5", "w") as file:
            file.create_dataset(
                "any/name", data=s, dtype=dtype, compression="gzip", shuffle=True, chunks=(7, 11)
            )
    reference = Result("factor", save("S.h5", S=s))
    for path in [
        "m.dat",
        "c.npy",
        "f.npy",
        "labelled.csv",
        "numbered.csv",
        "bare.txt",
        "f2.h5",
        "f8.h5:/any/name",
    ]:
        result = Result("factor", path, "--storage", "packed" if "f" in path else "stream", ranks=3)
        np.testing.assert_allclose(result["H"], reference["H"], atol=2e-3, err_msg=path)
        assert (result["instruments"][1] == b"T1") == (path == "labelled.csv")
    assert Result("factor", "m.dat")["ari_vs_truth"] == ari(groups, reference["labels"]) == 1


def test_broken_binary_files():
    s, groups = grouped_matrix()
    write_dat("m.dat", s, groups)
    s[:30].tofile("m.dat")
    assert "half-written" in refusal("factor", "m.dat", ranks=2)
    with h5py.File("lzf.h5", "w") as file:
        file.create_dataset("S", data=s, compression="lzf")
    assert "filter 'lzf'" in refusal("factor", "lzf.h5", ranks=2)
    np.save("complex.npy", s.astype(complex))
    assert "not real numbers" in refusal("factor", "complex.npy")
    assert "--layout" in refusal("cluster", save("x.h5", data=s[:9]))
    assert "infinite" in refusal(
        "cluster", save("x.h5", returns=np.where(s > 0.99, np.inf, s)), ranks=2
    )
    Path("cut.parquet").write_bytes((FORMS / "wide.parquet").read_bytes()[:9000])
    assert "Parquet" in refusal("cluster", "cut.parquet")


def test_sparse_and_dense_forms_of_a_graph_agree():
    rng = np.random.default_rng(0)
    groups = np.arange(600) % 5
    upper = np.triu(rng.random((600, 600)) < np.where(groups[:, None] == groups, 0.25, 0.01), 1)
    graph = scipy.sparse.csr_matrix((upper | upper.T).astype(np.float32))
    scipy.io.mmwrite("symmetric.mtx", graph, field="pattern", symmetry="symmetric")
    scipy.io.mmwrite("general.mtx", graph, symmetry="general")
    save(
        "csr.h5",
        **{f"graph/{name}": getattr(graph, name) for name in ("data", "indices", "indptr")},
    )
    dense = Result("factor", save("dense.h5", S=graph.toarray()), "--k", 5)
    assert ari(groups, dense["labels"]) == 1
    for path in ("symmetric.mtx", "general.mtx", "csr.h5"):
        result = Result("factor", path, ranks=3)
        assert result["storage"] == "sparse" and (result["labels"] == dense["labels"]).all()
        assert result["relative_error"] == pytest.approx(dense["relative_error"], abs=1e-5)
    scipy.io.mmwrite("upper.mtx", scipy.sparse.triu(graph), symmetry="general")
    assert "not symmetric" in refusal("factor", "upper.mtx", ranks=2)
    Path("cut.mtx").write_text("\n".join(Path("general.mtx").read_text().splitlines()[:99]))
    assert "truncated" in refusal("factor", "cut.mtx", ranks=2)


@on_1_and_3_ranks
def test_the_kind_of_a_matrix_is_told_from_all_of_it(ranks):
    returns, groups = market([40] * 4, days=500)
    affinity = np.exp(2 * returns.corr() - 2) - np.eye(160)
    assert ari(groups, Result("factor", csv(affinity), "--k", 4, ranks=ranks)["labels"]) == 1
    returns = returns / returns.std() * np.repeat([2, 20], [120, 40])
    assert "--matrix covariance" in refusal("factor", csv(returns.cov()), ranks=ranks)


def test_a_first_row_in_order_is_data_and_ones_are_no_total():
    csv(PRICES[PRICES.iloc[0].sort_values().index])
    table = pd.read_csv("in.csv", index_col=0)
    table.to_csv("bare.csv", header=False, index=False)
    assert "201 prices" in run("plan", "bare.csv").stderr
    shares = table.div(table.sum(axis=1), axis=0)
    assert Result("svd", csv(shares.assign(intercept=1.0)), "--k", 1)["columns"] == 25
    table = table.assign(Total=table.sum(axis=1), Average=table.mean(axis=1))
    assert "'Total' is the sum" in refusal("svd", csv(table), "--k", 1, ranks=3)


@pytest.mark.parametrize(
    ("form", "given"), [("matrix.mtx.gz", ""), ("matrix.mtx.gz", "."), ("v3.h5", ""), ("v2.h5", "")]
)
def test_counts_from_10x_keep_their_names(form, given):
    counts = scipy.sparse.csc_matrix(np.random.default_rng(0).poisson(0.5, (30, 30)))
    ids, cells = ([f"{stem}{i}" for i in range(30)] for stem in ("ENSG", "AAC-"))
    symbols = ["TWIN", "TWIN", *(f"G{i}" for i in range(28))]
    if form.endswith(".gz"):
        with gzip.open(form, "wb") as file:
            scipy.io.mmwrite(file, counts)
        for name, rows in (("features", [ids, symbols]), ("barcodes", [cells])):
            pd.DataFrame(rows).T.to_csv(f"{name}.tsv.gz", sep="\t", header=False, index=False)
    else:
        keys = ("features/id", "features/name") if form == "v3.h5" else ("genes", "gene_names")
        with h5py.File(form, "w") as file:
            group = file.create_group("matrix" if form == "v3.h5" else "GRCh38")
            for key in ("data", "indices", "indptr", "shape"):
                group[key] = getattr(counts, key)
            for key, names in zip((*keys, "barcodes"), (ids, symbols, cells), strict=True):
                group[key] = np.array(names, "S")
    result = Result("svd", given or form, "--k", 1, ranks=2)
    assert texts(result["instruments"]) == ids[:2] + symbols[2:]
    assert texts(result.arrays["columns"]) == cells
    left = np.linalg.svd(counts.toarray())[0][:, 0]
    np.testing.assert_allclose(abs(result["U"][:, 0]), abs(left), atol=1e-3)


@pytest.mark.parametrize(
    ("columns", "prefix", "index"),
    [
        (["u", "v"], "", False),
        (["u", "v"], "", True),
        (["first", "second"], "S", False),
        ([0, 1, 2], "", False),
        (None, "", False),
    ],
)
def test_a_header_is_no_link(columns, prefix, index):
    pairs = [
        (f"{prefix}{i}", f"{prefix}{j}", 0.5) for i in range(20) for j in range(i // 10 * 10, i)
    ]
    table = pd.DataFrame(pairs).iloc[:, : len(columns or "ab")]
    table.to_csv("links.csv", header=columns or False, index=index)
    result = Result("factor", "links.csv", "--k", 2)
    assert result["n"] == 20 and sorted(np.bincount(result["labels"])) == [10, 10]
    assert abs(result["H"].max() - result["H"].max(1).min()) < 0.05


@pytest.mark.parametrize(
    ("first", "weight", "nodes"),
    [
        ("STOCK,PEER", "", None),
        ("0700.HK,9988.HK", "", None),
        ("GOOG,GOOGL,1", ",0.5", None),
        ("GOOG,GOOGL,0.9", ",0.5", 9),
        ("GOOG,GOOGL,3", ",0.5", None),
        ("BACpL,BACpK", "", None),
        ("ticker,ticker", "", 7),
        ("V1,V2", "", 7),
        ("A,B,2021", ",0.5", 7),
    ],
)
def test_a_first_row_that_could_be_a_header_or_a_link_is_a_question(first, weight, nodes):
    pairs = [*itertools.combinations(["GE", "IBM", "KO", "PG", "XOM"], 2), ("FOX", "FOXA")]
    Path("links.csv").write_text(first + "".join(f"\n{a},{b}{weight}" for a, b in pairs))
    if nodes:
        assert Result("factor", "links.csv", "--k", 1)["n"] == nodes
    else:
        assert "a header or a link" in refusal("factor", "links.csv", "--k", 1)


@pytest.mark.parametrize(
    ("headings", "corner"),
    [([0.25, 0.5, 0.75, 1, 2], "fund"), ([0.25, 0.5, 1, 2, 5], "F9X"), (range(2019, 2025), "F9X")],
)
def test_a_scale_heads_a_matrix_and_totals_are_refused(headings, corner):
    values = np.random.default_rng(0).gamma(1, 1000, (30, len(headings)))
    table = pd.DataFrame(values, pd.Index([f"F{i}" for i in range(30)], name=corner), headings)
    table = table.round().astype(int) if isinstance(headings, range) else table
    result = Result("svd", csv(table), "--k", 1, ranks=2)
    assert result["rows"] == 30 and list(map(float, result.arrays["columns"])) == list(headings)
    assert Result("svd", csv(table.add_prefix("y")[::-1]), "--k", 1)["rows"] == 30
    table.to_csv("bare.csv", header=False)
    assert Result("svd", "bare.csv", "--k", 1)["rows"] == 30
    totalled = pd.concat([table.sum().to_frame("Summe").T, table]).add_prefix("y")
    assert "'Summe' is the sum" in refusal("svd", csv(totalled), "--k", 1, ranks=2)


@on_1_and_3_ranks
@pytest.mark.parametrize("kind", ["covariance", "distance"])
def test_other_kinds_of_matrix_are_noticed_and_converted(kind, ranks):
    line = ["factor", AWKWARD / f"{kind}.csv", "--k", 4]
    assert f"--matrix {kind}" in refusal(*line, ranks=ranks)
    assert Result(*line, "--matrix", kind, ranks=ranks).finds_expected_groups()


@on_1_and_3_ranks
def test_an_edge_list_is_a_matrix(ranks):
    links = pd.read_csv(AWKWARD / "edge_list.csv", dtype=str, keep_default_na=False)
    both = pd.concat([links, links.rename(columns={"source": "target", "target": "source"})])
    both[["weight", "target", "source"]].assign(note="x").to_csv("both.tsv", sep="\t")
    for path in (AWKWARD / "edge_list.csv", "both.tsv"):
        assert Result("factor", path, "--k", 4, ranks=ranks).finds_expected_groups()


@on_1_and_3_ranks
@pytest.mark.parametrize(
    "name", ["two.h5", "bool.h5", "enum.h5", "tiny.mtx", "array.mtx", "userblock.mat"]
)
def test_valid_matrices_are_read(name, ranks):
    result = Result("factor", FORMATS / name, "--k", 3, ranks=ranks)
    assert ari(np.arange(12) % 3, result["labels"]) == 1
