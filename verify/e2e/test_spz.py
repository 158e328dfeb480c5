"""RcppML's StreamPress files. The samples in data/spz come from RcppML's own writer."""

import struct
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp

from harness import ROOT
from spz_files import sealed, write_dense, write_sparse
from support import DATA, Result, ari, grouped_matrix, load, needs_data, refusal, save

SAMPLES = ROOT / "verify" / "data" / "spz"


def decoded(path, columns, *options, ranks=1):
    """With H held at the identity, W is the matrix."""
    start = save("identity.h5", H=np.eye(columns))
    fit = Result("nmf", path, "--init", start, "--hold-h", "--max-iter", 1, *options, ranks=ranks)
    return fit["W"]


@pytest.mark.parametrize("path", sorted(SAMPLES.glob("*.spz")), ids=lambda path: path.stem)
def test_each_sample_decodes_to_its_expected_values(path):
    expected = load(SAMPLES / "expected.h5", path.stem.replace("row_sort", "row_sort_original"))
    for ranks, storage in ((1, "auto"), (3, "stream")):
        if expected.min() >= 0:
            found = decoded(path, expected.shape[1], "--storage", storage, ranks=ranks)
            assert np.array_equal(found, expected.astype(np.float32))
        else:
            fit = Result("svd", path, "--k", expected.shape[1], "--storage", storage, ranks=ranks)
            found = fit["U"] * fit["singular_values"] @ fit["V"].T
            assert np.abs(found - expected).max() < 2e-5 * np.abs(expected).max()


@needs_data
def test_the_single_cell_sample_has_its_stated_sum():
    # At rank 1 under Kullback-Leibler, the fit has the sum of the matrix.
    fit = Result(
        "nmf", DATA / "spz" / "pbmc3k.spz", "--k", 1, "--loss", "kl", "--tol", 1e-9, ranks=3
    )
    assert (fit["rows"], fit["columns"]) == (13_714, 2_700)
    assert fit["d"][0] == pytest.approx(6_386_518, rel=1e-5)


@pytest.mark.parametrize("write", [write_sparse, write_dense])
def test_a_file_of_many_chunks_is_the_same_matrix_on_any_ranks_and_threads(write):
    counts = np.random.default_rng(0).negative_binomial(0.05, 0.002, (230, 190))
    counts[:90, :] *= np.arange(190) > 100
    path = write("A.spz", counts, width=7)
    for ranks, options in (
        (1, ["--threads", 3]),
        (3, ["--threads", 2]),
        (2, ["--storage", "stream"]),
    ):
        assert np.array_equal(decoded(path, 190, *options, ranks=ranks), counts)
    assert not list(Path("out").glob("scratch*"))


def test_names_are_kept_and_their_encoding_is_asked_for():
    fit = Result("svd", SAMPLES / "sparse_names.spz", "--k", 2, ranks=2)
    assert list(fit.table("row_factors.csv").iloc[:, 0]) == [f"r{i}" for i in range(1, 61)]
    assert list(fit.table("column_factors.csv").column) == [f"c{j}" for j in range(1, 41)]
    path = write_sparse("A.spz", np.eye(2), names=[[b"caf\xe9", b"tea"]])
    assert "--encoding" in refusal("nmf", path, "--k", 1)
    assert (
        Result("nmf", path, "--k", 1, "--encoding", "cp1252")["instruments"][0].decode() == "café"
    )


@pytest.mark.parametrize("write", [write_sparse, write_dense])
def test_factor_takes_a_symmetric_file_and_refuses_another(write):
    similarity, groups = grouped_matrix()
    links = np.round(50 * (similarity + similarity.T)) * (similarity > 0.1)
    path = write("S.spz", links)
    assert ari(Result("factor", path, "--k", 4, ranks=3)["labels"], groups) == 1
    assert "is a matrix" in refusal("cluster", path)
    links[3, 50] += 40
    assert "not symmetric" in refusal("factor", write("S.spz", links), "--k", 4, ranks=2)
    assert "not square" in refusal("factor", write("S.spz", links[:50]), "--k", 4)


def changed(at, form, value, reseal=True):
    def change(data):
        struct.pack_into(form, data, at, value)
        return sealed(bytes(data[:-16]), *struct.unpack("<I4xI4x", data[-16:])) if reseal else data

    return change


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (changed(700, "<I", 7, reseal=False), "checksum is wrong"),
        (lambda data: data[:-100], "cut short"),
        (lambda data: data[:20], "cut short"),
        (lambda data: b"", "does not start with SPRZ"),
        (changed(4, "<H", 1, reseal=False), "of version 1"),
        (changed(8, "<I", 30), "outside the matrix"),
        (changed(8, "<I", 90_000_000), "past the limit"),
        (changed(28, "<I", 2**32 - 1), "outside the file"),
        (changed(40, "<B", 9), "type of value"),
        (changed(42, "<B", 1), "order is missing"),
        (changed(700, "<I", 7), "damaged"),
    ],
)
def test_a_damaged_file_is_refused(damage, message):
    Path("A.spz").write_bytes(damage(bytearray((SAMPLES / "sparse_uint8.spz").read_bytes())))
    assert message in refusal("nmf", "A.spz", "--k", 2, ranks=2)


def test_a_matrix_without_entries_is_refused():
    assert "zero or missing" in refusal(
        "nmf", write_sparse("A.spz", sp.csc_matrix((9, 40))), "--k", 1
    )
