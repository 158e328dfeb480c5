#!/usr/bin/env bash
# Starts a one-node SLURM on the loopback of a private network namespace, submits the CPU script,
# signals it, resumes it, and stops the daemons. Needs root.  test_slurm.sh PATH/TO/symnmf
set -euo pipefail
if [[ -z ${SYMNMF_IN_NAMESPACE:-} ]]; then
  SYMNMF_IN_NAMESPACE=1 exec unshare -n "$0" "$@"
fi
export SYMNMF=$1
run=$(cd "$(dirname "$0")/../../run" && pwd)
work=$(mktemp -d)
chmod 755 "$work"
cd "$work"
ip link set lo up
ip address add 127.0.0.2/8 dev lo # name lookups want an address other than 127.0.0.1

daemons=()
finish() {
  local status=$?
  ((status == 0)) || tail -n 20 ./*.log ./*.out || true
  kill "${daemons[@]}" || true
  wait
  rm -rf "$work"
  exit "$status"
}
trap finish EXIT

until_true() {
  for _ in $(seq 600); do
    if "$@" >/dev/null 2>&1; then return; fi
    sleep 0.2
  done
  echo "gave up waiting for: $*" >&2 && return 1
}

node=$(hostname -s)
export SLURM_CONF=$work/slurm.conf
cat >"$SLURM_CONF" <<CONF
ClusterName=symnmf
SlurmctldHost=$node(127.0.0.1)
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
AuthInfo=socket=$work/munge.socket
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
StateSaveLocation=$work/state
SlurmdSpoolDir=$work/spool
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/slurmd.pid
NodeName=$node NodeAddr=127.0.0.1 CPUs=2 RealMemory=4000
PartitionName=test Nodes=$node Default=YES State=UP
CONF
mkdir state spool
(umask 077 && head -c 128 /dev/urandom >munge.key)
munged -F --socket="$work/munge.socket" --key-file=munge.key --pid-file=munge.pid --seed-file=munge.seed >munge.log 2>&1 &
daemons+=($!)
until_true test -S munge.socket
slurmctld -D >slurmctld.log 2>&1 &
daemons+=($!)
slurmd -D -N "$node" >slurmd.log 2>&1 &
daemons+=($!)
idle() { [[ $(sinfo -h -o %t) == idle && -z $(squeue -h) ]]; }
until_true idle

solve=(cluster planted:4000 --solver adagrad --tol 0 --max-iter 500)
submit() { sbatch --parsable --output="$1.out" "$run/slurm/cpu.sbatch" "${solve[@]}" -o "$@"; }

submit unbroken >/dev/null
until_true idle
job=$(submit resumed)
until_true grep 'adagrad: pass' resumed.out
scancel --signal=USR1 "$job"
until_true idle
test -f resumed/checkpoint.h5
test ! -e resumed/labels.csv
echo "ok: the signal left a checkpoint and no result"

submit resumed --resume >/dev/null
until_true idle
grep -q 'resuming from' resumed.out
grep -q '"ranks": 2' resumed/summary.json
cmp unbroken/labels.csv resumed/labels.csv
echo "ok: the resumed job gave the labels of the unbroken one"

if srun -n 2 --mpi=none "$SYMNMF" info >mismatch.out 2>&1; then exit 1; fi
[[ $(grep -c 'each is rank 0' mismatch.out) == 1 ]]
echo "ok: a launcher mismatch is an error"

python3 -B "$run/scaling.py" strong --sizes 1000 --ranks 1 2 --repeats 1 --out sweep --slurm >/dev/null
until_true idle
grep -qE '"job_id": "[0-9]+"' sweep/strong-n1000-p2.json
echo "ok: a sweep ran as jobs"
echo "4 passed, 0 failed"
