#!/usr/bin/env bash
# Runs the kernels as 64-bit ARM code under qemu, and compares their draws with this machine's.
# It takes minutes, so `.ci/run` leaves it out. Needs root on Debian, and micromamba.
#
#   .ci/arm.sh FOLDER [MODEL...]    # with popdask's environment active; FOLDER keeps the install
set -euo pipefail
mkdir -p "$1"
home=$(realpath "$1")
shift
(($#)) || set -- admixture no-admixture admixture-locprior no-admixture-locprior pops linkage
cd "$(dirname "$0")/.."

if [[ ! -f $home/installed ]]; then
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
        qemu-user libc6-arm64-cross >/dev/null
    CONDA_OVERRIDE_GLIBC=2.36 micromamba create -q -y -p "$home/env" --platform linux-aarch64 \
        -c conda-forge python=3.12
    python -m pip install --quiet --no-compile --target "$home/packages" --python-version 3.12 \
        --platform=manylinux_2_{28,27,17}_aarch64 --only-binary=:all: .
    touch "$home/installed"
fi

PYTHONPATH=$PWD:$home/packages LD_LIBRARY_PATH=$home/env/lib \
    qemu-aarch64 -cpu neoverse-n1 -L /usr/aarch64-linux-gnu "$home/env/bin/python" .ci/draws.py "$@" |
    tee "$home/draws"
python .ci/draws.py "$@" | diff - "$home/draws"
echo "The draws are the same."
