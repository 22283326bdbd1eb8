"""A cluster file: which job queue to use, and what each job asks of it."""

import inspect
import re
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from dask.utils import parse_timedelta

from popdask.cluster.local import parse_size
from popdask.cluster.queues import SYSTEMS, Job
from popdask.errors import InputError, SettingError, suggest
from popdask.settings.fields import About, Options, declared, read_toml

KEY_FILES = {"tls_ca_file": "ca.pem", "tls_worker_cert": "cert.pem", "tls_worker_key": "key.pem"}

# What keeps the cluster private and its workers single-threaded is not for a file to change.
_RESERVED = {
    "self", "scheduler", "name", "processes", "nanny", "protocol", "security", "worker_command",
    "config_name", "extra", "job_extra", "env_extra", "header_skip",
}  # fmt: skip
_LISTS = ("job_script_prologue", "job_extra_directives", "job_directives_skip", "worker_extra_args")
_LIFETIME_MARGIN_SECONDS = 300


@dataclass(frozen=True, kw_only=True)
class Limits(Options):
    """The keys that popdask reads itself. The rest of the file goes to dask-jobqueue."""

    system: Annotated[str, About("The job queue.", choices=tuple(SYSTEMS))] = "slurm"
    jobs: Annotated[int, About("The most jobs at once.", low=1, high=10_000)] = 10
    cores: Annotated[int, About("Cores, and so workers, in each job.", low=1, high=4096)] = 1
    memory: Annotated[str | None, About("The memory of each job.")] = None
    walltime: Annotated[str, About("Each job's time limit.")] = "01:00:00"
    lifetime: Annotated[str | None, About("When a worker leaves.")] = None
    interface: Annotated[str | None, About("The network that workers use.")] = None
    host: Annotated[str | None, About("The address at which workers reach this machine.")] = None
    shared_temp_directory: Annotated[str | None, About("Where the TLS keys are kept.")] = None


class JobFile:
    def __init__(self, path: str) -> None:
        self.path = Path(path).expanduser()
        values = {key.replace("-", "_"): value for key, value in read_toml(self.path).items()}
        own = {setting.name for setting in declared(Limits)}
        try:
            self.limits = Limits(**{key: values[key] for key in own & values.keys()})
            self.system = SYSTEMS[self.limits.system]
            self.passed = {key: value for key, value in values.items() if key not in own}
            self._check_passed(own)
            self.worker_bytes = parse_size("memory", self.limits.memory) // self.limits.cores
            self.walltime = _walltime_seconds(self.limits.walltime)
            self.lifetime = self._lifetime()
            self.script("popdask", Path("keys"), Path("logs"))
        except (ValueError, TypeError, SettingError) as error:
            raise InputError.at(path, None, str(error).removeprefix("--")) from None

    def _check_passed(self, own: set[str]) -> None:
        taken = {*inspect.signature(Job).parameters, *inspect.signature(self.system.job).parameters}
        known = sorted((taken - _RESERVED - {"base_class_kwargs"}) | own)
        for key, value in self.passed.items():
            if key not in known:
                raise SettingError(f"a cluster file has no key {key}. {suggest(key, known)}")
            if key in _LISTS and not isinstance(value, list):
                raise SettingError(f'{key} takes a list, such as ["{value}"].')

    def _lifetime(self) -> float:
        if self.limits.lifetime is None:
            return self.walltime - min(_LIFETIME_MARGIN_SECONDS, self.walltime / 4)
        try:
            lifetime = parse_timedelta(self.limits.lifetime)
        except (KeyError, ValueError, IndexError):
            lifetime = 0
        if not 0 < lifetime < self.walltime:
            raise SettingError('lifetime takes a time shorter than the walltime, such as "55m".')
        return lifetime

    def job(self, scheduler: str, name: str, job_name: str, keys: Path, logs: Path) -> Job:
        """dask-jobqueue quotes nothing, so every path is quoted here and only a plain one is
        ever a directive."""
        limits = self.limits
        options: dict[str, Any] = {"job_name": job_name, "python": shlex.quote(sys.executable)}
        # Dask imports from this folder, and another user could prepare its default one.
        options["local_directory"] = '"$(mktemp -d)"'
        options |= self.passed
        arguments = ["--worker-class", "popdask.cluster.nodes.PrivateWorker", "--no-dashboard"]
        arguments += ["--lifetime", f"{self.lifetime:.0f}s"]
        for flag, file in zip(("ca-file", "cert", "key"), KEY_FILES.values(), strict=True):
            arguments += [f"--tls-{flag}", shlex.quote(str(keys / file))]
        options["worker_extra_args"] = [*options.get("worker_extra_args", []), *arguments]
        prologue = ["export PYTHONSAFEPATH=1", *options.get("job_script_prologue", [])]
        directives = list(self.system.directives)
        if "log_directory" not in options:
            prologue.insert(0, f"exec >>{shlex.quote(str(logs / f'{name}.log'))} 2>&1")
            directives += self.system.own_log(logs)
        options["job_extra_directives"] = [*directives, *options.get("job_extra_directives", [])]
        hours, seconds = divmod(self.walltime, 3600)
        walltime = f"{hours:02}:{seconds // 60:02}"
        job = self.system.job(
            scheduler,
            name=name,
            cores=limits.cores,
            processes=limits.cores,
            memory=limits.memory,
            walltime=walltime if limits.system == "lsf" else f"{walltime}:{seconds % 60:02}",
            interface=limits.interface,
            protocol="tls://",
            **options | {"job_script_prologue": prologue},
        )
        job.job_id_regexp = self.system.submitted
        return job

    def script(self, job_name: str, keys: Path, logs: Path) -> str:
        return self.job("tls://SCHEDULER:PORT", "job-1", job_name, keys, logs).job_script()


def _walltime_seconds(walltime: str) -> int:
    """Two fields alone are refused: SLURM reads them as minutes and seconds, LSF as hours."""
    match = re.fullmatch(r"(?:(\d+)-)?(\d+):(\d\d):(\d\d)", walltime)
    days, hours, minutes, seconds = (int(n or 0) for n in match.groups()) if match else (0, 0, 0, 0)
    if (total := ((days * 24 + hours) * 60 + minutes) * 60 + seconds) < 60:
        raise SettingError(
            f'walltime takes a minute or more as "HH:MM:SS" or "DAYS-HH:MM:SS", not {walltime!r}.'
        )
    return total
