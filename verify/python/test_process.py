"""The package as a guest in someone's process: signals, threads, MPI and the CUDA module."""

import os
import signal
import subprocess
import sys
import textwrap
import types
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import symnmf
from support import CLEAN, FORMS, Result, launcher
from symnmf import _native


def script(text, ranks=1):
    Path("script.py").write_text(textwrap.dedent(text))
    return [*(launcher(ranks) if ranks > 1 else []), sys.executable, "-B", "script.py"]


def output_of(line):
    done = subprocess.run(
        line, capture_output=True, text=True, timeout=120, stdin=subprocess.DEVNULL
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_nothing_starts_at_import_and_handlers_are_kept():
    line = script("""
        import os, signal
        heard = []
        for number in (signal.SIGUSR1, signal.SIGHUP, signal.SIGTERM):
            signal.signal(number, lambda n, _: heard.append(n))
        import symnmf
        assert not symnmf._native.core.mpi_runs()
        symnmf.info()
        for number in (signal.SIGUSR1, signal.SIGHUP, signal.SIGTERM):
            os.kill(os.getpid(), number)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)  # by which a pool ends its workers
        import hashlib, multiprocessing, ssl
        def sizes(n):
            return symnmf.cluster(f"planted:{n}", groups=3, k=3).summary["n"]
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(len(heard), pool.map(sizes, [30, 40]))
    """)
    assert output_of(line) == "3 [30, 40]\n"


def test_a_long_solve_shows_progress_and_ctrl_c_stops_it():
    line = script("""
        import symnmf
        try:
            symnmf.cluster("planted:600", k=5, solver="adagrad", tol=0, max_iter=10**9, threads=3)
        except KeyboardInterrupt:
            print("stopped, and then", symnmf.cluster("planted:60", groups=3).k)
    """)
    with subprocess.Popen(
        line,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as job:
        next(text for text in job.stderr if "adagrad: pass" in text)
        job.send_signal(signal.SIGINT)
        assert job.communicate(timeout=60)[0] == "stopped, and then 3\n"


def test_threads_take_turns(prices):
    def error(seed):
        return symnmf.cluster(prices, 3, seed=seed, measure="pearson").summary["relative_error"]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(error, range(8))) == list(map(error, range(8)))


def test_forked_children_and_joblib_workers_use_threads_too():
    line = script("""
        import multiprocessing, os, joblib, symnmf
        def fit(seed):
            found = symnmf.cluster("planted:700", groups=3, k=3, seed=seed, threads=3)
            assert found.summary["provenance"]["threads_per_rank"] == 3
            assert len(os.listdir("/proc/self/task")) >= 3
            return found.loadings.to_numpy().tobytes()
        def forked():
            with multiprocessing.get_context("fork").Pool(2) as pool:
                return pool.map(fit, range(2))
        own = [fit(0), fit(1)]
        print(forked() == own, joblib.Parallel(2)(map(joblib.delayed(fit), range(2))) == own)
    """)
    assert output_of(line) == "True True\n"


def test_a_child_that_is_forked_during_a_call_gets_an_error_and_not_a_hang():
    line = script("""
        import logging, multiprocessing, threading, pytest, symnmf
        inside, forked = threading.Event(), threading.Event()
        def pause(record):
            inside.set()
            forked.wait()
        logging.getLogger("symnmf").setLevel("INFO")
        logging.getLogger("symnmf").addFilter(pause)
        threading.Thread(target=symnmf.cluster, args=["planted:60"], kwargs={"groups": 3}).start()
        inside.wait()
        with multiprocessing.get_context("fork").Pool(1) as pool:
            forked.set()
            with pytest.raises(RuntimeError, match="Fork between calls"):
                pool.apply(symnmf.info)
        print(symnmf.info()["ranks"])
    """)
    assert output_of(line) == "1\n"


def test_the_threads_go_to_sleep_after_a_call():
    line = script("""
        import glob, os, time, symnmf
        symnmf.cluster("planted:700", groups=3, k=3, threads=3)
        def others():
            stats = [open(path).read() for path in glob.glob("/proc/self/task/*/stat")]
            return [s.rpartition(")")[2].split()[0] for s in stats if int(s.split()[0]) != os.getpid()]
        while set(others()) != {"S"}:
            time.sleep(0.01)
        print(len(others()) >= 2)
    """)
    assert output_of(line) == "True\n"


@pytest.mark.parametrize("ranks", [2, 3])
def test_ranks_with_blocks_of_any_size_give_the_result_of_one(ranks):
    line = script(
        f"""
        import os, numpy as np, pandas as pd, pytest, scipy.sparse, symnmf
        from mpi4py import MPI
        comm = MPI.COMM_WORLD
        prices = pd.read_csv("{FORMS / "clean.csv"}", index_col=0, parse_dates=True)
        alone, s = symnmf.cluster(prices), symnmf.matrix(prices)
        for cuts in ([0, 1, 20], [0, 0, 24], [0, 23, 23]):
            cuts = [*cuts[: comm.size], 24]
            mine = slice(cuts[comm.rank], cuts[comm.rank + 1])
            fit = symnmf.cluster(prices.iloc[:, mine], comm=comm)
            pd.testing.assert_frame_equal(fit.members, alone.members, atol=2e-4)
            pd.testing.assert_frame_equal(fit.loadings, alone.loadings, atol=1e-3)
            for rows in (s.iloc[mine], scipy.sparse.csr_array(s.to_numpy()[mine])):
                assert list(symnmf.factor(rows, 4, comm=comm).labels) == list(alone.labels)
                values = symnmf.svd(rows, 3, comm=comm).singular_values
                assert np.allclose(values, np.linalg.svd(s)[1][:3], rtol=1e-5)
        assert symnmf.cluster(prices, comm=comm).labels.equals(alone.labels)
        fit.save("out")
        third = np.array_split(prices.to_numpy(), comm.size, axis=1)[comm.rank]
        for unnamed in (pd.DataFrame(third), third, prices.to_numpy()):
            assert list(symnmf.cluster(unnamed, comm=comm).labels) == list(alone.labels)
        for own in ({{"truth": alone.labels[comm.rank :]}}, {{"truth": alone.labels if comm.rank else None}},
                    {{"init": alone.loadings + comm.rank}}, {{"output": "o", "resume": comm.rank > 0}}):
            with pytest.raises(ValueError, match="the same, on every rank|different tasks"):
                symnmf.cluster(prices, comm=comm, **own)
        block = prices.iloc[:, comm.rank :: comm.size]
        for bad, words in (
            (block * np.inf, "infinite"), (block[1:], "other dates"), (np.zeros(3), "two-dim"),
        ):
            with pytest.raises(ValueError, match=words):
                symnmf.cluster(bad if comm.rank == 1 else block, comm=comm)
        assert symnmf.load("out").labels.equals(alone.labels)
        os.write(1, b"fine")
    """,
        ranks,
    )
    assert output_of(line) == "fine" * ranks


@pytest.mark.parametrize("with_mpi4py", ["never", "before", "after"])
def test_one_launched_process_and_its_children_work_alone(with_mpi4py):
    """The other process waits for a file, which the first writes only when it is done."""
    line = script(
        f"""
        import multiprocessing, os, subprocess, sys, time, symnmf
        def size(n):
            return symnmf.cluster(f"planted:{{n}}", groups=3, k=3, output=str(n)).summary["n"]
        if __name__ == "__main__":
            if "{with_mpi4py}" == "before":
                from mpi4py import MPI
            if os.environ["PMI_RANK"] == "0":
                sizes = [size(30)]
                for n, method in ((40, "spawn"), (50, "fork")):
                    with multiprocessing.get_context(method).Pool(1) as pool:
                        sizes += pool.map(size, [n])
                subprocess.run([sys.executable, "-m", "symnmf", "info"], check=True, stdout=sys.stderr)
                print(sizes)
                os.mkdir("done")
            while not os.path.exists("done"):
                time.sleep(0.05)
            if "{with_mpi4py}" != "never":
                from mpi4py import MPI
                assert symnmf.info(comm=MPI.COMM_WORLD)["ranks"] == 2
    """,
        2,
    )
    assert output_of(line) == "[30, 40, 50]\n"


def test_a_launcher_of_another_mpi_is_refused_only_where_ranks_should_meet(monkeypatch):
    monkeypatch.setenv("OMPI_COMM_WORLD_SIZE", "4")
    line = script("""
        import pytest, symnmf
        from mpi4py import MPI
        with pytest.raises(ValueError, match="each is rank 0 of 1"):
            symnmf.info(comm=MPI.COMM_WORLD)
        print(symnmf.info()["ranks"])
    """)
    assert output_of(line) == "1\n"


def test_an_mpi4py_of_another_mpi_is_refused(monkeypatch):
    other = "MPICH" if _native.core.mpi_family == "Open MPI" else "Open MPI"
    monkeypatch.setitem(
        sys.modules, "mpi4py.MPI", types.SimpleNamespace(get_vendor=lambda: (other, ()))
    )
    with pytest.raises(ValueError, match="another MPI library"):
        symnmf.info()


def test_a_missing_library_is_named_with_its_package():
    """In a copy of the package whose module asks for an HDF5 that is not there."""
    Path("symnmf").mkdir()
    for part in Path(symnmf.__file__).parent.glob("*.*"):
        content = part.read_bytes()
        Path("symnmf", part.name).write_bytes(content.replace(b"\0libhdf5_m", b"\0libhdf5_X"))
    done = subprocess.run(script("import symnmf"), capture_output=True, text=True)
    assert "libhdf5_X" in done.stderr and "apt-get install libhdf5-mpich-dev`" in done.stderr


@pytest.mark.parametrize(
    "module, outcome",
    [
        ("obstacle = lambda: ''", "chosen"),
        ("obstacle = lambda: 'driver too old'", "the CUDA build cannot run: driver too old"),
        ("raise ImportError('libcuda.so.1: cannot open shared object file')", "libcuda.so.1"),
    ],
)
def test_the_cuda_module_is_taken_only_where_it_finds_a_gpu(monkeypatch, module, outcome):
    """With a Python file in place of the CUDA module."""
    Path("_core_cuda.py").write_text(module)
    monkeypatch.setattr(symnmf, "__path__", [os.getcwd(), *symnmf.__path__])
    monkeypatch.setattr(_native, "gpu_module", _native.gpu_module.__wrapped__)
    chosen, why = _native.choose_module("", "cluster")
    sys.modules.pop("symnmf._core_cuda", None)
    assert outcome in (why if chosen is _native.core else "chosen")
    assert _native.choose_module("cpu", "cluster")[0] is _native.core


def test_the_package_has_the_command():
    line = [sys.executable, "-B", "-m", "symnmf"]
    subprocess.run([*line, "cluster", CLEAN, "-o", "ours"], check=True)
    subprocess.run([*line, "report", "ours"], check=True)
    assert Path("ours/report.html").exists()
    assert (symnmf.load("ours").labels == Result("cluster", CLEAN)["labels"]).all()
