#!/usr/bin/env bash
# Submits the CPU script to a private SLURM of three nodes, and stops it in every way that a cluster
# would. Needs root.  test_slurm.sh PATH/TO/symnmf PYTHON_WITH_THE_PACKAGE
set -euo pipefail
if [[ -z ${SYMNMF_IN_NAMESPACE:-} ]]; then
  # A second shell, since the first process of a namespace must be there to collect its orphans.
  SYMNMF_IN_NAMESPACE=1 exec unshare --net --pid --mount-proc --kill-child bash -c '"$@"; exit' - "$0" "$@"
fi
export SYMNMF=$1
here=$(cd "$(dirname "$0")" && pwd)
run=$here/../../run
# shellcheck source=verify/slurm/cluster.sh
source "$here/cluster.sh"
work=$(mktemp -d)
chmod 755 "$work"
cd "$work"

finish() {
  local status=$?
  ((status == 0)) || tail -n 8 ./*.log ./*.out || true
  rm -rf "$work"
  exit "$status"
}
trap finish EXIT
start_cluster

solve=(cluster planted:3000 --solver adagrad --tol 0 --max-iter 800)
submit() { sbatch --parsable --nodes=3 --ntasks=3 --output="$1.out" "$run/slurm/cpu.sbatch" "${solve[@]}" -o "$@"; }
labels() { cut -d, -f1,2 "$1/labels.csv"; }
has_one_rank_labels() { cmp <(labels alone) <(labels "$1") && [[ $(grep -c '^ *"node[123]"' "$1/summary.json") == 3 ]]; }
solving() { until_true grep 'storage:' "$1.out" && sleep 2; }
"$SYMNMF" "${solve[@]}" -o alone >alone.out 2>&1

submit unbroken >/dev/null
until_true idle
has_one_rank_labels unbroken
echo "ok: three nodes gave the labels of one rank"

job=$(submit early)
until_true pgrep -x symnmf
scancel --signal=USR1 "$job"
until_true idle
test ! -e early/labels.csv
echo "ok: a signal as the ranks start ended the job"

job=$(submit resumed)
solving resumed
scancel --signal=USR1 "$job"
until_true idle
test -f resumed/checkpoint.h5
test ! -e resumed/labels.csv
submit resumed --resume >/dev/null
until_true idle
grep -q 'resuming from' resumed.out
has_one_rank_labels resumed
echo "ok: a signal left a checkpoint, from which a second job went on"

job=$(submit requeued)
solving requeued
scontrol requeue "$job"
until_true idle
grep -q 'resuming from' requeued.out
has_one_rank_labels requeued
echo "ok: a requeued job resumed by itself"

submit bereft --checkpoint-interval 1 >/dev/null
until_true test -f bereft/checkpoint.h5
kill_node node3
until_true grep 'DUE TO NODE FAILURE' bereft.out
start_node node3
until_true idle
grep -q 'resuming from' bereft.out
has_one_rank_labels bereft
echo "ok: a job that lost a node resumed by itself"

if srun -n 2 --mpi=none "$SYMNMF" info >mismatch.out 2>&1; then exit 1; fi
[[ $(grep -c 'each is rank 0' mismatch.out) == 1 ]]
echo "ok: a launcher mismatch is an error"

alone='import os, symnmf; os.environ["SLURM_PROCID"] == "0" and print(symnmf.cluster("planted:60", groups=3).k)'
[[ $(timeout 60 srun -n 3 --mpi=pmi2 "$2" -B -c "$alone") == 3 ]]
echo "ok: one process of a job used the Python package alone"

python3 -B "$run/scaling.py" strong --sizes 1000 --ranks 1 3 --ranks-per-node 1 --repeats 1 --out sweep --slurm >/dev/null
until_true idle
grep -qE '"job_id": "[0-9]+"' sweep/strong-n1000-p3.json
echo "ok: a sweep ran as jobs"
echo "8 passed, 0 failed"
