"""Replies in the forms that each queue's commands give them."""

import pytest

from popdask.cluster.jobfile import JobFile
from popdask.cluster.queues import SYSTEMS

PBS = "Job Id: 179.host\n    Job_Name = popdask-cats\n    job_state = {}\n    queue = batch\n"
SGE = "=" * 62 + "\njob_number:                 179\njob_name:                   popdask-cats\n"


@pytest.mark.parametrize(
    ("system", "status", "out", "errors", "ended"),
    [
        ("slurm", 0, "179 test popdask ann PD 0:00 1 (Priority)\n", "", False),
        ("slurm", 0, "", "", True),
        ("slurm", 1, "", "slurm_load_jobs error: Invalid job id specified\n", True),
        ("slurm", 1, "", "slurm_load_jobs error: Unable to contact slurm controller\n", False),
        *[("pbs", 0, PBS.format(state), "", state in "CF") for state in "QHRECF"],
        ("pbs", 153, "", "qstat: Unknown Job Id 179.host\n", True),
        ("pbs", 35, "", "qstat: 179.host Job has finished, use -x or -H to obtain\n", True),
        ("pbs", 1, "", "qstat: cannot connect to server host (errno=111)\n", False),
        ("sge", 0, SGE, "", False),
        ("sge", 0, SGE + "error reason    1:          can't chdir to /x\n", "", True),
        ("sge", 1, "", "Following jobs do not exist: \n179\n", True),
        ("sge", 1, "", "error: commlib error: got select error (Connection refused)\n", False),
        *[("lsf", 0, f"{state}\n", "", False) for state in ("PEND", "RUN", "SSUSP", "UNKWN")],
        *[("lsf", 0, f"{state}\n", "", True) for state in ("DONE", "EXIT")],
        *[("lsf", status, "", "Job <179> is not found\n", True) for status in (0, 255)],
        ("lsf", 127, "", "bjobs: command not found\n", False),
        ("lsf", 255, "", "LSF is down. Please wait ...\n", False),
    ],
)
def test_a_job_is_given_up_only_if_it_will_never_run(system, status, out, errors, ended):
    assert SYSTEMS[system].has_ended(status, out, errors) is ended


def job(system, folder):
    (folder / "cluster.toml").write_text(f'system = "{system}"\nmemory = "2GB"')
    return JobFile(str(folder / "cluster.toml")).job("tls://host:1", "job1", "x", folder, folder)


@pytest.mark.parametrize("notice", ["", "90 hours of 100 are used\n"])
@pytest.mark.parametrize(
    ("system", "reply"),
    [
        ("slurm", "Submitted batch job 179\n"),
        ("slurm", "179;cluster2\n"),
        ("pbs", "179.head01.example\n"),
        ("sge", 'Your job 179 ("popdask-2") has been submitted\n'),
        ("sge", "179\n"),
        ("lsf", "Job <179> is submitted to default queue <normal>.\n"),
    ],
)
def test_the_id_of_a_submitted_job_is_found(tmp_path, system, reply, notice):
    assert job(system, tmp_path)._job_id_from_submit_output(notice + reply) == "179"


@pytest.mark.parametrize("name", ["logs", "my logs"])
def test_sge_uses_bash_and_keeps_its_log(tmp_path, name):
    (folder := tmp_path / name).mkdir()
    script = job("sge", folder).job_script()
    assert "#$ -S /bin/bash\n" in script and "/dev/null" not in script
    assert (f"#$ -o {folder}/\n" in script) == (" " not in name and "\\" not in str(folder))
