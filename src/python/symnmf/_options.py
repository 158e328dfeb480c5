"""The keywords of each function, for editors and type checkers. None stands for the default.

`make python-options` writes this file from src/tasks/options/option_rows.cpp.
"""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict

import pandas as pd

Path: TypeAlias = str | os.PathLike[str]
Holdings: TypeAlias = pd.Series | pd.DataFrame | Mapping[Any, Any] | Path
Period: TypeAlias = str | Sequence[Any]
Penalty: TypeAlias = float | Sequence[float | None]
DateOrder: TypeAlias = Literal["auto", "day-first", "month-first"]
Decimal: TypeAlias = Literal["auto", "point", "comma"]
Device: TypeAlias = Literal["auto", "cpu", "h100", "gb200"]
Engine: TypeAlias = Literal["auto", "simd", "team", "cublas"]
FactorValues: TypeAlias = Literal["auto", "prices", "returns", "percent"]
Layout: TypeAlias = Literal["auto", "time-by-instruments", "instruments-by-time", "long"]
Loss: TypeAlias = Literal[
    "mse", "kl", "huber", "mae", "gamma", "inverse-gaussian", "tweedie", "nb", "gp"
]
Market: TypeAlias = Literal["remove", "keep"]
Matrix: TypeAlias = Literal["auto", "similarity", "covariance", "distance"]
Measure: TypeAlias = Literal["spearman", "pearson", "tpdm", "losses"]
MembershipRule: TypeAlias = Literal["moves", "stability"]
Method: TypeAlias = Literal["krylov", "randomized"]
Model: TypeAlias = Literal["sectors", "mixing", "mixing-tail"]
Precision: TypeAlias = Literal["auto", "fp32", "tf32"]
Resource: TypeAlias = Literal["auto", "cpu", "gpu"]
ReturnType: TypeAlias = Literal["simple", "log", "difference"]
RiskFree: TypeAlias = Literal["auto", "subtract", "ignore"]
Solver: TypeAlias = Literal["subspace", "adaptgrow", "adagrad", "svrg", "kmeans"]
Splits: TypeAlias = Literal["auto", "warn", "mask", "repair"]
Storage: TypeAlias = Literal[
    "auto", "rows", "packed", "gram", "recompute", "stream", "sparse", "sampled"
]
TailMargins: TypeAlias = Literal["ranks", "raw"]
Transform: TypeAlias = Literal["positive", "absolute", "squared", "signed", "neighbours"]
Values: TypeAlias = Literal["auto", "prices", "returns", "percent"]


class ClusterOptions(TypedDict, total=False):
    output: Path | None
    """The folder for the results."""
    resume: bool | None
    """Continue the work that is stored in the output folder."""
    seed: int | None
    """The random seed of the solver and of planted data. The default is 0."""
    measure: Measure | None
    """The measure of dependence. The default is spearman."""
    market: Market | None
    """Whether the mean return of all instruments is removed before correlating. The default is
    remove."""
    transform: Transform | None
    """The function applied to each correlation; neighbours keeps only each instrument's largest.
    The default is positive."""
    neighbours: int | None
    """The size N of the neighbour graph: the r-th nearest has weight exp(-r/N), up to r = 4N. The
    default is 10."""
    tail_index: float | None
    """The tail index alpha of the tail pairwise dependence matrix (TPDM). The default is 2."""
    tail_fraction: float | None
    """The share of observations that the TPDM counts as the joint tail. The default is 0.1."""
    tail_margins: TailMargins | None
    """Whether the TPDM ranks losses first. The default is ranks."""
    solver: Solver | None
    """The method that fits the loadings. The default is subspace."""
    tol: float | None
    """The stopping tolerance. The default is 0.0001."""
    restarts: int | None
    """The number of runs from different seeds, of which the lowest error is kept. The default is
    1."""
    lr: float | None
    """AdaGrad's step size; by default half the mean of the start."""
    phi: float | None
    """The share of the matrix that a stochastic step reads; by default 0.5, or chosen by the
    gap."""
    gap_threshold: float | None
    """The spectral gap from which adaptgrow starts with full steps. The default is 5."""
    crossover: int | None
    """The number of instruments up to which adaptgrow starts with full steps. The default is
    100000."""
    l1: float | None
    """The penalty on the sum of the loadings. The default is 0."""
    l2: float | None
    """The penalty on half the squared norm of the loadings. The default is 0."""
    upper_bound: float | None
    """The largest loading allowed."""
    max_passes: int | None
    """The limit on passes over the matrix; by default 100 for subspace, or more if they are
    cheap."""
    max_iter: int | None
    """The limit on iterations. The default is 2000."""
    inertia: float | None
    """How much closer another cluster must be to change an earlier label; by default
    2.2/sqrt(days)."""
    skip_diagonal: bool | None
    """Leave the diagonal out of the fit."""
    hierarchy: bool | None
    """Split recursively in two; k then limits the number of leaves."""
    min_size: int | None
    """The least size of either side of a split. The default is 5."""
    min_separation: float | None
    """The least separation of a split: 1 - mean dependence across it / within its sides. The
    default is 0.1."""
    checkpoint_interval: float | None
    """The seconds between checkpoints. The default is 300."""
    resamples: int | None
    """The number of refits on random thirds of the days, which give each label a confidence; try
    24. The default is 0."""
    decimal: Decimal | None
    """The decimal mark. The default is auto."""
    encoding: str | None
    """The encoding of text that is not UTF-8, such as gbk, cp1252 or utf-16."""
    values: Values | None
    """Whether the numbers are prices, returns or percent returns. The default is auto."""
    layout: Layout | None
    """What the rows and columns of the table stand for. The default is auto."""
    date_order: DateOrder | None
    """The order of day and month in dates such as 01/02/2024. The default is auto."""
    return_type: ReturnType | None
    """How prices become returns; difference is for yields, spreads and back-adjusted futures. The
    default is simple."""
    splits: Splits | None
    """auto divides out splits if the file shows itself unadjusted; repair says that it is, mask
    makes them gaps, and warn only names them. The default is auto."""
    date_column: str | int | None
    """The column of dates, by its heading or its number from 1."""
    ticker_column: str | int | None
    """The column of tickers."""
    value_column: str | int | None
    """The column of values in a long table, or the field in a wide one."""
    where: str | Sequence[str] | None
    """Read only such rows; commas join several."""
    horizon: int | None
    """The number of days that are compounded into one return. The default is 1."""
    model: Model | None
    """The model that generates planted data. The default is sectors."""
    groups: int | None
    """The number of planted groups. The default is 24."""
    observations: int | None
    """The number of planted returns; by default 2000, 11960 for monitor and 40000 for mixing."""
    storage: Storage | None
    """How the dependence matrix is held; every mode but sampled is exact. The default is auto."""
    landmarks: int | None
    """The number of instruments that sampled storage solves on; by default 64 a cluster, or 32 in a
    monitor."""
    quiet: bool | None
    """Print only warnings and errors."""
    resource: Resource | None
    """The processor to run on; this overrides SYMNMF_RESOURCE, which overrides the deck. The
    default is auto."""
    threads: int | None
    """The threads of each rank; by default OMP_NUM_THREADS, or else its share of the cores."""
    engine: Engine | None
    """The implementation of matrix products. The default is auto."""
    precision: Precision | None
    """The precision of the products with the dependence matrix, and of its tiles. The default is
    auto."""
    config: Path | None
    """A TOML deck of options, which keywords override."""


class FactorOptions(TypedDict, total=False):
    output: Path | None
    """The folder for the results."""
    resume: bool | None
    """Continue the work that is stored in the output folder."""
    seed: int | None
    """The random seed of the solver and of planted data. The default is 0."""
    solver: Solver | None
    """The method that fits the loadings. The default is subspace."""
    tol: float | None
    """The stopping tolerance. The default is 0.0001."""
    restarts: int | None
    """The number of runs from different seeds, of which the lowest error is kept. The default is
    1."""
    lr: float | None
    """AdaGrad's step size; by default half the mean of the start."""
    phi: float | None
    """The share of the matrix that a stochastic step reads; by default 0.5, or chosen by the
    gap."""
    gap_threshold: float | None
    """The spectral gap from which adaptgrow starts with full steps. The default is 5."""
    crossover: int | None
    """The number of instruments up to which adaptgrow starts with full steps. The default is
    100000."""
    l1: float | None
    """The penalty on the sum of the loadings. The default is 0."""
    l2: float | None
    """The penalty on half the squared norm of the loadings. The default is 0."""
    upper_bound: float | None
    """The largest loading allowed."""
    max_passes: int | None
    """The limit on passes over the matrix; by default 100 for subspace, or more if they are
    cheap."""
    max_iter: int | None
    """The limit on iterations. The default is 2000."""
    inertia: float | None
    """How much closer another cluster must be to change an earlier label; by default
    2.2/sqrt(days)."""
    skip_diagonal: bool | None
    """Leave the diagonal out of the fit."""
    hierarchy: bool | None
    """Split recursively in two; k then limits the number of leaves."""
    min_size: int | None
    """The least size of either side of a split. The default is 5."""
    min_separation: float | None
    """The least separation of a split: 1 - mean dependence across it / within its sides. The
    default is 0.1."""
    checkpoint_interval: float | None
    """The seconds between checkpoints. The default is 300."""
    decimal: Decimal | None
    """The decimal mark. The default is auto."""
    encoding: str | None
    """The encoding of text that is not UTF-8, such as gbk, cp1252 or utf-16."""
    matrix: Matrix | None
    """What the matrix holds; a covariance or a distance is converted. The default is auto."""
    storage: Storage | None
    """How the dependence matrix is held; every mode but sampled is exact. The default is auto."""
    landmarks: int | None
    """The number of instruments that sampled storage solves on; by default 64 a cluster, or 32 in a
    monitor."""
    quiet: bool | None
    """Print only warnings and errors."""
    resource: Resource | None
    """The processor to run on; this overrides SYMNMF_RESOURCE, which overrides the deck. The
    default is auto."""
    threads: int | None
    """The threads of each rank; by default OMP_NUM_THREADS, or else its share of the cores."""
    engine: Engine | None
    """The implementation of matrix products. The default is auto."""
    precision: Precision | None
    """The precision of the products with the dependence matrix, and of its tiles. The default is
    auto."""
    config: Path | None
    """A TOML deck of options, which keywords override."""


class MonitorOptions(TypedDict, total=False):
    output: Path | None
    """The folder for the results."""
    resume: bool | None
    """Continue the work that is stored in the output folder."""
    seed: int | None
    """The random seed of the solver and of planted data. The default is 0."""
    measure: Measure | Sequence[Measure] | str | None
    """The measures of dependence: any of spearman, pearson, tpdm, losses, separated by commas. The
    default is spearman,losses."""
    market: Market | None
    """Whether the mean return of all instruments is removed before correlating. The default is
    remove."""
    transform: Transform | None
    """The function applied to each correlation; neighbours keeps only each instrument's largest.
    The default is positive."""
    neighbours: int | None
    """The size N of the neighbour graph: the r-th nearest has weight exp(-r/N), up to r = 4N. The
    default is 10."""
    tail_index: float | None
    """The tail index alpha of the tail pairwise dependence matrix (TPDM). The default is 2."""
    tail_fraction: float | None
    """The share of observations that the TPDM counts as the joint tail. The default is 0.1."""
    tail_margins: TailMargins | None
    """Whether the TPDM ranks losses first. The default is ranks."""
    solver: Solver | None
    """The method that fits the loadings. The default is subspace."""
    tol: float | None
    """The stopping tolerance. The default is 0.0001."""
    restarts: int | None
    """The number of runs from different seeds, of which the lowest error is kept. The default is
    1."""
    lr: float | None
    """AdaGrad's step size; by default half the mean of the start."""
    phi: float | None
    """The share of the matrix that a stochastic step reads; by default 0.5, or chosen by the
    gap."""
    gap_threshold: float | None
    """The spectral gap from which adaptgrow starts with full steps. The default is 5."""
    crossover: int | None
    """The number of instruments up to which adaptgrow starts with full steps. The default is
    100000."""
    l1: float | None
    """The penalty on the sum of the loadings. The default is 0."""
    l2: float | None
    """The penalty on half the squared norm of the loadings. The default is 0."""
    upper_bound: float | None
    """The largest loading allowed."""
    max_passes: int | None
    """The limit on passes over the matrix; by default 100 for subspace, or more if they are
    cheap."""
    max_iter: int | None
    """The limit on iterations. The default is 2000."""
    window: int | None
    """The observations in a window; by default 250, or 2000 for planted data."""
    stride: int | None
    """The observations between windows; by default a fiftieth of the window."""
    loadings: bool | None
    """Keep every window's loadings."""
    inertia: float | None
    """How much closer another cluster must be to change an earlier label; by default
    2.2/sqrt(days)."""
    false_alarm_rate: float | None
    """The chance of a false alarm, for each window and kind of alarm. The default is 0.005."""
    membership_rule: MembershipRule | None
    """The test for changed membership: moves counts instruments, and stability is the published
    rule. The default is moves."""
    decimal: Decimal | None
    """The decimal mark. The default is auto."""
    encoding: str | None
    """The encoding of text that is not UTF-8, such as gbk, cp1252 or utf-16."""
    values: Values | None
    """Whether the numbers are prices, returns or percent returns. The default is auto."""
    layout: Layout | None
    """What the rows and columns of the table stand for. The default is auto."""
    date_order: DateOrder | None
    """The order of day and month in dates such as 01/02/2024. The default is auto."""
    return_type: ReturnType | None
    """How prices become returns; difference is for yields, spreads and back-adjusted futures. The
    default is simple."""
    splits: Splits | None
    """auto divides out splits if the file shows itself unadjusted; repair says that it is, mask
    makes them gaps, and warn only names them. The default is auto."""
    date_column: str | int | None
    """The column of dates, by its heading or its number from 1."""
    ticker_column: str | int | None
    """The column of tickers."""
    value_column: str | int | None
    """The column of values in a long table, or the field in a wide one."""
    where: str | Sequence[str] | None
    """Read only such rows; commas join several."""
    horizon: int | None
    """The number of days that are compounded into one return. The default is 1."""
    model: Model | None
    """The model that generates planted data. The default is sectors."""
    groups: int | None
    """The number of planted groups. The default is 24."""
    observations: int | None
    """The number of planted returns; by default 2000, 11960 for monitor and 40000 for mixing."""
    storage: Storage | None
    """How the dependence matrix is held; every mode but sampled is exact. The default is auto."""
    landmarks: int | None
    """The number of instruments that sampled storage solves on; by default 64 a cluster, or 32 in a
    monitor."""
    quiet: bool | None
    """Print only warnings and errors."""
    resource: Resource | None
    """The processor to run on; this overrides SYMNMF_RESOURCE, which overrides the deck. The
    default is auto."""
    threads: int | None
    """The threads of each rank; by default OMP_NUM_THREADS, or else its share of the cores."""
    engine: Engine | None
    """The implementation of matrix products. The default is auto."""
    precision: Precision | None
    """The precision of the products with the dependence matrix, and of its tiles. The default is
    auto."""
    config: Path | None
    """A TOML deck of options, which keywords override."""


class RiskOptions(TypedDict, total=False):
    half_life: float | None
    """The age in days at which a return has half its weight; 0 weighs all days alike. The default
    is 120."""
    backtest: bool | None
    """Walk forward through the input, and score the forecasts by year."""
    level: float | None
    """The confidence level of value at risk and expected shortfall; by default 0.99."""
    benchmark: Holdings | None
    """The benchmark for tracking error and beta: a table of weights, or one ticker."""
    nav: float | None
    """The net asset value, by which holdings in shares or money are divided."""
    forecast_days: int | None
    """The horizon of the forecast, in days. The default is 1."""
    scenario: Period | Sequence[Period] | None
    """Dates over which today's holdings are replayed; there may be several."""
    shock: str | Sequence[str] | Mapping[str, float] | None
    """One factor's return, with the others at their expected values; there may be several."""
    group_by: Holdings | None
    """A table of tickers and groups, by which the risk is broken down."""
    output: Path | None
    """The folder for the results."""
    resume: bool | None
    """Continue the work that is stored in the output folder."""
    seed: int | None
    """The random seed of the solver and of planted data. The default is 0."""
    measure: Measure | None
    """The measure of dependence. The default is spearman."""
    market: Market | None
    """Whether the mean return of all instruments is removed before correlating. The default is
    remove."""
    transform: Transform | None
    """The function applied to each correlation; neighbours keeps only each instrument's largest.
    The default is positive."""
    neighbours: int | None
    """The size N of the neighbour graph: the r-th nearest has weight exp(-r/N), up to r = 4N. The
    default is 10."""
    tail_index: float | None
    """The tail index alpha of the tail pairwise dependence matrix (TPDM). The default is 2."""
    tail_fraction: float | None
    """The share of observations that the TPDM counts as the joint tail. The default is 0.1."""
    tail_margins: TailMargins | None
    """Whether the TPDM ranks losses first. The default is ranks."""
    solver: Solver | None
    """The method that fits the loadings. The default is subspace."""
    tol: float | None
    """The stopping tolerance. The default is 0.0001."""
    restarts: int | None
    """The number of runs from different seeds, of which the lowest error is kept. The default is
    1."""
    lr: float | None
    """AdaGrad's step size; by default half the mean of the start."""
    phi: float | None
    """The share of the matrix that a stochastic step reads; by default 0.5, or chosen by the
    gap."""
    gap_threshold: float | None
    """The spectral gap from which adaptgrow starts with full steps. The default is 5."""
    crossover: int | None
    """The number of instruments up to which adaptgrow starts with full steps. The default is
    100000."""
    l1: float | None
    """The penalty on the sum of the loadings. The default is 0."""
    l2: float | None
    """The penalty on half the squared norm of the loadings. The default is 0."""
    upper_bound: float | None
    """The largest loading allowed."""
    max_passes: int | None
    """The limit on passes over the matrix; by default 100 for subspace, or more if they are
    cheap."""
    max_iter: int | None
    """The limit on iterations. The default is 2000."""
    inertia: float | None
    """How much closer another cluster must be to change an earlier label; by default
    2.2/sqrt(days)."""
    skip_diagonal: bool | None
    """Leave the diagonal out of the fit."""
    hierarchy: bool | None
    """Split recursively in two; k then limits the number of leaves."""
    min_size: int | None
    """The least size of either side of a split. The default is 5."""
    min_separation: float | None
    """The least separation of a split: 1 - mean dependence across it / within its sides. The
    default is 0.1."""
    checkpoint_interval: float | None
    """The seconds between checkpoints. The default is 300."""
    resamples: int | None
    """The number of refits on random thirds of the days, which give each label a confidence; try
    24. The default is 0."""
    decimal: Decimal | None
    """The decimal mark. The default is auto."""
    encoding: str | None
    """The encoding of text that is not UTF-8, such as gbk, cp1252 or utf-16."""
    values: Values | None
    """Whether the numbers are prices, returns or percent returns. The default is auto."""
    layout: Layout | None
    """What the rows and columns of the table stand for. The default is auto."""
    date_order: DateOrder | None
    """The order of day and month in dates such as 01/02/2024. The default is auto."""
    return_type: ReturnType | None
    """How prices become returns; difference is for yields, spreads and back-adjusted futures. The
    default is simple."""
    splits: Splits | None
    """auto divides out splits if the file shows itself unadjusted; repair says that it is, mask
    makes them gaps, and warn only names them. The default is auto."""
    date_column: str | int | None
    """The column of dates, by its heading or its number from 1."""
    ticker_column: str | int | None
    """The column of tickers."""
    value_column: str | int | None
    """The column of values in a long table, or the field in a wide one."""
    where: str | Sequence[str] | None
    """Read only such rows; commas join several."""
    horizon: int | None
    """The number of days that are compounded into one return. The default is 1."""
    model: Model | None
    """The model that generates planted data. The default is sectors."""
    groups: int | None
    """The number of planted groups. The default is 24."""
    observations: int | None
    """The number of planted returns; by default 2000, 11960 for monitor and 40000 for mixing."""
    storage: Storage | None
    """How the dependence matrix is held; every mode but sampled is exact. The default is auto."""
    landmarks: int | None
    """The number of instruments that sampled storage solves on; by default 64 a cluster, or 32 in a
    monitor."""
    quiet: bool | None
    """Print only warnings and errors."""
    resource: Resource | None
    """The processor to run on; this overrides SYMNMF_RESOURCE, which overrides the deck. The
    default is auto."""
    threads: int | None
    """The threads of each rank; by default OMP_NUM_THREADS, or else its share of the cores."""
    engine: Engine | None
    """The implementation of matrix products. The default is auto."""
    precision: Precision | None
    """The precision of the products with the dependence matrix, and of its tiles. The default is
    auto."""
    config: Path | None
    """A TOML deck of options, which keywords override."""


class PortfolioOptions(TypedDict, total=False):
    output: Path | None
    """The folder for the results."""
    level: float | None
    """The confidence level of value at risk and expected shortfall; by default 0.99."""
    benchmark: Holdings | None
    """The benchmark for tracking error and beta: a table of weights, or one ticker."""
    nav: float | None
    """The net asset value, by which holdings in shares or money are divided."""
    forecast_days: int | None
    """The horizon of the forecast, in days. The default is 1."""
    scenario: Period | Sequence[Period] | None
    """Dates over which today's holdings are replayed; there may be several."""
    shock: str | Sequence[str] | Mapping[str, float] | None
    """One factor's return, with the others at their expected values; there may be several."""
    group_by: Holdings | None
    """A table of tickers and groups, by which the risk is broken down."""
    decimal: Decimal | None
    """The decimal mark. The default is auto."""
    encoding: str | None
    """The encoding of text that is not UTF-8, such as gbk, cp1252 or utf-16."""
    quiet: bool | None
    """Print only warnings and errors."""
    resource: Resource | None
    """The processor to run on; this overrides SYMNMF_RESOURCE, which overrides the deck. The
    default is auto."""
    threads: int | None
    """The threads of each rank; by default OMP_NUM_THREADS, or else its share of the cores."""
    engine: Engine | None
    """The implementation of matrix products. The default is auto."""
    precision: Precision | None
    """The precision of the products with the dependence matrix, and of its tiles. The default is
    auto."""
    config: Path | None
    """A TOML deck of options, which keywords override."""


class AssignOptions(TypedDict, total=False):
    output: Path | None
    """The folder for the results."""
    seed: int | None
    """The random seed of the solver and of planted data. The default is 0."""
    decimal: Decimal | None
    """The decimal mark. The default is auto."""
    encoding: str | None
    """The encoding of text that is not UTF-8, such as gbk, cp1252 or utf-16."""
    values: Values | None
    """Whether the numbers are prices, returns or percent returns. The default is auto."""
    layout: Layout | None
    """What the rows and columns of the table stand for. The default is auto."""
    date_order: DateOrder | None
    """The order of day and month in dates such as 01/02/2024. The default is auto."""
    return_type: ReturnType | None
    """How prices become returns; difference is for yields, spreads and back-adjusted futures. The
    default is simple."""
    splits: Splits | None
    """auto divides out splits if the file shows itself unadjusted; repair says that it is, mask
    makes them gaps, and warn only names them. The default is auto."""
    date_column: str | int | None
    """The column of dates, by its heading or its number from 1."""
    ticker_column: str | int | None
    """The column of tickers."""
    value_column: str | int | None
    """The column of values in a long table, or the field in a wide one."""
    where: str | Sequence[str] | None
    """Read only such rows; commas join several."""
    horizon: int | None
    """The number of days that are compounded into one return. The default is 1."""
    model: Model | None
    """The model that generates planted data. The default is sectors."""
    groups: int | None
    """The number of planted groups. The default is 24."""
    observations: int | None
    """The number of planted returns; by default 2000, 11960 for monitor and 40000 for mixing."""
    quiet: bool | None
    """Print only warnings and errors."""
    resource: Resource | None
    """The processor to run on; this overrides SYMNMF_RESOURCE, which overrides the deck. The
    default is auto."""
    threads: int | None
    """The threads of each rank; by default OMP_NUM_THREADS, or else its share of the cores."""
    engine: Engine | None
    """The implementation of matrix products. The default is auto."""
    precision: Precision | None
    """The precision of the products with the dependence matrix, and of its tiles. The default is
    auto."""
    config: Path | None
    """A TOML deck of options, which keywords override."""


class PcaOptions(TypedDict, total=False):
    output: Path | None
    """The folder for the results."""
    seed: int | None
    """The random seed of the solver and of planted data. The default is 0."""
    correlation: bool | None
    """Use the correlation instead of the covariance."""
    tol: float | None
    """The tolerance on each eigenpair's relative residual. The default is 1e-05."""
    max_passes: int | None
    """The limit on products with the covariance; by default 100."""
    passes: int | None
    """A fixed number of randomized passes, taken whatever the residual."""
    covariance: bool | None
    """Also write the n x n matrix."""
    decimal: Decimal | None
    """The decimal mark. The default is auto."""
    encoding: str | None
    """The encoding of text that is not UTF-8, such as gbk, cp1252 or utf-16."""
    values: Values | None
    """Whether the numbers are prices, returns or percent returns. The default is auto."""
    layout: Layout | None
    """What the rows and columns of the table stand for. The default is auto."""
    date_order: DateOrder | None
    """The order of day and month in dates such as 01/02/2024. The default is auto."""
    return_type: ReturnType | None
    """How prices become returns; difference is for yields, spreads and back-adjusted futures. The
    default is simple."""
    splits: Splits | None
    """auto divides out splits if the file shows itself unadjusted; repair says that it is, mask
    makes them gaps, and warn only names them. The default is auto."""
    date_column: str | int | None
    """The column of dates, by its heading or its number from 1."""
    ticker_column: str | int | None
    """The column of tickers."""
    value_column: str | int | None
    """The column of values in a long table, or the field in a wide one."""
    where: str | Sequence[str] | None
    """Read only such rows; commas join several."""
    horizon: int | None
    """The number of days that are compounded into one return. The default is 1."""
    model: Model | None
    """The model that generates planted data. The default is sectors."""
    groups: int | None
    """The number of planted groups. The default is 24."""
    observations: int | None
    """The number of planted returns; by default 2000, 11960 for monitor and 40000 for mixing."""
    quiet: bool | None
    """Print only warnings and errors."""
    resource: Resource | None
    """The processor to run on; this overrides SYMNMF_RESOURCE, which overrides the deck. The
    default is auto."""
    threads: int | None
    """The threads of each rank; by default OMP_NUM_THREADS, or else its share of the cores."""
    engine: Engine | None
    """The implementation of matrix products. The default is auto."""
    precision: Precision | None
    """The precision of the products with the dependence matrix, and of its tiles. The default is
    auto."""
    config: Path | None
    """A TOML deck of options, which keywords override."""


class NmfOptions(TypedDict, total=False):
    output: Path | None
    """The folder for the results."""
    resume: bool | None
    """Continue the work that is stored in the output folder."""
    seed: int | None
    """The random seed of the start, and of the entries that cv hides. The default is 0."""
    loss: Loss | None
    """The loss: squared, robust or absolute error, or the likelihood of a distribution. The default
    is mse."""
    huber_delta: float | None
    """The error at which Huber's loss turns linear; by default a quarter of the positive entries'
    geometric mean."""
    tweedie_power: float | None
    """The power of the mean to which the Tweedie variance is proportional; by default 1.5."""
    restarts: int | None
    """The number of fits from different starts; the best is kept, with the stability of its
    factors. The default is 1."""
    hold_h: bool | None
    """Keep the starting H, and find only W."""
    l1: Penalty | None
    """The penalty on the sum of the entries."""
    l2: Penalty | None
    """The penalty on half the sum of the squared entries."""
    l21: Penalty | None
    """The penalty on the sum of the factors' lengths, which removes whole factors."""
    angular: Penalty | None
    """The penalty on the sum of the cosines between factors."""
    graph_weight: Penalty | None
    """The penalty on half the graph's Laplacian form; by default 1."""
    upper_bound: Penalty | None
    """The largest entry allowed."""
    hierarchy: bool | None
    """Split recursively in two; k then limits the number of leaves."""
    min_size: int | None
    """The least size of either side of a split. The default is 5."""
    min_separation: float | None
    """The least separation of a split: 1 - the cosine of the two sides' mean rows. The default is
    0.1."""
    tol: float | None
    """The tolerance on the objective's relative change; 0 runs every iteration. The default is
    1e-05."""
    max_iter: int | None
    """The limit on iterations, each of which is one pass over the matrix. The default is 500."""
    checkpoint_interval: float | None
    """The seconds between checkpoints. The default is 300."""
    decimal: Decimal | None
    """The decimal mark. The default is auto."""
    encoding: str | None
    """The encoding of text that is not UTF-8, such as gbk, cp1252 or utf-16."""
    storage: Storage | None
    """How the matrix is held: rows keeps it in memory, and stream reads it on each pass. The
    default is auto."""
    quiet: bool | None
    """Print only warnings and errors."""
    resource: Resource | None
    """The processor to run on; this overrides SYMNMF_RESOURCE, which overrides the deck. The
    default is auto."""
    threads: int | None
    """The threads of each rank; by default OMP_NUM_THREADS, or else its share of the cores."""
    engine: Engine | None
    """The implementation of matrix products. The default is auto."""
    precision: Precision | None
    """The precision of the products with the dependence matrix, and of its tiles. The default is
    auto."""
    config: Path | None
    """A TOML deck of options, which keywords override."""


class SvdOptions(TypedDict, total=False):
    output: Path | None
    """The folder for the results."""
    seed: int | None
    """The random seed of the start. The default is 0."""
    method: Method | None
    """krylov iterates to the tolerance, and randomized takes a fixed number of passes. The default
    is krylov."""
    center: bool | None
    """Take out each column's mean, without making a sparse matrix dense."""
    tol: float | None
    """The tolerance on each triplet's relative residual. The default is 0.0001."""
    max_passes: int | None
    """The limit on products with A A'; by default 300, or 6 for randomized."""
    decimal: Decimal | None
    """The decimal mark. The default is auto."""
    encoding: str | None
    """The encoding of text that is not UTF-8, such as gbk, cp1252 or utf-16."""
    storage: Storage | None
    """How the matrix is held: rows keeps it in memory, and stream reads it on each pass. The
    default is auto."""
    quiet: bool | None
    """Print only warnings and errors."""
    resource: Resource | None
    """The processor to run on; this overrides SYMNMF_RESOURCE, which overrides the deck. The
    default is auto."""
    threads: int | None
    """The threads of each rank; by default OMP_NUM_THREADS, or else its share of the cores."""
    engine: Engine | None
    """The implementation of matrix products. The default is auto."""
    precision: Precision | None
    """The precision of the products with the dependence matrix, and of its tiles. The default is
    auto."""
    config: Path | None
    """A TOML deck of options, which keywords override."""


class RegressOptions(TypedDict, total=False):
    output: Path | None
    """The folder for the results."""
    seed: int | None
    """The random seed of the solver and of planted data. The default is 0."""
    factor_values: FactorValues | None
    """What the numbers in a file of factors are. The default is auto."""
    risk_free: RiskFree | None
    """Whether a column RF among the factors is subtracted from the returns, or passed over. The
    default is auto."""
    alpha: float | None
    """The elastic net's penalty; 0 is least squares. The default is 0."""
    l1_ratio: float | None
    """The mix of the penalty: 0 is ridge, and 1 is the lasso. The default is 0.5."""
    shuffle: bool | None
    """Take the factors in a new random order on each sweep."""
    decimal: Decimal | None
    """The decimal mark. The default is auto."""
    encoding: str | None
    """The encoding of text that is not UTF-8, such as gbk, cp1252 or utf-16."""
    values: Values | None
    """Whether the numbers are prices, returns or percent returns. The default is auto."""
    layout: Layout | None
    """What the rows and columns of the table stand for. The default is auto."""
    date_order: DateOrder | None
    """The order of day and month in dates such as 01/02/2024. The default is auto."""
    return_type: ReturnType | None
    """How prices become returns; difference is for yields, spreads and back-adjusted futures. The
    default is simple."""
    splits: Splits | None
    """auto divides out splits if the file shows itself unadjusted; repair says that it is, mask
    makes them gaps, and warn only names them. The default is auto."""
    date_column: str | int | None
    """The column of dates, by its heading or its number from 1."""
    ticker_column: str | int | None
    """The column of tickers."""
    value_column: str | int | None
    """The column of values in a long table, or the field in a wide one."""
    where: str | Sequence[str] | None
    """Read only such rows; commas join several."""
    horizon: int | None
    """The number of days that are compounded into one return. The default is 1."""
    model: Model | None
    """The model that generates planted data. The default is sectors."""
    groups: int | None
    """The number of planted groups. The default is 24."""
    observations: int | None
    """The number of planted returns; by default 2000, 11960 for monitor and 40000 for mixing."""
    quiet: bool | None
    """Print only warnings and errors."""
    resource: Resource | None
    """The processor to run on; this overrides SYMNMF_RESOURCE, which overrides the deck. The
    default is auto."""
    threads: int | None
    """The threads of each rank; by default OMP_NUM_THREADS, or else its share of the cores."""
    engine: Engine | None
    """The implementation of matrix products. The default is auto."""
    precision: Precision | None
    """The precision of the products with the dependence matrix, and of its tiles. The default is
    auto."""
    config: Path | None
    """A TOML deck of options, which keywords override."""


class MatrixOptions(TypedDict, total=False):
    seed: int | None
    """The random seed of the solver and of planted data. The default is 0."""
    measure: Measure | None
    """The measure of dependence. The default is spearman."""
    market: Market | None
    """Whether the mean return of all instruments is removed before correlating. The default is
    remove."""
    transform: Transform | None
    """The function applied to each correlation; neighbours keeps only each instrument's largest.
    The default is positive."""
    neighbours: int | None
    """The size N of the neighbour graph: the r-th nearest has weight exp(-r/N), up to r = 4N. The
    default is 10."""
    tail_index: float | None
    """The tail index alpha of the tail pairwise dependence matrix (TPDM). The default is 2."""
    tail_fraction: float | None
    """The share of observations that the TPDM counts as the joint tail. The default is 0.1."""
    tail_margins: TailMargins | None
    """Whether the TPDM ranks losses first. The default is ranks."""
    decimal: Decimal | None
    """The decimal mark. The default is auto."""
    encoding: str | None
    """The encoding of text that is not UTF-8, such as gbk, cp1252 or utf-16."""
    values: Values | None
    """Whether the numbers are prices, returns or percent returns. The default is auto."""
    layout: Layout | None
    """What the rows and columns of the table stand for. The default is auto."""
    date_order: DateOrder | None
    """The order of day and month in dates such as 01/02/2024. The default is auto."""
    return_type: ReturnType | None
    """How prices become returns; difference is for yields, spreads and back-adjusted futures. The
    default is simple."""
    splits: Splits | None
    """auto divides out splits if the file shows itself unadjusted; repair says that it is, mask
    makes them gaps, and warn only names them. The default is auto."""
    date_column: str | int | None
    """The column of dates, by its heading or its number from 1."""
    ticker_column: str | int | None
    """The column of tickers."""
    value_column: str | int | None
    """The column of values in a long table, or the field in a wide one."""
    where: str | Sequence[str] | None
    """Read only such rows; commas join several."""
    horizon: int | None
    """The number of days that are compounded into one return. The default is 1."""
    model: Model | None
    """The model that generates planted data. The default is sectors."""
    groups: int | None
    """The number of planted groups. The default is 24."""
    observations: int | None
    """The number of planted returns; by default 2000, 11960 for monitor and 40000 for mixing."""
    quiet: bool | None
    """Print only warnings and errors."""
    resource: Resource | None
    """The processor to run on; this overrides SYMNMF_RESOURCE, which overrides the deck. The
    default is auto."""
    threads: int | None
    """The threads of each rank; by default OMP_NUM_THREADS, or else its share of the cores."""
    engine: Engine | None
    """The implementation of matrix products. The default is auto."""
    precision: Precision | None
    """The precision of the products with the dependence matrix, and of its tiles. The default is
    auto."""
    config: Path | None
    """A TOML deck of options, which keywords override."""


class GenerateOptions(TypedDict, total=False):
    seed: int | None
    """The random seed of the solver and of planted data. The default is 0."""
    model: Model | None
    """The model that generates planted data. The default is sectors."""
    groups: int | None
    """The number of planted groups. The default is 24."""
    observations: int | None
    """The number of planted returns; by default 2000, 11960 for monitor and 40000 for mixing."""
    k: int | None
    """Another name for groups. The default is 24."""
    quiet: bool | None
    """Print only warnings and errors."""
    resource: Resource | None
    """The processor to run on; this overrides SYMNMF_RESOURCE, which overrides the deck. The
    default is auto."""
    threads: int | None
    """The threads of each rank; by default OMP_NUM_THREADS, or else its share of the cores."""
    engine: Engine | None
    """The implementation of matrix products. The default is auto."""
    precision: Precision | None
    """The precision of the products with the dependence matrix, and of its tiles. The default is
    auto."""
    config: Path | None
    """A TOML deck of options, which keywords override."""


class PlanOptions(TypedDict, total=False):
    n: int | None
    """The number of instruments. The default is 2000."""
    ranks: int | None
    """The number of ranks; by default those of this job."""
    device: Device | None
    """Each rank's device; auto is this one. The default is auto."""
    memory: float | None
    """The memory of each rank in GB; by default the device's."""
    stored: bool | None
    """Plan `factor` rather than `cluster`."""
    columns: int | None
    """Plan `nmf` of a matrix with n rows and this many columns."""
    nonzeros: float | None
    """The number of non-zeros, if the matrix of `nmf` is sparse."""
    loss: Loss | None
    """The loss of `nmf`. The default is mse."""
    k: int | str | None
    """The number of clusters, or auto (the broad level), finest, or cv (cross-validated). The
    default is auto."""
    seed: int | None
    """The random seed of the solver and of planted data. The default is 0."""
    measure: Measure | None
    """The measure of dependence. The default is spearman."""
    market: Market | None
    """Whether the mean return of all instruments is removed before correlating. The default is
    remove."""
    transform: Transform | None
    """The function applied to each correlation; neighbours keeps only each instrument's largest.
    The default is positive."""
    neighbours: int | None
    """The size N of the neighbour graph: the r-th nearest has weight exp(-r/N), up to r = 4N. The
    default is 10."""
    tail_index: float | None
    """The tail index alpha of the tail pairwise dependence matrix (TPDM). The default is 2."""
    tail_fraction: float | None
    """The share of observations that the TPDM counts as the joint tail. The default is 0.1."""
    tail_margins: TailMargins | None
    """Whether the TPDM ranks losses first. The default is ranks."""
    solver: Solver | None
    """The method that fits the loadings. The default is subspace."""
    tol: float | None
    """The stopping tolerance. The default is 0.0001."""
    restarts: int | None
    """The number of runs from different seeds, of which the lowest error is kept. The default is
    1."""
    lr: float | None
    """AdaGrad's step size; by default half the mean of the start."""
    phi: float | None
    """The share of the matrix that a stochastic step reads; by default 0.5, or chosen by the
    gap."""
    gap_threshold: float | None
    """The spectral gap from which adaptgrow starts with full steps. The default is 5."""
    crossover: int | None
    """The number of instruments up to which adaptgrow starts with full steps. The default is
    100000."""
    l1: float | None
    """The penalty on the sum of the loadings. The default is 0."""
    l2: float | None
    """The penalty on half the squared norm of the loadings. The default is 0."""
    upper_bound: float | None
    """The largest loading allowed."""
    max_passes: int | None
    """The limit on passes over the matrix; by default 100 for subspace, or more if they are
    cheap."""
    max_iter: int | None
    """The limit on iterations. The default is 2000."""
    init: Path | None
    """Loadings to start from, such as an earlier result.h5."""
    inertia: float | None
    """How much closer another cluster must be to change an earlier label; by default
    2.2/sqrt(days)."""
    skip_diagonal: bool | None
    """Leave the diagonal out of the fit."""
    unknown_pairs: Path | None
    """A table of pairs of instruments to leave out of the fit."""
    hierarchy: bool | None
    """Split recursively in two; k then limits the number of leaves."""
    min_size: int | None
    """The least size of either side of a split. The default is 5."""
    min_separation: float | None
    """The least separation of a split: 1 - mean dependence across it / within its sides. The
    default is 0.1."""
    truth: Path | None
    """Known groups, which name and score the clusters: a table of ticker and group, HDF5 or
    .npy."""
    checkpoint_interval: float | None
    """The seconds between checkpoints. The default is 300."""
    resamples: int | None
    """The number of refits on random thirds of the days, which give each label a confidence; try
    24. The default is 0."""
    decimal: Decimal | None
    """The decimal mark. The default is auto."""
    encoding: str | None
    """The encoding of text that is not UTF-8, such as gbk, cp1252 or utf-16."""
    values: Values | None
    """Whether the numbers are prices, returns or percent returns. The default is auto."""
    layout: Layout | None
    """What the rows and columns of the table stand for. The default is auto."""
    date_order: DateOrder | None
    """The order of day and month in dates such as 01/02/2024. The default is auto."""
    return_type: ReturnType | None
    """How prices become returns; difference is for yields, spreads and back-adjusted futures. The
    default is simple."""
    splits: Splits | None
    """auto divides out splits if the file shows itself unadjusted; repair says that it is, mask
    makes them gaps, and warn only names them. The default is auto."""
    date_column: str | int | None
    """The column of dates, by its heading or its number from 1."""
    ticker_column: str | int | None
    """The column of tickers."""
    value_column: str | int | None
    """The column of values in a long table, or the field in a wide one."""
    where: str | Sequence[str] | None
    """Read only such rows; commas join several."""
    horizon: int | None
    """The number of days that are compounded into one return. The default is 1."""
    model: Model | None
    """The model that generates planted data. The default is sectors."""
    groups: int | None
    """The number of planted groups. The default is 24."""
    observations: int | None
    """The number of planted returns; by default 2000, 11960 for monitor and 40000 for mixing."""
    storage: Storage | None
    """How the dependence matrix is held; every mode but sampled is exact. The default is auto."""
    landmarks: int | None
    """The number of instruments that sampled storage solves on; by default 64 a cluster, or 32 in a
    monitor."""
    quiet: bool | None
    """Print only warnings and errors."""
    resource: Resource | None
    """The processor to run on; this overrides SYMNMF_RESOURCE, which overrides the deck. The
    default is auto."""
    threads: int | None
    """The threads of each rank; by default OMP_NUM_THREADS, or else its share of the cores."""
    engine: Engine | None
    """The implementation of matrix products. The default is auto."""
    precision: Precision | None
    """The precision of the products with the dependence matrix, and of its tiles. The default is
    auto."""
    config: Path | None
    """A TOML deck of options, which keywords override."""


class InfoOptions(TypedDict, total=False):
    quiet: bool | None
    """Print only warnings and errors."""
    resource: Resource | None
    """The processor to run on; this overrides SYMNMF_RESOURCE, which overrides the deck. The
    default is auto."""
    threads: int | None
    """The threads of each rank; by default OMP_NUM_THREADS, or else its share of the cores."""
    engine: Engine | None
    """The implementation of matrix products. The default is auto."""
    precision: Precision | None
    """The precision of the products with the dependence matrix, and of its tiles. The default is
    auto."""
    config: Path | None
    """A TOML deck of options, which keywords override."""
