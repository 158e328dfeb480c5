import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest

from support import S, launcher, program, refusal, save


def altered(row, column, value, dtype=np.float32):
    matrix = S.astype(dtype)
    matrix[row, column] = value
    return matrix


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize(
    "matrix, words",
    [
        (altered(57, 3, np.nan), "NaN or a blank at row 57, column 3"),
        (altered(41, 2, np.inf), "Inf at row 41, column 2"),
        (altered(30, 9, 1e300, np.float64), "beyond FP32's range, at row 30, column 9"),
        (altered(50, 7, S[50, 7] + 0.01), "not symmetric"),
        (np.triu(S), "not symmetric"),
        (0 * S, "all zero"),
        (-np.eye(6), "no positive eigenvalue"),
        (S[:, :50], "60 x 50, not square"),
        (S[0], "1 dimension"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_matrices(matrix, words, ranks):
    assert words in refusal("factor", save("S.h5", S=matrix), "--k", 3, "-o", "out", ranks=ranks)
    assert not Path("out").exists()


def test_a_later_format_is_refused():
    with h5py.File(save("S.h5", S=S), "a") as file:
        file.attrs["format_version"] = 2
    assert "format version 2" in refusal("factor", "S.h5")


def test_an_error_on_one_rank_ends_them_all():
    good, bad = [program(), "info"], [program(), "cluster", "planted:100", "--k", "0"]
    done = subprocess.run(
        [*launcher(1), *good, ":", "-n", "1", *bad], capture_output=True, text=True, timeout=60
    )
    assert done.returncode == 2 and done.stderr.count("error:") == 1


def test_one_rank_out_of_memory_with_a_file_open_ends_them_all():
    same = [program(), "matrix", "planted:11000", "-T", "30", "-o", "S.h5"]
    limited = ["sh", "-c", 'ulimit -d 200000; exec "$@"', "sh", *same]
    done = subprocess.run(
        [*launcher(1), *same, ":", "-n", "1", *limited], capture_output=True, text=True, timeout=60
    )
    assert done.returncode != 0 and done.stderr.count("\nerror:") == 1 and not Path("S.h5").exists()
