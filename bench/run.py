"""Runs the benchmarks and prints Markdown tables. Start it with `make bench`."""

from __future__ import annotations

import argparse
import contextlib
import fnmatch
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

import cases
import plot
from cases import Case
from launch import Launcher, LaunchError, Run, cpu_s, resident_mib

Rows = Iterator[list[str]]
JOB_ROUNDS = 3
MEMORY_CAP_MIB = 16


def figure(value: float) -> str:
    return f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"


def spread(values: list[float]) -> str:
    if len(values) == 1:
        return figure(values[0])
    return f"{figure(median(values))} ({figure(min(values))}–{figure(max(values))})"


def verdict(value: float, limit: float | None) -> str:
    return figure(value) + ("" if limit is None or value <= limit else f" **> {limit:g}**")


def warm(run: Run) -> list[float]:
    return run.values["step"][1:]


def forwarded(run: Run) -> str:
    moved, direct = run.report["bytes_forwarded"], run.report["bytes_direct"]
    return f"{moved / max(moved + direct, 1):.0%}"


class Bench(Launcher):
    """Each public method measures one case and yields its rows of a table."""

    def __init__(self, build: Path, directory: Path) -> None:
        super().__init__(build, directory)
        self.medians: dict[str, dict[str, float]] = {}

    def _compare(self, case: Case, pio: bool) -> tuple[dict[str, list[float]], Run]:
        options = {**cases.DEFAULTS, **case.options}
        # The copy is of floats, after enough computing to cool the caches as the others' does.
        options.update(value_bytes=4, compute_ms=min(options["compute_ms"], 100))
        copy = replace(case, writer="memcpy", program="steps", options=options)
        times = {"memcpy": warm(self.run(copy, "direct"))}
        shim = self.run(case, "shim")
        times.update(shim=warm(shim), direct=warm(self.run(case, "direct")))
        if pio:
            times["ParallelIO"] = warm(self.run(case, "pio"))
        return times, shim

    def main(self, case: Case) -> Rows:
        # conda-forge's ParallelIO refuses its NetCDF-4 formats.
        pio = "pio" in os.environ["HAVE"].split() and case.writer in ("classic", "pnetcdf")
        times, run = self._compare(case, pio)
        ms = self.medians[case.name] = {name: median(each) for name, each in times.items()}
        cells = [spread(times[name]) if name in times else "" for name in plot.COLOURS]
        cells.append(verdict(ms["shim"] / ms["memcpy"], case.goal))
        cells += [
            figure(ms[name] / ms["shim"]) if name in ms else "" for name in ("direct", "ParallelIO")
        ]
        once = replace(case, options={**case.options, "steps": 1})
        runs = [run, *(self.run(once, "shim") for _ in range(JOB_ROUNDS - 1))]
        first_ms = median(each.values["step"][0] for each in runs)
        yield [case.name, *cells, verdict(first_ms / ms["shim"], 2), forwarded(run)]

    def wide(self, case: Case) -> Rows:
        times, run = self._compare(case, False)
        copy, shim, direct = (median(each) for each in times.values())
        ratios = [figure(shim / copy), verdict(shim / direct, 1.1)]
        yield [case.name, *map(spread, times.values()), *ratios, forwarded(run)]

    def _alternate(self, case: Case, measure: Callable[[Run], float]) -> Rows:
        rounds = [(self.run(case, "shim"), self.run(case, "direct")) for _ in range(JOB_ROUNDS)]
        shim, direct = ([measure(run) for run in runs] for runs in zip(*rounds))
        ratio = verdict(median(shim) / median(direct), 1.1)
        yield [case.name, spread(shim), spread(direct), ratio, forwarded(rounds[0][0])]

    def small(self, case: Case) -> Rows:
        return self._alternate(case, lambda run: 1e3 * median(warm(run)))

    def growth(self, case: Case) -> Rows:
        what = case.name.rpartition("-")[2]
        counts = [case.options[what] * factor for factor in (1, 10)]
        sizes = [replace(case, options={**case.options, what: count}) for count in counts]
        runs = [self.run(size, mode) for mode in ("shim", "direct") for size in sizes]
        each = [figure(1e3 * median(warm(run)) / n) for run, n in zip(runs, 2 * counts)]
        yield [case.name, " and ".join(map(str, counts)), *each, forwarded(runs[1])]

    def job(self, case: Case) -> Rows:
        return self._alternate(case, lambda run: run.wall_s)

    @contextlib.contextmanager
    def _slow_storage(self, mb_per_s: int) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(prefix="cfio-bench.", dir=self.directory) as name:
            store, mount = Path(name, "store"), Path(name, "mount")
            store.mkdir()
            mount.mkdir()
            testfs = self.build / "tests/programs/testfs"
            with subprocess.Popen([str(testfs), str(store), str(mount), os.devnull]) as daemon:
                try:
                    while not (mount / ".testfs").is_dir():
                        if daemon.poll() is not None:
                            raise LaunchError("the slow storage could not be mounted")
                        time.sleep(0.02)
                    # Looking a name up gives testfs an order.
                    (mount / f".testfs/rate={mb_per_s * 10**6}").exists()
                    yield mount
                finally:
                    subprocess.run(["fusermount3", "-uzq", str(mount)], check=False)
                    daemon.kill()

    def slow(self, case: Case) -> Rows:
        with self._slow_storage(case.storage_mb_per_s) as storage:
            for files in "new files", "over old ones":
                run = self.run(case, "shim", storage)
                storage_ms = run.report["bytes_forwarded"] / case.storage_mb_per_s / 1e3
                waited_ms = sum(run.values["step"])
                share = verdict(100 * waited_ms / max(storage_ms, 1), case.goal)
                yield [
                    f"{case.name}, {files}",
                    figure(waited_ms),
                    figure(storage_ms),
                    share,
                    forwarded(run),
                ]

    def calls(self, case: Case) -> Rows:
        shim, direct = self.run(case, "shim").values, self.run(case, "direct").values
        for name in direct:
            limit = 10 if name.startswith("MPI_") else 2000 if name in ("open", "stat") else None
            added = verdict(median(shim[name]) - median(direct[name]), limit)
            yield [f"`{name}`", spread(shim[name]), spread(direct[name]), added]

    def idle(self, case: Case) -> Rows:
        samples = self.run(case, "shim", sample=cpu_s).samples
        # The first step connects; the next two span a known time.
        idle_s = 2 * case.options["compute_ms"] / 1e3
        yield [
            "An idle server",
            verdict(100 * (samples[2][-1] - samples[0][-1]) / idle_s, 1),
            "% of a core",
        ]

    def memory(self, case: Case) -> Rows:
        own_mib = max(ranks[0] for ranks in self.run(case, "direct", sample=resident_mib).samples)
        samples = self.run(case, "shim", sample=resident_mib).samples
        for role, mib in zip(("client", "server"), zip(*samples)):
            title = f"{case.name}, {role}"
            extra = verdict(max(mib) - own_mib - MEMORY_CAP_MIB, 32)
            yield [f"{title}: peak beyond the direct run's and the cap", extra, "MiB"]
            growth = median(mib[-50:]) - median(mib[75:125])
            yield [f"{title}: growth from step 100 to 500", figure(round(growth, 2)), "MiB"]

    def rate(self, case: Case) -> Rows:
        options = {**case.options, "rows": 1024, "columns": 1024}
        plain = self.run(replace(case, writer="pwrite", options=options, clients=1), "direct")
        report = self.run(case, "shim").report
        plain_rate = report["bytes_forwarded"] / sum(plain.values["step"]) / 1e3
        server_rate = report["bytes_forwarded"] / report["by_server"][0]["busy_s"] / 1e6
        yield ["A server writing a tiled file, while busy", figure(server_rate), "MB/s"]
        yield ["Sequential `pwrite` of the same bytes", figure(plain_rate), "MB/s"]
        yield [
            "The server's time over that of `pwrite`",
            verdict(plain_rate / server_rate, 1.11),
            "×",
        ]


@dataclass
class Table:
    title: str
    columns: str
    entries: list[tuple[Callable[[Bench, Case], Rows], Case]]


CAPPED = {"CFIO_BUFFER_SIZE": f"{MEMORY_CAP_MIB}M"}
LONG = {"steps": 500, "compute_ms": 5, "rows": 128, "columns": 128}
TABLES = [
    Table(
        "Milliseconds in output calls for a new file of 64 MiB",
        "Case|memcpy|Shim|Direct|ParallelIO|Shim / memcpy|Direct / shim|ParallelIO / shim"
        "|First step / warm|Forwarded",
        [(Bench.main, case) for case in cases.MAIN],
    ),
    Table(
        "Other callers, layouts and sizes: milliseconds in output calls for a step",
        "Case|memcpy|Shim|Direct|Shim / memcpy|Shim / direct|Forwarded",
        [(Bench.wide, case) for case in cases.WIDE],
    ),
    Table(
        "Small output: microseconds in output calls for a step",
        "Case|Shim|Direct|Shim / direct|Forwarded",
        [(Bench.small, case) for case in cases.SMALL],
    ),
    Table(
        "Microseconds in output calls for each tiny variable, or each file that is open at once",
        "Case|Counts|Shim, few|Shim, many|Direct, few|Direct, many|Forwarded",
        [(Bench.growth, case) for case in cases.GROWTH],
    ),
    Table(
        "Seconds for a whole job that only writes",
        "Case|Shim|Direct|Shim / direct|Forwarded",
        [(Bench.job, case) for case in cases.JOBS],
    ),
    Table(
        "Slow storage: three clients at 100 MB/s, and one file of 16 MiB at 40 MB/s",
        "Case|Model waited, ms|Storage took, ms|Share, %|Forwarded",
        [(Bench.slow, case) for case in cases.SLOW],
    ),
    Table(
        "Nanoseconds for a call that writes no output",
        "Call|Shim|Direct|Added",
        [(Bench.calls, Case(name, "", program=name)) for name in ("calls", "guard")],
    ),
    Table(
        "Servers and memory",
        "Measure|Value|Unit",
        [
            (
                Bench.idle,
                Case("idle", "mpiio", {"steps": 4, "compute_ms": 1500, "rows": 1, "fields": 1}),
            ),
            (Bench.rate, Case("rate", "mpiio", {"rows": 512, "columns": 512}, clients=4)),
            (Bench.memory, Case("memory-mpiio", "mpiio", LONG, settings=CAPPED)),
            (Bench.memory, Case("memory-netcdf4", "netcdf4-plain", LONG, settings=CAPPED)),
        ],
    ),
]


def missing(case: Case) -> set[str]:
    lacking = case.needs - set(os.environ["HAVE"].split())
    if case.program.endswith(".py"):
        probe = [os.environ["PYTHON"], "-c", "import mpi4py, netCDF4"]
        if subprocess.run(probe, stderr=subprocess.DEVNULL, check=False).returncode:
            lacking.add("mpi4py or netCDF4")
    return lacking


def print_row(cells: list[str]) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def print_table(bench: Bench, table: Table) -> bool:
    """Returns whether every case ran."""
    complete = True
    print(f"\n### {table.title}\n")
    print_row(table.columns.split("|"))
    print("|---|" + "--:|" * table.columns.count("|"))
    for measure, case in table.entries:
        if lacking := missing(case):
            print_row([case.name, "needs " + ", ".join(sorted(lacking))])
            continue
        try:
            for row in measure(bench, case):
                print_row(row)
        except LaunchError as error:
            print_row([case.name, f"**failed**: {error}"])
            complete = False
    return complete


def describe_machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    cpu = next(
        (line.split(": ")[1] for line in lines if line.startswith("model name")), os.uname().machine
    )
    cores = len(os.sched_getaffinity(0))
    return f"cfioshim {os.environ['VERSION']} on {os.environ['MPI_KIND']}, {cores} cores of {cpu}."


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--svg", type=Path, help="where to draw the first table")
    parser.add_argument("--directory", type=Path, help="where to write; the build's by default")
    parser.add_argument("patterns", nargs="*", default=["*"], help="globs of cases, or 'list'")
    arguments = parser.parse_intermixed_args()
    names = [case.name for table in TABLES for _, case in table.entries]
    if arguments.patterns == ["list"]:
        print("\n".join(names))
        return 0
    chosen: list[str] = []
    for pattern in arguments.patterns:
        if not (matches := fnmatch.filter(names, pattern)):
            sys.exit(f"no case is named {pattern}; CASES=list names them")
        chosen += matches
    bench = Bench(arguments.build, (arguments.directory or arguments.build).resolve())
    if not os.access(bench.directory, os.W_OK):
        sys.exit(f"cannot write in {bench.directory}")

    print(describe_machine())
    print("Times are median (least–most), without the first step. Bold marks a missed goal.")
    tables = [
        replace(table, entries=[entry for entry in table.entries if entry[1].name in chosen])
        for table in TABLES
    ]
    complete = [print_table(bench, table) for table in tables if table.entries]
    if arguments.svg and bench.medians:
        arguments.svg.write_text(plot.draw(bench.medians))
    return 0 if all(complete) else 1


if __name__ == "__main__":
    sys.exit(main())
