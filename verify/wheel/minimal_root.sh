#!/usr/bin/env bash
# Installs a wheel in a fresh Debian root that has only Python, and runs the examples of the README
# and of the Python page there, alone and on two ranks. It needs root.  minimal_root.sh WHEEL
set -euo pipefail
source=$(cd "$(dirname "$0")/../.." && pwd)
root=$(mktemp -d)
trap 'rm -rf --one-file-system "$root"' EXIT
chmod 755 "$root"

debootstrap --variant=minbase --include=python3,python3-venv bookworm "$root" >/dev/null
mkdir -p "$root/home/wheels"
/usr/bin/python3 -m pip download -q --only-binary :all: -d "$root/home/wheels" "$1" mpi4py
cp -r "$source"/{README.md,docs,inputs,verify/python/manual.py} "$root/home"

cat >"$root/home/try.sh" <<'INSIDE'
cd /home
python3 -m venv venv
. venv/bin/activate
SECONDS=0
pip install -q --no-index --find-links wheels symnmf
echo "the wheel and its dependencies install in $SECONDS s, after their download"
python manual.py README.md
symnmf cluster inputs/prices.csv -q -o alone
mpiexec -n 2 symnmf cluster inputs/prices.csv -q -o shared
grep -q '"ranks": 2' shared/summary.json
cmp alone/labels.csv shared/labels.csv
pip install -q --no-index --find-links wheels mpi4py
python manual.py docs/python.md --without skfolio
python -c "import pandas; pandas.read_csv('inputs/prices.csv').to_parquet('prices.parquet')"
symnmf cluster prices.parquet -q -o parquet
cmp alone/labels.csv parquet/labels.csv
echo "the examples run, alone and on two ranks"
INSIDE
# The mounts end with this namespace.
# shellcheck disable=SC2016
unshare --mount bash -ec 'for folder in proc sys dev; do mount --rbind "/$folder" "$0/$folder"; done
  env -i PATH=/usr/bin:/bin HOME=/home "$(command -v chroot)" "$0" bash -e /home/try.sh' "$root"
