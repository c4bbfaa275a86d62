"""The cases that time output steps. Each names a writer of steps.c and that program's options."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass
class Case:
    name: str
    writer: str
    options: dict[str, int] = field(default_factory=dict)
    clients: int = 1
    settings: dict[str, str] = field(default_factory=dict)
    goal: float | None = None  # the most that its table's ratio may be
    storage_mb_per_s: int = 0
    program: str = "steps"

    @property
    def needs(self) -> set[str]:
        """The libraries, by their names in config.mk."""
        by_word = {
            "pnetcdf": "pnetcdf",
            "parallel": "netcdf_par",
            "fortran": "netcdff",
            "slow": "fuse3",
        }
        return {need for word, need in by_word.items() if word in self.name}


# 16 fields of 1024 x 1024 floats: 64 MiB for each client and step.
DEFAULTS = {"steps": 8, "compute_ms": 300, "fields": 16, "rows": 1024, "columns": 1024}
ODD = {"fields": 11, "rows": 731, "columns": 1201, "compute_ms": 200}
DOUBLE = {**ODD, "value_bytes": 8}
HUGE = {"fields": 1, "rows": 16384, "columns": 16384, "steps": 6, "compute_ms": 2500}
TCP = {"CFIO_TRANSPORT": "tcp"}

MAIN = [
    Case("mpiio", "mpiio", goal=1.5),
    Case("classic", "classic", goal=2),
    Case("netcdf4", "netcdf4-plain", goal=2),
    Case("deflated", "netcdf4", {"steps": 5, "compute_ms": 1500}, goal=2),
    Case("pnetcdf", "pnetcdf", goal=2),
    Case("parallel", "parallel", goal=3),
]

WIDE = [
    Case("fortran-classic", "classic", program="steps_fortran"),
    Case("python-netcdf4", "netcdf4-plain", program="steps_python.py"),
    Case("classic-double", "classic-double", DOUBLE),
    Case("pnetcdf-double", "pnetcdf-double", DOUBLE),
    Case("classic-halo", "classic-halo", ODD),
    Case("mpiio-halo", "mpiio-halo", ODD),
    Case("pnetcdf-halo", "pnetcdf-halo", ODD),
    Case("mpiio-strided", "mpiio-strided", DOUBLE),
    Case("pnetcdf-varn", "pnetcdf-varn", {**ODD, "rows": 512, "columns": 1500}),
    Case("classic-append", "classic", {**ODD, "append": 1}),
    Case("netcdf4-append", "netcdf4-plain", {**ODD, "append": 1}),
    Case("parallel-append", "parallel", {**ODD, "append": 1}),
    Case("classic-reopen", "classic-reopen", {**ODD, "append": 2}),
    Case("classic-per-rank", "classic", {**ODD, "rows": 243, "file_per_rank": 1}, clients=3),
    Case("deflated-per-rank", "netcdf4", {**ODD, "rows": 61, "file_per_rank": 1}, clients=3),
    Case("pnetcdf-tiled", "pnetcdf", {**ODD, "rows": 365, "columns": 601}, clients=4),
    Case("mpiio-1g", "mpiio", HUGE),
    Case("classic-1g", "classic", HUGE),
    Case("mpiio-tcp", "mpiio", ODD, settings=TCP),
    Case("classic-tcp", "classic", ODD, settings=TCP),
]

# 16 fields of 4 KiB. A long run shows where a series settles.
FOUR_K = {"rows": 32, "columns": 32, "steps": 100, "compute_ms": 10}
APPEND = {**FOUR_K, "append": 1}
LONG = {"steps": 1200, "compute_ms": 1}
TINY = {"rows": 4, "columns": 4, "compute_ms": 10}
PLAIN = ("mpiio", "classic", "pnetcdf")
SMALL = [
    *(Case(f"{each}-4k", each, FOUR_K) for each in (*PLAIN, "netcdf4-plain", "parallel")),
    *(Case(f"{each}-4k-100", each, {**FOUR_K, "fields": 100}) for each in PLAIN),
    *(Case(f"{each}-4k-append", each, APPEND) for each in (*PLAIN, "netcdf4-plain")),
    Case("classic-4k-reopen", "classic-reopen", {**FOUR_K, "append": 2}),
    Case("classic-4k-append-one", "classic", {**APPEND, "fields": 1}),
    *(Case(f"{each}-tiny-fields", each, {**TINY, "fields": 700, "steps": 150}) for each in PLAIN),
    *(
        Case(f"{each}-tiny-files", each, {**TINY, "fields": 4, "files": 300, "steps": 20})
        for each in PLAIN
    ),
    Case("classic-4k-per-rank", "classic", {**FOUR_K, "file_per_rank": 1}, clients=2),
    Case("pnetcdf-4k-tiled", "pnetcdf", FOUR_K, clients=2),
    Case("mpiio-4k-tcp", "mpiio", {**FOUR_K, "steps": 30}, settings=TCP),
    Case("classic-4k-tcp", "classic", {**FOUR_K, "steps": 30}, settings=TCP),
    Case("netcdf4-plain-4k-tcp", "netcdf4-plain", FOUR_K, settings=TCP),
    *(
        Case(f"{each}-4k-{name}tcp-long", each, {**options, **LONG}, settings=TCP)
        for name, options in (("", FOUR_K), ("append-", APPEND))
        for each in ("mpiio", "classic")
    ),
]

# Whole jobs of a little over a second, with no computing to hide behind.
BUSY = {"compute_ms": 0}
MANY = {"compute_ms": 0, "fields": 1500, "rows": 4, "columns": 4}
JOBS = [
    Case("job-mpiio", "mpiio", {**BUSY, "steps": 24}),
    Case("job-classic", "classic", {**BUSY, "steps": 14}),
    Case("job-deflated", "netcdf4", {**BUSY, "steps": 3}),
    Case("job-classic-1500", "classic", {**MANY, "steps": 360}),
    Case("job-netcdf4-1500", "netcdf4-plain", {**MANY, "steps": 3}),
    Case("job-pnetcdf-1500", "pnetcdf", {**MANY, "steps": 220}),
]

# Each also runs with ten times the count that its name ends in.
FEW = {"steps": 4, "compute_ms": 500, "rows": 4, "columns": 4}
GROWTH = [
    Case(f"{writer}-{what}", writer, {**FEW, "fields": 4, what: count})
    for what, count, writers in (
        ("fields", 400, ("classic", "netcdf4-plain", "pnetcdf")),
        ("files", 100, ("classic", "netcdf4-plain", "mpiio")),
    )
    for writer in writers
]

# 48 MiB a step, with computing to hide behind; and a single file of 16 MiB.
BEHIND = {"steps": 4, "compute_ms": 800, "rows": 256}
ONCE = {"steps": 1, "rows": 256}
PER_RANK = {**BEHIND, "file_per_rank": 1}
SLOW = [
    Case("slow-mpiio", "mpiio", BEHIND, clients=3, goal=10, storage_mb_per_s=100),
    Case("slow-pnetcdf", "pnetcdf", BEHIND, clients=3, goal=10, storage_mb_per_s=100),
    Case("slow-classic", "classic", PER_RANK, clients=3, goal=10, storage_mb_per_s=100),
    *(
        Case(f"slow-once-{writer}", writer, ONCE, goal=25, storage_mb_per_s=40)
        for writer in ("mpiio", "classic", "netcdf4-plain", "pnetcdf", "parallel")
    ),
]
