"""What a command costs in a new process, on one core and with an empty cache."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Cost:
    cpu: float
    wall: float
    peak_bytes: int


def command_cost(*command: str | Path, **environment: str) -> Cost:
    """It runs in a new folder. `environment` is added to this process's."""
    core = {max(os.sched_getaffinity(0))}
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as log:
        start = time.perf_counter()
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=os.environ | {"PROTLOC_CACHE": f"{folder}/cache"} | environment,
            stdout=log,
            stderr=log,
            preexec_fn=lambda: os.sched_setaffinity(0, core),
        )
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        if status:
            log.seek(0)
            raise RuntimeError(f"{command} failed:\n{log.read().decode()[-2000:]}")
    return Cost(usage.ru_utime + usage.ru_stime, wall, 1024 * usage.ru_maxrss)


def protloc_cost(*arguments: str | Path, **environment: str) -> Cost:
    return command_cost(sys.executable, "-m", "protloc", *arguments, **environment)
