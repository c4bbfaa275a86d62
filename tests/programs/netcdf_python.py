"""Writes a file in each format with netCDF4-python, and results.txt with what it read."""

import netCDF4  # type: ignore
import numpy as np
from mpi4py import MPI  # type: ignore

FORMATS = ["NETCDF3_CLASSIC", "NETCDF3_64BIT_DATA", "NETCDF4_CLASSIC", "NETCDF4"]


def add_enhanced_model(dataset: netCDF4.Dataset) -> None:
    group = dataset.createGroup("stations")
    group.createDimension("station", None)
    names = group.createVariable("name", str, ("station",))
    names[:] = np.array(["Tromsø", "", "Ny-Ålesund"], dtype=object)
    ragged = group.createVariable("depths", group.createVLType(np.int32, "list"), ("station",))
    ragged[1] = np.arange(5, dtype=np.int32)
    pair = np.dtype([("lat", np.float32), ("lon", np.float64)], align=True)
    places = group.createVariable("place", group.createCompoundType(pair, "pair"), ("station",))
    places[:] = np.array([(69.6, 18.9), (0, 0), (78.9, 11.9)], dtype=pair)
    group.setncattr_string("sources", ["one", "two"])


def write(path: str, file_format: str) -> str:
    with netCDF4.Dataset(path, "w", format=file_format) as dataset:
        dataset.title = "from Python"
        dataset.createDimension("time", None)
        dataset.createDimension("x", 50)
        dataset.createVariable("x", "f8", ("x",))[:] = np.linspace(0, 1, 50)
        field = dataset.createVariable("field", "f4", ("time", "x"), zlib=True, fill_value=-1.0)
        field.units = "K"
        field[0:2] = np.ma.masked_less(np.arange(100.0).reshape(2, 50), 3)
        field[2, ::7] = np.nan
        dataset.createVariable("time", "i4", ("time",))[:] = [10, 20, 30]
        if file_format == "NETCDF4":
            add_enhanced_model(dataset)
    with netCDF4.Dataset(path, "a") as dataset:
        field = dataset["field"]
        field[len(dataset.dimensions["time"])] = field[1] * 2
        dataset.history = "appended"
        told = f"{dataset}{field}{field[:]}{field.chunking()}{field.filters()}{field.endian()}"
        if file_format == "NETCDF4":
            dataset["stations/name"][3] = "Alta"
            told += "".join(f"{variable[:]}" for variable in dataset["stations"].variables.values())
    return told


with open("results.txt", "w", encoding="utf-8") as results:
    print(MPI.COMM_WORLD.size, file=results)
    for name in FORMATS:
        print(write(f"{name}.nc", name), file=results)
