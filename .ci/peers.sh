#!/usr/bin/env bash
# Installs the programs that tests compare popdask with, each in an environment of its own.
#
#   export POPDASK_PEERS=$(.ci/peers.sh)    # prints the folder; what is already there is kept
#   .ci/peers.sh fastmixture2               # only those named; this one is for a benchmark alone
#
# structure-threader brings STRUCTURE 2.3.4 and StructureHarvester. None is a dependency of popdask.
set -euo pipefail

home=${POPDASK_PEERS:-${XDG_CACHE_HOME:-$HOME/.cache}/popdask-peers}
python=${PYTHON:-python3}

declare -A requirements=(
    [structure_threader]="structure-threader==1.3.11"
    [clumppling]="clumppling==2.0.10"
    [pong]="pong==1.5 numpy<2 networkx<3"
    [fastmixture2]="fastmixture2==2.0.4"
)
(($#)) || set -- structure_threader clumppling pong

mkdir -p "$home"
for peer in "$@"; do
    wanted=${requirements[$peer]:?"is not one of ${!requirements[*]}"}
    # The stamp is written last, so an install that was cut short is done again.
    stamp=$home/$peer/installed
    [[ -f $stamp && $(<"$stamp") == "$wanted" ]] && continue
    echo "peers.sh: installing $wanted" >&2
    "$python" -m venv "$home/$peer" >&2
    read -ra packages <<<"$wanted"
    "$home/$peer/bin/python" -m pip install --quiet --no-compile "${packages[@]}" >&2
    echo "$wanted" >"$stamp"
done
cd "$home" && pwd
