import json
from pathlib import Path

import h5py
import numpy as np
import pandas as pd

from support import FORMS, Result, ari, grouped_matrix, refusal, save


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
