#!/usr/bin/env bash
# Tests and measures this bundle, and writes records for results/:  check.sh [RECORDS_FOLDER]
# A CUDA bundle needs a GPU. The whole run is cut off after 470 s.
# SYMNMF_DATA names a folder whose markets/ has NAME_prices.csv and NAME_sectors.csv of real stocks.
set -uo pipefail
here=$(cd "$(dirname "$0")" && pwd)
mkdir -p "${1:-records}"
records=$(cd "${1:-records}" && pwd)
markets=$(realpath -m "${SYMNMF_DATA:-/nonexistent}/markets")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cuda=${CUDA_HOME:-/usr/local/cuda}
export LD_LIBRARY_PATH=$here/lib:${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$cuda/lib64
export PATH=$here/bin:$PATH:$cuda/bin UCX_TLS=self,sm UCX_MODULE_DIR=$work/none
export SYMNMF_RESOURCE=cpu
program=symnmf
[[ ! -x $here/bin/symnmf-cuda ]] || { SYMNMF_RESOURCE=gpu && program=symnmf-cuda; }
cp -r "$here/inputs" "$work"
cd "$work" || exit 1
pearson=(--config inputs/correlation.toml)
two_ranks=(mpiexec.hydra -launcher fork -n 2)

verdict() { echo "$*" | tee -a "$records/verdicts.txt"; }
skip() { verdict "skipped  $1: $2"; }
count() { grep -c "^$1" "$records/verdicts.txt"; }

# step NAME SECONDS COMMAND...
step() {
  local name=$1 limit=$(($2 < 470 - SECONDS ? $2 : 470 - SECONDS)) began=${EPOCHREALTIME/[.,]/}
  shift 2
  ((limit > 0)) || { skip "$name" "out of time" && return 1; }
  timeout -s KILL "$limit" "$@" >"$records/$name.log" 2>&1
  local status=$? took="$(((${EPOCHREALTIME/[.,]/} - began) / 1000)) ms"
  if ((status == 0)); then
    verdict "pass     $name ($took)"
  else
    verdict "FAIL     $name ($took): see $name.log"
  fi
  return "$status"
}

# field RUN KEY: a number or word at the top level of that run's summary.
field() { sed -n "s/^  \"$2\": \"\?\([^\",]*\)\"\?,\?$/\1/p" "$1/summary.json" 2>/dev/null; }

# holds NAME CONDITION: of numbers, as awk reads it. A missing number is a syntax error.
holds() {
  if awk "BEGIN { exit !($2) }" 2>/dev/null; then
    verdict "pass     $1: $2"
  else
    verdict "FAIL     $1: $2"
  fi
}

# timed NAME SECONDS ARGUMENTS...: keeps the summary.
timed() {
  step "$1" "$2" "$program" "${@:3}" -o "$1" && cp "$1/summary.json" "$records/$1.json"
}

# measure NAME SECONDS ARGUMENTS...: the same and, from a second run, the time by kernel.
measure() {
  timed "$@" || return
  step "$1-by-kernel" "$((2 * $2))" env KOKKOS_TOOLS_LIBS="$here/lib/libsymnmf_kernel_times.so" \
    KOKKOS_PROFILE_LIBRARY="$here/lib/libsymnmf_kernel_times.so" \
    SYMNMF_KERNEL_TIMES="$records/$1.kernels.csv" "$program" "${@:3}" -o by-kernel
  rm -rf by-kernel
}

# planted NAME SECONDS ARGUMENTS...
planted() {
  measure "$1" "$2" cluster "${@:3}"
  holds "$1" "$(field "$1" k) == 24 && $(field "$1" ari_vs_truth) >= 0.95"
}

# same_labels NAME CPU_RUN COMMAND...
same_labels() {
  step "$1" 60 "${@:3}" --truth "$2/labels.csv" -o "$1"
  holds "$1" "$(field "$1" k) == $(field "$2" k) && $(field "$1" ari_vs_truth) >= 0.99"
}

# same_error NAME ARGUMENTS...
same_error() {
  step "$1-cpu" 60 symnmf "${@:2}" --resource cpu -o "$1-cpu"
  step "$1" 60 "$program" "${@:2}" -o "$1"
  holds "$1" "($(field "$1" relative_error) / $(field "$1-cpu" relative_error) - 1)^2 < 1e-6"
}

# for_markets FUNCTION: calls it with the name, the prices and the sectors of each real market.
for_markets() {
  local sectors
  for sectors in "$markets"/*_sectors.csv; do
    [[ ! -f $sectors ]] || "$1" "$(basename "$sectors" _sectors.csv)" "${sectors%_sectors.csv}_prices.csv" "$sectors"
  done
}

time_market() { measure "$1" 20 cluster "$2" --truth "$3"; }

time_large_runs() {
  planted pearson-100k 20 planted:100000 "${pearson[@]}"
  planted tpdm-1m 30 planted:1000000 --measure tpdm
  planted pearson-1m 60 planted:1000000 "${pearson[@]}"
  planted sampled-1m 30 planted:1000000 --storage sampled
  measure stream-20-windows 30 monitor planted:50000 -T 2760 --config inputs/stream.toml
  timed stream-250-windows 120 monitor planted:50000 --config inputs/stream.toml
}

time_counts() {
  measure nmf-33m 20 nmf counts.h5 --k 20 --max-iter 20 --tol 0
  measure svd-33m 20 svd counts.h5 --k 10
}

compare_planted() {
  step cpu-labels 60 symnmf cluster returns.h5 --resource cpu -o cpu-labels
  same_labels one-rank cpu-labels symnmf cluster returns.h5
  same_labels two-ranks cpu-labels "${two_ranks[@]}" symnmf cluster returns.h5 --storage recompute
}

compare_market() {
  step "$1-cpu" 60 symnmf cluster "$2" --resource cpu -o "$1-cpu"
  same_labels "$1-packed" "$1-cpu" "$program" cluster "$2" --storage packed
}

compare_monitor() {
  local watch=(monitor returns.h5 --config inputs/stream.toml --stride 100)
  step monitor-cpu 60 symnmf "${watch[@]}" --resource cpu -o monitor-cpu
  step monitor 60 "$program" "${watch[@]}" -o monitor
  holds monitor "$(field monitor k) == $(field monitor-cpu k) && $(field monitor windows) == 3"
  step same-events 5 diff monitor-cpu/episodes.csv monitor/episodes.csv
}

compare_sparse() {
  same_error nmf nmf sparse.mtx --k 10 --max-iter 40 --tol 0
  same_error svd svd sparse.mtx --k 10
}

# sanitize TOOL NAME ARGUMENTS...
sanitize() {
  step "$1-$2" 90 compute-sanitizer --tool "$1" --report-api-errors no --error-exitcode 1 \
    symnmf-cuda "${@:3}" -o "$1-$2"
}

echo "format_version 1" >"$records/verdicts.txt"
step info 60 symnmf info || exit 1
[[ -d $markets ]] || skip "real prices" "SYMNMF_DATA has no markets/"
# One stored input, since a GPU's logarithms would generate slightly different returns.
step generate 20 symnmf generate -n 3000 -T 2200 -o returns.h5 --resource cpu
awk 'BEGIN { srand(1); print "%%MatrixMarket matrix coordinate real general"; print 2000, 3000, 600000
  for (i = 1; i <= 2000; ++i) for (j = i % 10; j < 3000; j += 10) print i, j + 1, rand() + i % 10 }' >sparse.mtx

# The timed runs have the GPU to themselves.
for_markets time_market
if [[ $SYMNMF_RESOURCE == cpu ]]; then
  skip "NCCL, compute-sanitizer and the large runs" "this is a CPU bundle"
elif python3 -c "import h5py, scipy" 2>/dev/null; then
  step counts 90 python3 "$here/counts.py" 40000 counts.h5 &
  time_large_runs
  wait $! && time_counts
else
  time_large_runs
  skip "33 million counts" "they take a python3 with SciPy and h5py"
fi
step benchmarks 60 symnmf_bench --benchmark_out="$records/benchmarks.json"

# The checks run side by side.
export OMP_NUM_THREADS=2
step tests-1-rank 120 symnmf_tests --gtest_brief=1 & # on a GPU this is NCCL on one rank
step tests-2-ranks 120 "${two_ranks[@]}" symnmf_tests --gtest_brief=1 &
compare_planted &
for_markets compare_market &
compare_monitor &
compare_sparse &
if [[ $SYMNMF_RESOURCE == gpu ]] && command -v compute-sanitizer >/dev/null; then
  small=(cluster planted:600 --groups 4 --k 4 -T 200)
  sanitize memcheck tiles "${small[@]}" --storage recompute &
  sanitize memcheck neighbours "${small[@]}" --transform neighbours &
  sanitize memcheck nmf nmf sparse.mtx --k 3 --loss kl --max-iter 3 &
  sanitize racecheck teams "${small[@]}" --storage packed --engine team --max-iter 1 &
elif [[ $SYMNMF_RESOURCE == gpu ]]; then
  skip compute-sanitizer "not on PATH"
fi
wait
[[ $SYMNMF_RESOURCE == cpu ]] || step nccl-in-use 5 grep NCCL "$records/tests-1-rank.log"
# A library that gave way to the portable kernels leaves right answers, but times that mislead.
holds libraries-in-use "$(cat "$records"/*.log | grep -c 'takes its place') == 0"
failed=$(count FAIL)
verdict "$(count pass) passed, $failed failed, $(count skipped) skipped"
((failed == 0))
