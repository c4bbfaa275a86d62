# The launcher that goes with the library.
GENERATED += $(BUILD)/launcher.h

$(BUILD)/launcher.h: $(BUILD)/config.sh
	printf '#define %s "%s"\n' CFIO_MPI_KIND '$(MPI_KIND)' CFIO_LAUNCHER '$(or $(MPIRUN),mpiexec)' >$@
