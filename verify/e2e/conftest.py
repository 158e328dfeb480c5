import numpy as np
import pytest

import hard_markets

pytest.register_assert_rewrite("support")


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("SYMNMF_RESOURCE", raising=False)


@pytest.fixture
def groups():
    """prices.csv has four groups, and ten instruments, S0000 to S0009, that follow none."""
    rng = np.random.default_rng(0)
    prices, groups = hard_markets.market(rng, [60, 40, 30, 20], 0.3, days=500)
    prices.iloc[:, :10] = 100 * np.exp(np.cumsum(0.01 * rng.standard_normal((501, 10)), 0))
    prices.to_csv("prices.csv")
    return groups
