#!/usr/bin/env bash
# Installs what a make target needs and the machine lacks: run/setup.sh [GROUP].
# Without apt, or without root or password-free sudo, it installs nothing, and CMake then names
# whatever it cannot find. SYMNMF_NO_INSTALL=1 asks for the same.
set -euo pipefail
cd "$(dirname "$0")/.."

packages=()
wheels=()
in_venv=()
venv=build/venv
case "${1:-build}" in
  build)
    packages=(g++ cmake ninja-build pkg-config tzdata mpich libmpich-dev libhdf5-mpich-dev
      libtrilinos-kokkos-dev libhwy-dev libeigen3-dev libcli11-dev nlohmann-json3-dev libfmt-dev
      librandom123-dev libcsv-dev libhowardhinnant-date-dev zlib1g-dev libminizip-dev libexpat1-dev
      libutf8proc-dev libboost-math-dev
      python3-h5py python3-matplotlib python3-pip)
    wheels=(pyarrow==21.0.0) # Debian 12 has no Arrow; this wheel has its C++ libraries
    ;;
  test) packages=(libgtest-dev libbenchmark-dev python3-{pytest,pytest-xdist,pandas,scipy,sklearn,openpyxl,selenium} chromium-driver) ;;
  device) packages=(libopenblas-serial-dev) ;;
  arm) packages=(g++-aarch64-linux-gnu qemu-user) ;;
  bench) packages=(libopenblas0-serial) ;;
  peers) packages=(libopenblas0-serial r-cran-rcppml time) ;;
  lint)
    packages=(git clang-format clang-tidy shellcheck)
    wheels=(ruff==0.14.0 mypy==1.18.2 mypy_extensions==1.1.0 typing_extensions==4.15.0 pathspec==0.12.1)
    ;;
  python)
    packages=(python3-dev python3-venv)
    in_venv=(nanobind==3.1.0 numpy==2.4.6 pandas==3.1.2 scipy==1.17.1 scikit-learn==1.9.1 h5py==3.16.0
      matplotlib==3.11.2 pyarrow==27.0.0 mpi4py==4.1.2 pytest==8.4.2 pytest-xdist==3.8.0 openpyxl==3.1.5
      skfolio==1.12.2 mypy==1.18.2)
    ;;
  wheel)
    packages=(python3-dev python3-venv)
    venv=build/wheel-venv
    in_venv=(auditwheel==6.8.2 patchelf==0.19.3.0 wheel==0.45.1)
    ;;
  root) packages=(debootstrap) ;;
  notebook) in_venv=(nbclient ipykernel) ;;
  r) # Debian 12's reticulate is older than NumPy 2
    packages=(r-cran-reticulate r-cran-matrix libpython3-dev)
    venv=build/r-venv
    in_venv=(numpy==1.26.4 pandas==2.2.3 scipy==1.13.1 scikit-learn==1.6.1 h5py==3.12.1)
    ;;
  slurm) packages=(slurmctld slurmd slurm-client munge iproute2 procps) ;;
  fuzz) packages=(clang libclang-rt-dev) ;;
  *) echo "unknown group: $1" >&2 && exit 2 ;;
esac

# The Python package and its tests get an environment in the build folder, which needs no root.
fill_venv() {
  local stamp=$venv/.$1
  [[ ${#in_venv[@]} -gt 0 && $(cat "$stamp" 2>/dev/null) != "${in_venv[*]}" ]] || return 0
  echo "Fetching ${in_venv[*]} into $venv"
  [[ -x "$venv/bin/pip" ]] || "$2" -m venv "$venv"
  # pip would leave out what it finds on PYTHONPATH.
  env -u PYTHONPATH "$venv/bin/pip" install -q --disable-pip-version-check --no-compile "${in_venv[@]}"
  # mpi4py's wheel looks for MPICH under its upstream name, which Debian changes.
  for library in /usr/lib/*/libmpich.so.12; do
    [[ ! -e $library ]] || ln -sf "$library" "$venv/lib/libmpi.so.12"
  done
  echo "${in_venv[*]}" >"$stamp"
}

if [[ -n ${SYMNMF_NO_INSTALL:-} ]] || ! command -v apt-get >/dev/null; then
  command -v cmake >/dev/null || { echo "CMake 3.22 or later is missing; load or install it" >&2 && exit 1; }
  fill_venv "${1:-build}" python3
  exit 0
fi

missing=()
for package in "${packages[@]}"; do
  [[ $(dpkg-query -W -f='${Status}' "$package" 2>/dev/null) == *"ok installed" ]] || missing+=("$package")
done
if ((${#missing[@]} > 0)); then
  as_root=()
  ((EUID == 0)) || as_root=(sudo -n)
  if ! "${as_root[@]}" true 2>/dev/null; then
    echo "Not root, so nothing is installed. If modules do not provide them, these are needed:" >&2
    echo "  sudo apt-get install ${missing[*]}" >&2
    fill_venv "${1:-build}" python3
    exit 0
  fi
  echo "Installing ${missing[*]}"
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
fi

fill_venv "${1:-build}" /usr/bin/python3

# Wheels go into the build folder, not into the system.
for wheel in "${wheels[@]}"; do
  [[ -d build/deps/${wheel/==/-}.dist-info || -e build/deps/.without-$wheel ]] && continue
  echo "Fetching $wheel into build/deps"
  mkdir -p build/deps
  if ! /usr/bin/python3 -m pip install -q --no-deps --only-binary :all: --root-user-action ignore --retries 1 \
    --target "build/deps/.$wheel" "$wheel"; then
    echo "Going on without $wheel; remove build/deps to try again" >&2
    touch "build/deps/.without-$wheel"
    continue
  fi
  cp -al "build/deps/.$wheel/." build/deps/
  rm -rf "build/deps/.$wheel"
done
