"""Runs one benchmark program, with or without the shim, on the stack that `make bench` loaded."""

from __future__ import annotations

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cases import DEFAULTS, Case

TIMEOUT_S = 300
# Lets the driver find each rank's process.
NOTE_PID = 'echo $$ >"$0/${PMI_RANK:-$OMPI_COMM_WORLD_RANK}" && exec "$@"'


class LaunchError(Exception):
    pass


@dataclass
class Run:
    """`values` holds the numbers that the program printed, by the word in front of each."""

    values: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    report: dict[str, Any] = field(default_factory=dict)
    samples: list[list[float]] = field(default_factory=list)
    wall_s: float = 0


@dataclass
class Launcher:
    build: Path
    directory: Path

    def command(self, case: Case, pio: bool) -> list[str]:
        if case.program.endswith(".py"):
            return [os.environ["PYTHON"], str(Path(__file__).resolve().with_name(case.program))]
        program = str(self.build / "bench" / case.program)
        if case.program != "steps":
            return [program]
        # Clients that outnumber the cores sleep instead of computing, to leave the server one.
        spin = case.clients < len(os.sched_getaffinity(0))
        options = {**DEFAULTS, "spin": int(spin), "pio": int(pio), **case.options}
        return [program, case.writer, *(f"{name}={value}" for name, value in options.items())]

    def run(
        self,
        case: Case,
        mode: str,
        where: Path | None = None,
        sample: Callable[[Path], float] | None = None,
    ) -> Run:
        """`mode` is direct, shim or pio. After each step, `sample` gets each rank's /proc entry."""
        result = Run()
        with tempfile.TemporaryDirectory(prefix="cfio-bench.", dir=self.directory) as name:
            scratch = Path(name)
            report = scratch / "report.json"
            ranks = case.clients + (mode != "direct")
            command = ["timeout", "-s", "KILL", str(TIMEOUT_S), "env"]
            if mode == "shim":
                settings = {"CFIO_SERVERS": "1", "CFIO_VERBOSE": "0", **case.settings}
                command += [f"LD_PRELOAD={self.build}/libcfioshim.so", f"CFIO_REPORT={report}"]
                command += [f"{name}={value}" for name, value in settings.items()]
            command += [os.environ["MPIRUN"], "-n", str(ranks)]
            command += ["sh", "-c", NOTE_PID, name] if sample else []
            command += self.command(case, mode == "pio")
            begin_s = time.monotonic()
            with subprocess.Popen(
                command,
                cwd=where or scratch,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                text=True,
            ) as job:
                for line in job.stdout or []:
                    record(result, line)
                    if sample:
                        take_samples(result, sample, scratch, ranks)
            result.wall_s = time.monotonic() - begin_s
            if job.returncode != 0 or not result.values:
                raise LaunchError(f"{case.name} ({mode}) ended with status {job.returncode}")
            if mode == "shim":
                result.report = json.loads(report.read_text())
        return result


def record(result: Run, line: str) -> None:
    try:
        word, number = line.split()
        result.values[word].append(float(number))
    except ValueError:
        sys.stderr.write(line)


def take_samples(result: Run, sample: Callable[[Path], float], pids: Path, ranks: int) -> None:
    processes = [Path("/proc", (pids / str(rank)).read_text().strip()) for rank in range(ranks)]
    # The job can end before its last line has been read.
    with contextlib.suppress(OSError):
        result.samples.append([sample(process) for process in processes])


def cpu_s(process: Path) -> float:
    return sum(int(task.read_text().split()[0]) for task in process.glob("task/*/schedstat")) / 1e9


def resident_mib(process: Path) -> float:
    return int((process / "statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20
