#!/usr/bin/env bash
# Installs the last commit into fresh virtual environments, and compares each with the program: as
# a wheel, and from git. On Python 3.11 the wheel is built and run at the lower bounds of its
# dependencies.  from_source.sh PROGRAM PYTHON
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
program=$(realpath "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
unset PYTHONPATH

"$program" cluster "$root/inputs/sample_prices.csv" -q -o theirs
git clone -q "$root" source
"$2" -m venv builder
"$2" - <<'PYTHON'
import pathlib, sys, tomllib
project = tomllib.loads(pathlib.Path("source/pyproject.toml").read_text())
for name, needs in (("build", project["build-system"]["requires"]), ("run", project["project"]["dependencies"])):
    pathlib.Path(name + ".txt").write_text("\n".join(needs).replace(">=", "==") if sys.version_info < (3, 12) else "")
PYTHON
PIP_CONSTRAINT=$work/build.txt builder/bin/pip wheel -q --no-deps ./source
rm -rf source builder
export PIP_CONSTRAINT=$work/run.txt
for package in ./symnmf-*.whl "git+file://$root"; do
  rm -rf venv ours
  "$2" -m venv venv
  venv/bin/pip install -q "$package"
  venv/bin/symnmf cluster "$root/inputs/sample_prices.csv" -q -o ours
  venv/bin/symnmf report ours
  cmp ours/labels.csv theirs/labels.csv
  venv/bin/python - "$root/inputs/sample_prices.csv" <<'PYTHON'
import sys, pandas, symnmf
prices = pandas.read_csv(sys.argv[1], index_col=0, parse_dates=True)
fit = symnmf.cluster(prices)
assert fit.labels.equals(symnmf.load("theirs").labels) and "<figure" in fit.report()
prices.to_parquet("prices.parquet")
assert symnmf.cluster("prices.parquet").labels.equals(fit.labels)
assert symnmf.ClusterCovariance().fit(prices.pct_change()[1:]).covariance_.shape == (24, 24)
assert symnmf.SymNMF(4).fit(prices.pct_change().corr()).n_components_ == 4
assert symnmf.NMF(2).fit_transform(prices).shape == (len(prices), 2)
for result in (symnmf.monitor(prices, window=60), symnmf.risk(prices, portfolio={"AKX": 1}), symnmf.nmf(prices, 2)):
    assert "<figure" in result.report()
PYTHON
  venv/bin/symnmf cluster prices.parquet -q -o ours
  cmp ours/labels.csv theirs/labels.csv
  echo "$package gives the program's labels, with $(venv/bin/python -V) and $(venv/bin/pip freeze | grep -iE '^(numpy|pandas)' | xargs)"
  unset PIP_CONSTRAINT
done
