# The history formats use PnetCDF if it is there.
$(BUILD)/examples/model: EXTRA_FLAGS = $(call system_includes,$(pnetcdf_CFLAGS))
$(BUILD)/examples/model: EXTRA_LIBS = $(call with_rpath,$(pnetcdf_LIBS))
