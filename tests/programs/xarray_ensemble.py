"""Each rank writes an ensemble member with xarray and appends to it; rank 0 then averages them."""

import numpy
import xarray
from mpi4py import MPI

world = MPI.COMM_WORLD
random = numpy.random.default_rng(world.rank)
shape = (4, 45, 90)
dimensions = ("time", "lat", "lon")
rain = random.gamma(2, size=shape)
rain[:, :3] = numpy.nan

member = xarray.Dataset(
    {
        "temperature": (dimensions, random.normal(288, 5, shape).astype("f4"), {"units": "K"}),
        "rain": (dimensions, rain),
        "station": ("site", ["Tromsø", "Quito"]),
    },
    coords={
        "time": numpy.arange("2000-01", "2000-05", dtype="datetime64[M]").astype("datetime64[ns]"),
        "lat": numpy.linspace(-88, 88, shape[1]),
    },
    attrs={"member": world.rank},
)
encoding = {
    "temperature": {"zlib": True, "complevel": 2},
    "rain": {"dtype": "i2", "scale_factor": 0.01, "_FillValue": -1},
}
path = f"member{world.rank}.nc"
member.to_netcdf(path, engine="netcdf4", encoding=encoding, unlimited_dims=["time"])
member.temperature.mean("time").rename("climate").to_netcdf(path, mode="a", engine="netcdf4")

world.Barrier()
if world.rank == 0:
    members = [xarray.load_dataset(f"member{rank}.nc") for rank in range(world.size)]
    mean = sum(each[["climate", "rain"]] for each in members) / world.size
    mean.to_netcdf("mean.nc", engine="netcdf4", format="NETCDF3_64BIT")
