"""Markets that close hours apart."""

import numpy as np
import pandas as pd
import pytest

from support import Result, ari, csv, market, on_1_and_3_ranks


def world(closes, days=1000):
    """Six industries in markets that close at these thirds of a day."""
    thirds, industry = market([10 * len(closes)] * 6, days=3 * days + 2)
    close = np.resize(closes, len(industry))
    columns = [
        thirds.to_numpy()[c:, i][: 3 * days].reshape(-1, 3).sum(1) for i, c in enumerate(close)
    ]
    frame = pd.DataFrame(np.transpose(columns) / 3**0.5, thirds.index[:days], thirds.columns)
    return frame, industry


@on_1_and_3_ranks
@pytest.mark.parametrize("closes", [[0, 1, 2], [0, 2], [0, 0, 0]])
def test_markets_hours_apart_cluster_by_industry(closes, ranks):
    returns, industry = world(closes)
    result = Result("cluster", csv(returns), ranks=ranks)
    assert ari(industry, result["labels"]) == 1 and result["warnings"] == []
    assert result["summed_days"] == (6 if any(closes) else 1)


def test_a_monitor_and_assign_know_of_time_zones():
    returns, industry = world([0, 1, 2])
    line = ["monitor", csv(returns), "--window", 500, "--stride", 250, "--measure", "spearman"]
    assert min(ari(industry, labels) for labels in Result(*line)["spearman/labels"]) > 0.95
    Result("cluster", csv(returns.iloc[:, 1::2]), out="fit")
    placed = Result("assign", csv(returns.iloc[:, ::2]), "--to", "fit")
    assert ari(industry[::2], placed["labels"]) == 1
