"""The default case of steps.c, in NetCDF-4 through netCDF4-python."""

import warnings

import netCDF4
import numpy
from mpi4py import MPI

# netCDF4 uses what newer releases of NumPy frown on.
warnings.simplefilter("ignore", DeprecationWarning)

STEPS, FIELDS, SIDE = 8, 16, 1024

values = numpy.random.default_rng(1).random((FIELDS, SIDE, SIDE), dtype="f4")
for step in range(STEPS):
    end_s = MPI.Wtime() + (0.3 if step else 1)
    while MPI.Wtime() < end_s:
        pass
    with netCDF4.Dataset(f"out.{step}", "w") as dataset:
        dataset.set_fill_off()
        for name, length in ("time", None), ("y", SIDE), ("x", SIDE):
            dataset.createDimension(name, length)
        variables = [
            dataset.createVariable(f"f{i}", "f4", ("time", "y", "x")) for i in range(FIELDS)
        ]
        for field, variable in enumerate(variables):
            variable[:1] = values[field : field + 1]
    print("step", 1e3 * (MPI.Wtime() - end_s))
