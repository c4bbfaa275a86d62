# Finds the libraries that go with $(MPICC). Each library NAME gets NAME_CFLAGS and NAME_LIBS, and
# is listed in HAVE when it is there. `make config` prints the result.

MPICC_PATH := $(abspath $(shell command -v $(MPICC)))
MPI_BIN := $(patsubst %/,%,$(dir $(MPICC_PATH)))
MPI_SHOW := $(if $(MPICC_PATH),$(shell $(MPICC) -show 2>/dev/null))
MPI_CFLAGS := $(filter -I%,$(MPI_SHOW))

# A tool of this MPI's installation, else the one on PATH. /usr/bin holds everybody's tools, so
# being there does not make a tool this MPI's.
tool = $(or $(filter-out /usr/bin/% /bin/%,$(wildcard $(MPI_BIN)/$1)),$(shell command -v $1))
# The same for an MPI program that shares the wrapper's suffix, as in Debian's mpirun.mpich.
mpi_tool = $(or $(wildcard $(MPI_BIN)/$1$(suffix $(notdir $(MPICC_PATH)))),$(shell command -v $1))
package = $(shell pkg-config --exists $1 2>/dev/null && echo $1)
# "yes" if the C source $2 gets through the preprocessor with the flags $1.
preprocesses = $(shell printf '%b\n' '$2' | $(CC) $(MPI_CFLAGS) $1 -E -x c - >/dev/null 2>&1 && echo yes)
HASH := \#

MPIFC ?= $(call mpi_tool,mpif90)
MPIRUN ?= $(call mpi_tool,mpiexec)
PYTHON ?= $(or $(wildcard $(MPI_BIN)/python3),python3)
MPI_KIND := $(if $(call preprocesses,,$(HASH)include <mpi.h>\n$(HASH)ifndef OPEN_MPI\n$(HASH)error\n$(HASH)endif),openmpi,mpich)

# conda's wrappers name a compiler that is a package of its own.
ifneq ($(findstring -conda-,$(firstword $(MPI_SHOW))),)
ifeq ($(shell command -v $(firstword $(MPI_SHOW))),)
export MPICH_CC ?= gcc
export MPICH_FC ?= gfortran
export OMPI_CC ?= gcc
export OMPI_FC ?= gfortran
endif
endif

# Debian builds its parallel NetCDF and PnetCDF for its default MPI alone.
DEBIAN_MPI := $(if $(filter -I/usr/lib/%/openmpi/include -I/usr/include/%/mpich,$(MPI_CFLAGS)),$(MPI_KIND))
DEBIAN_DEFAULT_MPI := $(filter openmpi,$(DEBIAN_MPI))

NC_CONFIG ?= $(call tool,nc-config)
NF_CONFIG ?= $(call tool,nf-config)
PNETCDF_CONFIG ?= $(call tool,pnetcdf-config)

# NETCDF_PACKAGE=netcdf picks Debian's serial build.
ifneq ($(and $(DEBIAN_DEFAULT_MPI),$(filter /usr/bin/% /bin/%,$(or $(NC_CONFIG),/bin/))),)
NETCDF_PACKAGE ?= $(or $(call package,netcdf-pnetcdf),$(call package,netcdf-mpi))
endif
ifneq ($(filter netcdf-%,$(NETCDF_PACKAGE)),)
# These packages' .pc files leave out the directory of their own headers.
netcdf_CFLAGS := -I/usr/lib/$(shell $(CC) -print-multiarch)/netcdf/$(NETCDF_PACKAGE:netcdf-%=%)/include
netcdf_LIBS := $(shell pkg-config --libs $(NETCDF_PACKAGE))
else ifneq ($(and $(NC_CONFIG),$(if $(NETCDF_PACKAGE),,unset)),)
netcdf_CFLAGS := -I$(shell $(NC_CONFIG) --includedir)
netcdf_LIBS := -L$(shell $(NC_CONFIG) --libdir) -lnetcdf
else
netcdf_CFLAGS := $(shell pkg-config --cflags netcdf 2>/dev/null)
netcdf_LIBS := $(or $(shell pkg-config --libs netcdf 2>/dev/null),-lnetcdf)
endif
netcdf_has = $(call preprocesses,$(netcdf_CFLAGS),$(HASH)include <netcdf_meta.h>\n$(HASH)if !($1)\n$(HASH)error\n$(HASH)endif)
HAVE := $(if $(call netcdf_has,1),netcdf)
HAVE += $(if $(call netcdf_has,NC_HAS_PARALLEL4),netcdf_par)
HAVE += $(if $(call netcdf_has,NC_HAS_PNETCDF),netcdf_par_classic)
netcdf_par_CFLAGS := $(netcdf_CFLAGS)
netcdf_par_LIBS := $(netcdf_LIBS)

# PNETCDF=no builds without it.
ifeq ($(PNETCDF),no)
else ifneq ($(PNETCDF_CONFIG),)
HAVE += pnetcdf
pnetcdf_CFLAGS := -I$(shell $(PNETCDF_CONFIG) --includedir)
pnetcdf_LIBS := -L$(shell $(PNETCDF_CONFIG) --libdir) -lpnetcdf
else ifneq ($(and $(call package,pnetcdf),$(or $(DEBIAN_DEFAULT_MPI),$(shell pkg-config --cflags pnetcdf 2>/dev/null))),)
HAVE += pnetcdf
pnetcdf_CFLAGS := $(shell pkg-config --cflags pnetcdf)
pnetcdf_LIBS := $(shell pkg-config --libs pnetcdf)
endif

# The library needs none of the rest; tests and benchmarks do.

HDF5_PREFIX ?= $(patsubst %/bin/h5pcc,%,$(filter-out /usr/bin/% /bin/%,$(call tool,h5pcc)))
ifneq ($(HDF5_PREFIX),)
HAVE += hdf5
hdf5_CFLAGS := -I$(HDF5_PREFIX)/include
hdf5_LIBS := -L$(HDF5_PREFIX)/lib -lhdf5
else ifneq ($(and $(DEBIAN_MPI),$(call package,hdf5-$(DEBIAN_MPI))),)
HAVE += hdf5
hdf5_CFLAGS := $(shell pkg-config --cflags hdf5-$(DEBIAN_MPI))
hdf5_LIBS := $(shell pkg-config --libs hdf5-$(DEBIAN_MPI))
endif

HAVE += $(if $(MPIFC),fortran)
ifneq ($(and $(MPIFC),$(NF_CONFIG)),)
HAVE += netcdff
netcdff_CFLAGS = $(shell $(NF_CONFIG) --fflags)
netcdff_LIBS = $(shell $(NF_CONFIG) --flibs)
endif
HAVE += $(if $(and $(MPIFC),$(filter pnetcdf,$(HAVE))),pnetcdff)
pnetcdff_CFLAGS = $(pnetcdf_CFLAGS) $(addprefix -I,$(if $(DEBIAN_MPI),$(wildcard /usr/include/*-linux-gnu /usr/lib/*/fortran/gfortran-mod-15)))
pnetcdff_LIBS := $(pnetcdf_LIBS)

HAVE += $(if $(wildcard $(MPI_BIN)/../include/pio.h),pio)
pio_CFLAGS := $(netcdf_CFLAGS)
pio_LIBS := -lpioc $(netcdf_LIBS)

HAVE += $(call package,fuse3)
fuse3_CFLAGS = $(shell pkg-config --cflags fuse3)
fuse3_LIBS = $(shell pkg-config --libs fuse3)

HAVE += openmp
openmp_CFLAGS := -fopenmp

HAVE := $(strip $(HAVE))
