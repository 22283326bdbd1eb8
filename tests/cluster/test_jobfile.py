import shlex
from pathlib import Path

import pytest
from distributed import Client, LocalCluster

import popdask
from popdask.cluster.external import require_memory
from popdask.cluster.jobfile import JobFile
from popdask.cluster.jobqueue import job_name
from popdask.cluster.task import Order, check_worker
from popdask.errors import InputError, RunError
from popdask.store.lease import Lease

DEPLOY = Path(__file__).parents[2] / "deploy"
LOOPBACK = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}


def job_file(folder, text):
    (folder / "cluster.toml").write_text(text)
    return JobFile(str(folder / "cluster.toml"))


@pytest.mark.parametrize(
    ("name", "directive"), [("slurm", "#SBATCH -t 01:00:00"), ("pbs", "#PBS -l walltime=01:00:00")]
)
def test_a_dry_run_shows_the_script_of_each_shipped_file(data, tmp_path, capsys, name, directive):
    popdask.run(data, tmp_path / "out.zarr", k=2, cluster=DEPLOY / f"{name}.toml", dry_run=True)
    out = capsys.readouterr().out
    for part in (directive, "tls://", "--tls-key", "--nthreads 1", "--lifetime 3300s", "--nanny"):
        assert part in out
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("system", "directive"), [("sge", "#$ -l h_rt=26:30:00\n"), ("lsf", "#BSUB -W 26:30\n")]
)
def test_one_walltime_means_the_same_on_every_queue(tmp_path, system, directive):
    file = job_file(tmp_path, f'system = "{system}"\nmemory = "2GB"\nwalltime = "1-02:30:00"')
    assert directive in file.script("popdask", tmp_path, tmp_path)


def test_a_path_stays_text_in_a_job_script(tmp_path):
    store = Path("/data/Ann's $HOME; 100% `cats`.zarr")
    script = job_file(tmp_path, 'memory = "2GB"').script(job_name(store), store, store)
    words = shlex.split(script, comments=True)
    assert str(store / "key.pem") in words and f">>{store / 'job-1.log'}" in words
    assert "#SBATCH -J popdask-Ann_s__HOME__100___cats_\n" in script


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "memory takes a size"),
        ('memory = "2GB"\nsystem = "slrum"', "Did you mean slurm"),
        ('memory = "2GB"\nqeue = "short"', "Did you mean queue"),
        ('memory = "2GB"\nprotocol = "tcp://"', "no key protocol"),
        ('memory = "2GB"\nwalltime = "10:00"', "HH:MM:SS"),
        ('memory = "2GB"\nlifetime = "2h"', "shorter than the walltime"),
        ('memory = "2GB"\njob_script_prologue = "module load python"', "takes a list"),
    ],
)
def test_a_wrong_file_is_refused_by_name(tmp_path, text, message):
    with pytest.raises(InputError, match=rf"cluster\.toml: .*{message}"):
        job_file(tmp_path, text)


def test_jobs_too_small_for_a_pack_are_refused(data, tmp_path):
    file = job_file(tmp_path, 'memory = "1GB"\ncores = 8')
    with pytest.raises(RunError, match="set memory to more than"):
        popdask.run(data, tmp_path / "out.zarr", k=2, cluster=file.path)


def test_a_worker_that_cannot_see_the_store_says_so(tmp_path):
    with pytest.raises(RunError, match="cannot see"):
        check_worker(Order(Lease(tmp_path / "elsewhere.zarr", "token"), 20, 1, None))


def test_a_pack_must_fit_below_the_point_where_dask_pauses(data, tmp_path):
    file = job_file(tmp_path, 'memory = "350MB"')
    with pytest.raises(RunError, match=r"about 30\d MB .* more than 3[78]\d MB"):
        popdask.run(data, tmp_path / "out.zarr", k=2, cluster=file.path, dry_run=True)
    with (
        LocalCluster(
            n_workers=1, threads_per_worker=1, memory_limit="350MB", processes=False, **LOOPBACK
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        require_memory(client, 270 * 10**6)
        with pytest.raises(RunError, match="lets it use 80%"):
            require_memory(client, 290 * 10**6)
