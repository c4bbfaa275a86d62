"""Parallel output from Python, where every library arrives by dlopen. Argument: the module."""

import sys
from array import array

from mpi4py import MPI

WORLD = MPI.COMM_WORLD
ROW = array("d", (1000.0 * WORLD.rank + i for i in range(500)))


def write_mpi4py():
    file = MPI.File.Open(WORLD, "python.dat", MPI.MODE_CREATE | MPI.MODE_RDWR)
    dealt = MPI.DOUBLE.Create_resized(0, 8 * WORLD.size).Commit()
    file.Set_view(8 * WORLD.rank, MPI.DOUBLE, dealt)
    file.Write_all(ROW)
    file.Iwrite_all(ROW).Wait()
    assert file.Get_position() == 2 * len(ROW)
    found = array("d", bytes(8 * len(ROW)))
    file.Read_at(len(ROW), found)
    assert found == ROW
    file.Close()


def write_h5py():
    import h5py

    shape = (WORLD.size, len(ROW))
    with h5py.File("python.h5", "w", driver="mpio", comm=WORLD) as file:
        file.create_dataset("plain", shape, "f8", fillvalue=-1)[WORLD.rank, 1:] = ROW[1:]
        packed = file.create_dataset("packed", shape, "f8", chunks=(2, 100), compression="gzip")
        with packed.collective:
            packed[WORLD.rank] = ROW
        file.flush()
        assert packed[WORLD.rank, 7] == ROW[7]


def write_netcdf4():
    import netCDF4

    with netCDF4.Dataset("python.nc", "w", parallel=True, comm=WORLD) as dataset:
        dataset.createDimension("y", WORLD.size)
        dataset.createDimension("x", len(ROW))
        dataset.createVariable("field", "f8", ("y", "x"))[WORLD.rank] = ROW


{"mpi4py": write_mpi4py, "h5py": write_h5py, "netCDF4": write_netcdf4}[sys.argv[1]]()
