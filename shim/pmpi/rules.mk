# The generated MPI wrappers, and the path of the MPI library for `cfio serve`.

PMPI_SOURCES := $(wildcard shim/pmpi/*.c)
LIB_OBJECTS += $(BUILD)/shim/pmpi/wrappers.o
GENERATED += $(BUILD)/mpi_library.h

# Most edits leave the result as it was, and then the slow compilation is spared.
$(BUILD)/shim/pmpi/wrappers.c: $(BUILD)/shim/pmpi/wrappers.new
	@cmp -s $< $@ || cp $< $@

$(BUILD)/shim/pmpi/wrappers.new: shim/pmpi/wrappers.awk $(PMPI_SOURCES) $(wildcard shim/pmpi/*.h) \
		$(BUILD)/config.sh | $$(GENERATED)
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) -E -P $(PMPI_SOURCES) >$@.i
	awk -f $< $@.i >$@.tmp
	@rm $@.i && mv $@.tmp $@

$(BUILD)/shim/pmpi/wrappers.o: $(BUILD)/shim/pmpi/wrappers.c
	$(CC) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

# The linker knows best which library $(MPICC) means: it says where it finds PMPI_Init.
$(BUILD)/mpi_library.h: $(BUILD)/config.sh
	@mkdir -p $(@D)
	echo 'int PMPI_Init(int *, char ***); int main(void) { return PMPI_Init(0, 0); }' >$@.c
	LC_ALL=C $(CC) -o $@.out $@.c -Wl,--trace-symbol=PMPI_Init \
		$(filter -L% -l% -Wl% %.so,$(shell $(MPICC) -show)) >$@.log 2>&1 || { cat $@.log; false; }
	library=$$(sed -n 's/: \(shared \)*definition of PMPI_Init$$//p' $@.log | sed 's/.*: //;q') && \
		test -f "$$library" && echo "#define CFIO_MPI_LIBRARY \"$$library\"" >$@
	@rm $@.c $@.out $@.log
