# One component for each of Debian's NetCDF libraries, which can meet in one process.

ifneq ($(and $(DEBIAN_DEFAULT_MPI),$(call package,netcdf-mpi),$(call package,netcdf-pnetcdf)),)
NETCDF_COMPONENTS := $(patsubst %,$(BUILD)/tests/netcdf_libraries/%.so,netcdf netcdf_mpi netcdf_pnetcdf)
TEST_TARGETS += $(NETCDF_COMPONENTS)

$(NETCDF_COMPONENTS): $(BUILD)/tests/netcdf_libraries/%.so: tests/netcdf_libraries/component.c
	@mkdir -p $(@D)
	$(CC) $(PROGRAM_CFLAGS) -shared -fPIC -o $@ $< -l$*
endif
