#!/usr/bin/env bash
# Every linter, on every source: run/lint.sh BUILD_FOLDER
set -euo pipefail
cd "$(dirname "$0")/.."
build=${1:-build}
files() { git ls-files --cached --others --exclude-standard "$@"; }

files '*.cpp' '*.hpp' '*.cuh' | xargs clang-format --dry-run -Werror
files '*.sh' '*.sbatch' .ci/run | xargs shellcheck -x
export PYTHONPATH=$PWD/build/deps PATH=$PWD/build/deps/bin:$PATH
ruff check -q --no-cache run verify examples src/python
ruff format -q --no-cache --check run verify examples src/python
/usr/bin/python3 -m mypy --cache-dir "$build/mypy" run/*.py run/studies run/packaging/*.py examples verify/arm src/python/symnmf

# Includes point one way, and only kernels/ sees Kokkos.
layers=(src/core kernels src/{comm,io,series,matrix,solvers,clustering,rectangular,risk,monitor,tasks,app})
for ((low = 0; low < ${#layers[@]} - 1; ++low)); do
  if grep -rnE "#include \"($(IFS='|' && echo "${layers[*]:low+1}"))/" "${layers[low]}"; then
    echo "these includes point the wrong way" >&2 && exit 1
  fi
done
if grep -rn '#include "' include | grep -v '"symnmf/'; then echo "a public header needs a private one" >&2 && exit 1; fi
# The program and the bindings see only the front door, however indirectly.
read -ra found < <(grep -oE -- '-isystem [^ ]+' "$build/compile_commands.json" | sort -u | xargs)
if "${CXX:-g++}" -std=c++20 -MM -I. -Iinclude "${found[@]}" src/app/*.cpp src/python/*.cpp |
  grep -E '(^|[ /])(kernels|series|matrix|solvers|clustering|rectangular|risk|monitor)/'; then
  echo "src/app or src/python reaches past the front door" >&2 && exit 1
fi

# clang-tidy spends its time in library headers, so it gets each part of the tree as one file.
mkdir -p "$build/tidy"
batch() {
  local name=$1
  shift
  files "$@" | awk '{ printf "#define main main_%d\n#include \"%s\"  // NOLINT(bugprone-suspicious-include)\n#undef main\n", NR, $0 }' >"$build/tidy/$name.cpp"
  echo "$build/tidy/$name.cpp"
}
flags=(-std=c++20 -I. -Iinclude -isystem build/deps/pyarrow/include -DMPICH_SKIP_MPICXX -DUSE_OS_TZDB=1 -DHWY_COMPILE_ONLY_STATIC -DSYMNMF_MODULE=_core)
excluded=(':!src/io/parquet/absent.cpp' ':!src/comm/nccl_*')
cuda=$(dirname "$(command -v nvcc || echo /)")/../include
{
  batch library src/{comm,io,series,matrix,solvers,clustering,rectangular,risk,monitor}/'*.cpp' "${excluded[@]}"
  batch app 'src/app/*.cpp' 'src/tasks/*.cpp' 'src/python/*.cpp' examples/panel.cpp
  batch tests verify/{unit,fuzz,bench,yielding}/'*.cpp'
  batch kernels examples/example.cpp 'kernels/*.cpp' ':!kernels/cuda' 'src/core/*.cpp' src/comm/nccl_absent.cpp src/io/parquet/absent.cpp
  [[ ! -f $cuda/nccl.h ]] || batch cuda 'kernels/cuda/*.cpp' src/comm/nccl_collectives.cpp 'verify/device/*.cpp'
} | xargs -P "$(nproc)" -I{} clang-tidy --quiet --config-file=.clang-tidy {} -- "${flags[@]}" "${found[@]}" -isystem "$cuda" -idirafter verify/device 2>&1 |
  { grep -v 'warnings generated' || true; }
echo "lint: clean"
