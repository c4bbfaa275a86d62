# MakefilePackage has no import by name that works both before and since Spack 1.0.
# ruff: noqa: F403, F405, UP037
# mypy: disable-error-code="name-defined, misc, call-arg"
from spack.package import *


class Cfioshim(MakefilePackage):
    """A preloaded library that turns a few ranks of an unmodified MPI program into I/O servers
    for its NetCDF and MPI-IO output."""

    # Built from a checkout or an unpacked tarball: spack dev-build cfioshim@develop
    has_code = False

    license("BSD-3-Clause")

    version("develop")

    variant("pnetcdf", default=True, description="Wrap PnetCDF")

    depends_on("c", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("uthash", type="build")
    depends_on("jansson")
    depends_on("mpi")
    depends_on("netcdf-c@4.9:")
    depends_on("parallel-netcdf", when="+pnetcdf")
    depends_on("rdma-core")

    @property
    def build_targets(self) -> "list[str]":
        spec = self.spec
        pnetcdf = "PNETCDF=no"
        if spec.satisfies("+pnetcdf"):
            pnetcdf = f"PNETCDF_CONFIG={spec['parallel-netcdf'].prefix.bin}/pnetcdf-config"
        return [
            f"BUILD=build-{spec.dag_hash(7)}",
            f"MPICC={spec['mpi'].mpicc}",
            f"NC_CONFIG={spec['netcdf-c'].prefix.bin}/nc-config",
            f"CPPFLAGS=-I{spec['uthash'].prefix.include}",
            pnetcdf,
        ]

    @property
    def install_targets(self) -> "list[str]":
        return [*self.build_targets, f"PREFIX={self.prefix}", "install"]
