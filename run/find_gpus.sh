#!/usr/bin/env bash
# For `make run`: prints the target to build and, if it can use GPUs, how many. Otherwise it says in
# one line what is missing.  find_gpus.sh KOKKOS_ROOT
set -uo pipefail

target=build
if [[ -n ${1:-} ]] && grep -rqs --include=KokkosCore_config.h '^#define KOKKOS_ENABLE_CUDA$' "$1"; then
  target=cuda
fi
gpus=$(nvidia-smi -L 2>/dev/null | grep -c '^GPU')
if [[ -v CUDA_VISIBLE_DEVICES ]] && ((gpus > 0)); then
  gpus=$(tr , '\n' <<<"$CUDA_VISIBLE_DEVICES" | grep -c '^[^-]')
fi

echo "$target"
if ((gpus == 0)); then
  echo "Running on the CPU: no NVIDIA GPU was found" >&2
elif [[ $target != cuda ]]; then
  echo "Running on the CPU: there is a GPU, but Kokkos_ROOT names no Kokkos built with CUDA (see docs/gpu.md)" >&2
else
  echo "$gpus"
fi
