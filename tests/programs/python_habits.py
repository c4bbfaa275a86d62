"""What Python programs do after closing a file, on the held storage of testfs.c.

python_habits.py mpiio|netcdf
"""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from mpi4py import MPI

WORLD = MPI.COMM_WORLD
DATA = bytes(range(1, 101)) * 1000


def order(command: str) -> None:
    WORLD.Barrier()
    if WORLD.rank == 0:
        os.access(f".testfs/{command}", os.F_OK)
    WORLD.Barrier()


def write(path: Path) -> None:
    if sys.argv[1] == "mpiio":
        file = MPI.File.Open(MPI.COMM_SELF, str(path), MPI.MODE_CREATE | MPI.MODE_WRONLY)
        file.Write(DATA)
        file.Close()
        return
    import netCDF4

    with netCDF4.Dataset(path, "w", format="NETCDF3_CLASSIC") as dataset:
        dataset.createDimension("x", len(DATA))
        dataset.createVariable("field", "i1", "x")[:] = list(DATA)


def is_whole(path: Path) -> bool:
    return path.read_bytes().endswith(DATA)


def touch(path: Path) -> bool:
    path.with_suffix(".done").touch()
    return True


def copy_in_child(path: Path) -> bool:
    copy = path.with_suffix(".copy")
    subprocess.run(["cp", path, copy], check=True)
    return is_whole(copy)


def remove_tree(path: Path) -> bool:
    shutil.rmtree(path.parent)
    return True


HABITS: dict[str, Callable[[Path], bool]] = {
    "stat": lambda path: path.stat().st_size >= len(DATA),
    "read": is_whole,
    "copy": lambda path: is_whole(shutil.copy(path, path.with_suffix(".copy"))),
    "rename": lambda path: is_whole(path.rename(path.with_suffix(".moved"))),
    "marker": touch,
    "child": copy_in_child,
    "rmtree": remove_tree,
}

for name, habit in HABITS.items():
    output = Path(name, "output.nc")
    order("hold")
    if WORLD.rank == 0:
        output.parent.mkdir()
        write(output)
    order("release=30")
    if WORLD.rank == 1 and not habit(output):
        print(f"{name} saw an unfinished file", file=sys.stderr)
        WORLD.Abort(3)
