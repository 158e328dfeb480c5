"""Draws matrices from each distribution, and fits them under its own loss, `mse` and `kl`. A factor's
error is 1 minus its cosine with the planted one. It also times the Tweedie loss beside scikit-learn,
and sets the stability of planted factors against that of surplus ones."""

import numpy as np
from sklearn.decomposition import NMF

from distributions import DISPERSIONS, draw, matched_cosines, reference_loss
from harness import Lab, Record, Rows, timed, verdict

PLANTED_K = 4


def factors(lab: Lab, a: np.ndarray, *options: object) -> tuple[Record, np.ndarray, np.ndarray]:
    summary = lab.run("nmf", lab.save(A=a), *options, ranks=1)
    return summary, lab.dataset("W") * lab.dataset("d"), lab.dataset("H").astype(float)


def recovery(lab: Lab, loss: str, seeds: int) -> Record:
    errors: dict[str, list[float]] = {loss: [], "mse": [], "kl": []}
    dispersions, ranks, rises = [], [], []
    for seed in range(seeds):
        planted = draw(loss, k=PLANTED_K, seed=seed)
        for fitted in ("mse", "kl", loss):
            summary, w, h = factors(lab, planted.a, "--k", PLANTED_K, "--loss", fitted)
            errors[fitted].append(1 - matched_cosines(planted, w, h)[1].mean())
        dispersions.append(summary["dispersion"] / DISPERSIONS[loss])
        rises.append(np.diff(lab.dataset("history/objective")).max() / summary["objective"])
        ranks.append(factors(lab, planted.a, "--k", "cv", "--loss", loss)[0]["k"])
    wins = np.less(errors[loss], np.minimum(errors["mse"], errors["kl"])).sum()
    passed = wins == seeds and np.allclose(dispersions, 1, atol=0.2) and set(ranks) == {PLANTED_K}
    return {
        "loss": loss,
        "error: own, mse, kl": [np.mean(values) for values in errors.values()],
        "seeds where its own is best": int(wins),
        "dispersion over the true one": [min(dispersions), max(dispersions)],
        "k by cv": ranks,
        "largest relative rise": max(rises),
        "iterations": summary["iterations"],
        "verdict": verdict(passed),
    }


def beside_scikit(lab: Lab, shape: tuple[int, int], k: int) -> Record:
    """scikit-learn stops by its own rule, and we take as many iterations as reach its loss."""
    a = draw("tweedie", shape, k).a
    model = NMF(k, solver="mu", beta_loss=0.5, random_state=0)
    seconds, w = timed(model.fit_transform, a.astype(np.float32))
    theirs = reference_loss("tweedie", a, w.astype(float) @ model.components_, None)
    line = ("--k", k, "--loss", "tweedie", "--tol", 0, "--max-iter")
    factors(lab, a, *line, 200)
    iterations = 1 + int(np.argmax(lab.dataset("history/objective") <= theirs))
    summary, w, h = factors(lab, a, *line, iterations)
    ours = summary["seconds"]["load"] + summary["seconds"]["solve"]
    return {
        "Tweedie": f"{shape[0]} x {shape[1]}, k = {k}",
        "scikit-learn: iterations, seconds": [model.n_iter_, seconds],
        "symnmf": [iterations, ours],
        "our loss over theirs": reference_loss("tweedie", a, w @ h, None) / theirs,
        "speed-up": seconds / ours,
    }


def stability(lab: Lab, drawn: str, loss: str, seeds: int) -> Record:
    exact, kept, surplus = [], [], []
    for seed in range(seeds):
        planted = draw(drawn, k=PLANTED_K, seed=seed)
        line = ("--loss", loss, "--restarts", 10, "--k")
        exact += factors(lab, planted.a, *line, PLANTED_K)[0]["stability"]
        summary, w, h = factors(lab, planted.a, *line, PLANTED_K + 2)
        partners = matched_cosines(planted, w, h)[0]
        kept += list(np.take(summary["stability"], partners))
        surplus += list(np.delete(summary["stability"], partners))
    return {
        "stability": f"{drawn} data, {loss}",
        "at the planted k: least": min(exact),
        "with two more, planted: least, median": [min(kept), np.median(kept)],
        "surplus: median, most": [np.median(surplus), max(surplus)],
    }


def study(lab: Lab, seeds: int = 5) -> Rows:
    for loss in DISPERSIONS:
        yield recovery(lab, loss, seeds)
    for shape, k in (((1000, 2000), 5), ((2000, 3000), 10), ((2000, 3000), 20)):
        yield beside_scikit(lab, shape, k)
    for drawn, loss in (("gp", "mse"), ("gp", "kl"), ("nb", "nb"), ("gamma", "gamma")):
        yield stability(lab, drawn, loss, seeds)
