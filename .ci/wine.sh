#!/usr/bin/env bash
# Runs Windows' own Python and wheels on this checkout, under Wine 8. Needs micromamba, uv, and
#   apt-get install --no-install-recommends wine wine64 binutils-mingw-w64-x86-64
#
#   .ci/wine.sh FOLDER                          # installs into FOLDER, once
#   .ci/wine.sh FOLDER -m pytest tests/store    # the rest are python.exe's arguments
set -euo pipefail
mkdir -p "$1"
home=$(realpath "$1")
shift
root=$(realpath "$(dirname "$0")/..")
export WINEPREFIX=$home/prefix WINEDEBUG=-all

install() {
    rm -rf "$home/python"
    # In earlier Pythons Dask waits for a step of Windows' coarse clock, and Wine's has none.
    CONDA_OVERRIDE_WIN=10 micromamba create --quiet --yes --prefix "$home/python" \
        --platform win-64 --channel conda-forge python=3.13
    rm "$home/python/DLLs/_wmi.pyd" # It is optional, and crashes under Wine.
    uv pip install --quiet --target "$home/python/Lib/site-packages" --no-build \
        --python-platform windows --python-version 3.13 -r "$root/pyproject.toml" --extra test
    # Wine lacks this call too, and Python can copy files without it.
    echo 'import _winapi; del _winapi.CopyFile2' >"$home/python/Lib/site-packages/wine.pth"
    wine winecfg -v win10
    # Rust's wheels ask for random bytes by a name that Wine lacks; this forwards it to an old one.
    printf 'EXPORTS\nProcessPrng = advapi32.SystemFunction036\n' >"$home/random.def"
    x86_64-w64-mingw32-ld --shared --entry 0 "$home/random.def" \
        -o "$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll"
    touch "$home/installed"
}
[[ -f $home/installed ]] || install </dev/null >&2
(($#)) || exit 0

unset POPDASK_CACHE_DIR POPDASK_PEERS PYTHONDONTWRITEBYTECODE
export PYTHONPATH="Z:$root;Z:$root/cli" WINEPATH=Z:$home/python/Library/bin
# Every stat would ask the mount manager, which makes imports several times slower.
export WINEDLLOVERRIDES='ucrtbase=n,b;winedbg.exe=d;mountmgr.sys=d'
# OpenBLAS crashes under Wine in large products if it picks its code for a recent processor.
export OPENBLAS_CORETYPE=Nehalem
# Wine gives Python no usable handles for a plain file, so all three streams are pipes.
: | wine "$home/python/python.exe" "$@" 2>&1 | stdbuf -oL tr -d '\r'
