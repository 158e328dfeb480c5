#!/usr/bin/env bash
# Packs a build with MPICH's launcher and every library but glibc's, CUDA's and NCCL's.
#   pack.sh BUILD_FOLDER ARCHIVE.tar.xz
set -euo pipefail
build=$1
archive=$2
root=$(cd "$(dirname "$0")/../.." && pwd)
folder=$build/symnmf-bundle
rm -rf "$folder"
mkdir -p "$folder/bin" "$folder/lib"

programs=("$build/symnmf" "$(command -v mpiexec.hydra)" "$(command -v hydra_pmi_proxy)")
if [[ -x $build/symnmf-cuda ]]; then
  programs+=("$build"/cuda/{symnmf-cuda,symnmf_tests,symnmf_bench})
else
  programs+=("$build"/{symnmf_tests,symnmf_bench})
fi
cp -L "${programs[@]}" "$folder/bin"
strip "$folder"/bin/*
ldd "${programs[@]}" | awk '$2 == "=>" && $3 ~ /^\// { print $3 }' | sort -u |
  grep -vE '/lib(c|m|dl|rt|pthread|resolv|util|cuda|cudart|cublas|cublasLt|cusparse|nvJitLink|nccl)\.so' | xargs cp -L -t "$folder/lib"
cp "$build/libsymnmf_kernel_times.so" "$folder/lib"
cp -r "$root/inputs" "$root/run/bundle/check.sh" "$root/run/counts.py" "$folder"

XZ_OPT=-T0 tar -C "$build" -cJf "$archive" symnmf-bundle
bytes=$(stat -c %s "$archive")
echo "$archive: $((bytes >> 20)) MiB. Unpack it anywhere and run symnmf-bundle/check.sh"
((bytes < 50 << 20)) || { echo "that is over the limit of 50 MiB" >&2 && exit 1; }
