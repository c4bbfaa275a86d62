# make bench [CASES='pnetcdf* calls'] [SVG=docs/performance.svg] [BENCH_DIR=where/to/write]
# CASES=list names the cases.

$(BUILD)/bench/steps: EXTRA_FLAGS = $(call system_includes,$(pnetcdf_CFLAGS)) \
	$(if $(filter pio,$(HAVE)),-DHAVE_PIO)
$(BUILD)/bench/steps: EXTRA_LIBS = $(call with_rpath,$(if $(filter pio,$(HAVE)),$(pio_LIBS)) $(pnetcdf_LIBS))
$(BUILD)/bench/steps: examples/history/history.h

bench-programs: all $$(filter $(BUILD)/bench/% $(BUILD)/tests/programs/testfs,$$(PROGRAMS))

bench: bench-programs
	@bash -c 'set -a; source scripts/lib/stack.bash; load_stack "$$0"; exec python3 -B bench/run.py "$$0" "$$@"' \
		$(abspath $(BUILD)) $(if $(SVG),--svg '$(SVG)') $(if $(BENCH_DIR),--directory '$(BENCH_DIR)') \
		$(patsubst %,'%',$(CASES))

.PHONY: bench bench-programs
