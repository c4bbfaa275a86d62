# make [MPICC=mpicc] [BUILD=build] builds $(BUILD)/libcfioshim.so and $(BUILD)/cfio.

BUILD ?= build
# `sudo make install` has another PATH, yet must install the build for the MPI that `make` found.
ifeq ($(origin MPICC)$(filter-out install uninstall,$(or $(MAKECMDGOALS),all)),undefined)
-include $(BUILD)/tools.mk
endif
MPICC ?= mpicc
CFLAGS ?= -O2 -g
VERSION := $(shell cat VERSION)

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDEXPANSION:
.SUFFIXES:

include config.mk

WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes \
	-Wformat=2 -Wundef -Wvla
# Other people's headers are not held to our warnings.
system_includes = $(patsubst -I%,-isystem %,$(filter-out -I/usr/include,$1))
MPI_CPPFLAGS := $(call system_includes,$(netcdf_CFLAGS) $(pnetcdf_CFLAGS) $(hdf5_CFLAGS) $(MPI_CFLAGS))
FEATURES := $(if $(filter pnetcdf,$(HAVE)),-DCFIO_HAVE_PNETCDF) \
	$(if $(filter netcdf_par,$(HAVE)),-DCFIO_HAVE_NETCDF_PAR) \
	$(if $(filter hdf5,$(HAVE)),-DCFIO_HAVE_HDF5)
ALL_CFLAGS = -std=c11 -D_GNU_SOURCE -DCFIO_VERSION=\"$(VERSION)\" $(FEATURES) -I. -I$(BUILD) \
	$(MPI_CPPFLAGS) -pthread -fPIC -fvisibility=hidden $(WARNINGS) $(CPPFLAGS) $(CFLAGS)

LIB_SOURCES := $(wildcard common/*.c rdma/*.c report/*.c server/*.c server/*/*.c shim/*.c shim/*/*.c)
ifeq ($(filter pnetcdf,$(HAVE)),)
LIB_SOURCES := $(filter-out shim/netcdf/pnetcdf%,$(LIB_SOURCES))
endif
LIB_OBJECTS := $(LIB_SOURCES:%.c=$(BUILD)/%.o)
LIB_LDFLAGS ?= -Wl,-z,defs
CLI_SOURCES := $(wildcard cli/*.c)
CLI_OBJECTS := $(CLI_SOURCES:%.c=$(BUILD)/%.o)
CLI_LIBS := -ljansson

# A folder's rules.mk may add to LIB_OBJECTS, and to GENERATED: files to make before any object.
include $(wildcard */rules.mk */*/rules.mk)

all: $(BUILD)/libcfioshim.so $(if $(CLI_SOURCES),$(BUILD)/cfio)

# -z now: binding a symbol lazily, in a signal handler, takes several KiB of its small stack.
link_library = $(CC) -shared -pthread $(CFLAGS) $(LIB_LDFLAGS) \
	-Wl,-z,now,--version-script=shim/exports.map $(LDFLAGS) -o $@ $(filter %.o,$^) -ldl -lm

$(BUILD)/libcfioshim.so: $(LIB_OBJECTS) shim/exports.map
	$(link_library)

# An archive, so that the command takes only the objects that it calls.
$(BUILD)/common.a: $(filter $(BUILD)/common/% $(BUILD)/report/%,$(LIB_OBJECTS))
	$(RM) $@
	$(AR) rcs $@ $^

$(BUILD)/cfio: $(CLI_OBJECTS) $(BUILD)/common.a
	$(CC) -pthread $(CFLAGS) $(LDFLAGS) -o $@ $^ $(CLI_LIBS) -ldl -lm

$(BUILD)/%.o: %.c $(BUILD)/config.sh | $(GENERATED)
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

# What the build found, for tests and scripts. It changes, and so rebuilds everything, only when
# the stack does.
CONFIG_NAMES := VERSION MPI_KIND MPICC_PATH MPIRUN PYTHON HAVE netcdf_LIBS pnetcdf_LIBS
TOOL_NAMES := MPIRUN NC_CONFIG NETCDF_PACKAGE PNETCDF PNETCDF_CONFIG
$(BUILD)/config.sh: FORCE
	$(if $(MPICC_PATH),,$(error $(MPICC) was not found: install an MPI or set MPICC))
	$(if $(filter netcdf,$(HAVE)),,$(error NetCDF's headers were not found: install NetCDF-C or set NC_CONFIG))
	@mkdir -p $(@D)
	@printf "%s='%s'\n" $(foreach name,$(CONFIG_NAMES),$(name) '$(strip $($(name)))') >$@.$$$$; \
		if cmp -s $@.$$$$ $@; then rm $@.$$$$; else mv -f $@.$$$$ $@; fi
	@printf '%s ?= %s\n' MPICC '$(MPICC_PATH)' $(foreach name,$(TOOL_NAMES),$(name) '$($(name))') \
		>$@.$$$$ && mv -f $@.$$$$ $(BUILD)/tools.mk

# For clang-tidy and clangd.
$(BUILD)/compile_flags.txt: $(BUILD)/config.sh FORCE | $(GENERATED)
	@printf '%s\n' -working-directory=$(CURDIR) $(filter-out -W%,$(ALL_CFLAGS)) \
		$(call system_includes,$(fuse3_CFLAGS)) >$@

config: $(BUILD)/config.sh
	@cat $<

clean:
	rm -rf $(BUILD)

.PHONY: all config clean FORCE
-include $(shell find $(BUILD) -name '*.d' 2>/dev/null)
