#!/usr/bin/env bash
# Cross-compiles the program and its tests for 64-bit Arm, and runs them under qemu-user. It needs
# Debian's apt, but not root.  test_arm.sh WORK_FOLDER
set -euo pipefail
cd "$(dirname "$0")/../.."
mkdir -p "$1"
work=$(cd "$1" && pwd)
export SYMNMF_ARM_ROOT=$work/root QEMU_LD_PREFIX=$work/root

unpack_libraries() {
  mkdir -p "$work"/apt/{lists,archives}/partial
  touch "$work/apt/status"
  local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Dir::State="$work/apt"
    -o Dir::State::status="$work/apt/status" -o Dir::Cache="$work/apt" -o Debug::NoLocking=1 -o APT::Sandbox::User="$(id -un)")
  "${apt[@]}" update
  "${apt[@]}" install -y --download-only --no-install-recommends libmpich-dev libhdf5-mpich-dev \
    libtrilinos-kokkos-dev libhwy-dev libeigen3-dev libcli11-dev nlohmann-json3-dev libfmt-dev librandom123-dev \
    libboost-math-dev libutf8proc-dev libcsv-dev libhowardhinnant-date-dev zlib1g-dev libminizip-dev libexpat1-dev libgtest-dev libgmock-dev libbenchmark-dev
  for package in "$work"/apt/archives/*.deb; do dpkg-deb -x "$package" "$SYMNMF_ARM_ROOT"; done
  find "$SYMNMF_ARM_ROOT" -type l -lname '/*' -printf '%l\0%p\0' |
    xargs -0 -n 2 sh -c "ln -sfn \"$SYMNMF_ARM_ROOT\$0\" \"\$1\""
  sed -i -E "s#([\";])/usr/(lib|include)#\1$SYMNMF_ARM_ROOT/usr/\2#g" "$SYMNMF_ARM_ROOT"/usr/lib/*/cmake/Kokkos*/*.cmake
  rm -r "$work/apt"
  touch "$work/unpacked"
}
[[ -e $work/unpacked ]] || unpack_libraries

cmake -B "$work/build" -G Ninja --toolchain "$PWD/verify/arm/toolchain.cmake" --log-level=WARNING \
  -DSYMNMF_TESTS=ON -DSYMNMF_PARQUET=OFF >/dev/null
cmake --build "$work/build" --target symnmf_app symnmf_tests

aarch64-linux-gnu-objdump -dC --no-show-raw-insn "$work/build/libsymnmf_simd.a" | python3 -B verify/arm/inner_loops.py

# Grace's cores are Neoverse V2, of which this is the nearest that qemu 7 has.
export QEMU_CPU=neoverse-n1
# qemu 7 itself aborts when a forked child starts a thread.
for ranks in 1 3; do
  mpiexec.mpich -n "$ranks" qemu-aarch64 "$work/build/symnmf_tests" --gtest_brief=1 --gtest_filter='-Fork.*'
done
printf '#!/bin/sh\nexec qemu-aarch64 "%s" "$@"\n' "$work/build/symnmf" >"$work/symnmf"
chmod +x "$work/symnmf"
SYMNMF=$work/symnmf PYTHONPATH=run:build/deps /usr/bin/python3 -B -m pytest -q -p no:cacheprovider \
  verify/e2e/test_readers.py verify/e2e/test_matrix_files.py -k 'not parquet'
