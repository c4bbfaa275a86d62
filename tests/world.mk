# For the tests of the world and of loading: two PMPI tools, and stand-ins for other MPIs.

PRELOADS := $(BUILD)/tests/preloads
OTHER_MPIS := $(addprefix $(PRELOADS)/other_mpi_,FOREIGN.so NEWER.so SERIAL.so)
TEST_TARGETS += $(PRELOADS)/profiler.so $(PRELOADS)/tracer.so $(OTHER_MPIS) $(PRELOADS)/init_only

$(PRELOADS)/profiler.so $(PRELOADS)/tracer.so: $(PRELOADS)/%.so: tests/preloads/%.c $(BUILD)/config.sh
	@mkdir -p $(@D)
	$(MPICC) $(PROGRAM_CFLAGS) -shared -fPIC -o $@ $< $(MPI_RPATH) -ldl

$(OTHER_MPIS): $(PRELOADS)/other_mpi_%.so: tests/preloads/other_mpi.c
	@mkdir -p $(@D)
	$(CC) $(PROGRAM_CFLAGS) -D$* -shared -fPIC -o $@ $<

$(PRELOADS)/init_only: tests/preloads/init_only.c
	@mkdir -p $(@D)
	$(CC) $(PROGRAM_CFLAGS) -fPIC -pie -o $@ $<

WORLD_MODULES := $(addprefix $(BUILD)/tests/programs/world_,f90 f08)
$(WORLD_MODULES): EXTRA_FLAGS := -cpp
$(WORLD_MODULES): tests/programs/world_module.inc
