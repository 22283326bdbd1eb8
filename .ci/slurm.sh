#!/usr/bin/env bash
# A one-node SLURM on loopback, for tests/cluster/test_slurm.py. Needs root, on a disposable machine.
#
#   apt-get install -y --no-install-recommends slurmctld slurmd slurm-client munge
#   export POPDASK_TEST_SLURM=$(.ci/slurm.sh start)    # prints the path of its slurm.conf
#   .ci/slurm.sh stop
#
# Everything it uses, its munge key included, is under $POPDASK_SLURM_DIR.
set -euo pipefail

home=${POPDASK_SLURM_DIR:-/var/tmp/popdask-slurm}
port=${POPDASK_SLURM_PORT:-26817}
export SLURM_CONF=$home/slurm.conf PATH=$PATH:/usr/sbin

fail() {
    echo "slurm.sh: $1" >&2
    exit 1
}

# Repeats a command for up to $1 seconds, until it succeeds.
within() {
    local deadline=$((SECONDS + $1))
    shift
    until "$@"; do
        ((SECONDS < deadline)) || return 1
        sleep 0.2
    done
}

# A process number can be reused, so the process must also name our folder.
is_running() {
    local pid # A daemon removes this file as it ends, at any moment.
    pid=$(cat "$home/$1.pid" 2>/dev/null) && [[ $pid ]] && grep -qsaF "$home/" "/proc/$pid/cmdline"
}
has_ended() { ! is_running "$1"; }
queue_is_empty() { [[ -z $(squeue --noheader) ]]; }
node_is_idle() { [[ $(sinfo --noheader --format=%T 2>/dev/null) == idle ]]; }

write_configuration() {
    local node=$1
    cat <<END
ClusterName=popdask
SlurmUser=root
SlurmctldHost=$node(127.0.0.1)
NodeName=$node NodeAddr=127.0.0.1 CPUs=8 RealMemory=16000
PartitionName=test Nodes=$node Default=YES State=UP

# Listen where the host name resolves, and not on every interface.
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmctldPort=$port
SlurmdPort=$((port + 1))
AuthInfo=socket=$home/munge.socket

# A container has no cgroups, no mail, and fewer cores than are declared above.
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MailProg=/bin/true
SlurmdParameters=config_overrides

# Several jobs share the node, and start and end without delay.
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0
KillWait=10

StateSaveLocation=$home/controller
SlurmdSpoolDir=$home/node
SlurmctldPidFile=$home/slurmctld.pid
SlurmctldLogFile=$home/slurmctld.log
SlurmdPidFile=$home/slurmd.pid
SlurmdLogFile=$home/slurmd.log
END
}

start() {
    ((EUID == 0)) || fail "SLURM's daemons need root"
    has_ended slurmctld || fail "it is already running"
    [[ $(getent ahostsv4 "$(hostname)" | cut -d' ' -f1 | sort -u) == 127.0.0.1 ]] ||
        fail "the host name must resolve to 127.0.0.1 alone, or SLURM would listen on the network"
    mkdir -p "$home"
    [[ -O $home && ! -L $home ]] || fail "$home is somebody else's"
    chmod 755 "$home"
    mkdir -p "$home/controller" "$home/node"
    write_configuration "$(hostname -s)" >"$SLURM_CONF"
    mungekey --create --force --keyfile="$home/munge.key"
    {
        munged --socket="$home/munge.socket" --key-file="$home/munge.key" \
            --{pid-file="$home/munged.pid",log-file="$home/munged.log",seed-file="$home/munged.seed"} &&
            slurmctld -c -f "$SLURM_CONF" && slurmd -c -f "$SLURM_CONF" && within 30 node_is_idle
    } >&2 || {
        stop
        fail "it did not start; the logs are in $home"
    }
    echo "$SLURM_CONF"
}

stop() {
    if is_running slurmctld; then
        scancel --partition=test || true
        within 20 queue_is_empty || true
    fi
    for daemon in slurmd slurmctld munged; do
        is_running $daemon || continue
        local pid
        pid=$(<"$home/$daemon.pid")
        kill "$pid"
        within 10 has_ended $daemon || kill -KILL "$pid"
    done
}

case ${1:-} in
start | stop) "$1" ;;
*) fail "usage: slurm.sh start|stop" ;;
esac
