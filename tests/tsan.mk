# The library and the scenario program once more, under ThreadSanitizer, for tests/tsan.bats.

ifeq ($(filter -fsanitize=thread,$(CFLAGS)),)
ifneq ($(filter $(BUILD)/tests/programs/scenario,$(PROGRAMS)),)
TEST_TARGETS += tsan
endif
endif

tsan:
	+$(MAKE) BUILD=$(BUILD)/tsan CFLAGS='-O1 -g -fsanitize=thread' \
		$(BUILD)/tsan/libcfioshim.so $(BUILD)/tsan/tests/programs/scenario

# The loader chooses these kernels before the sanitizer has started.
$(BUILD)/shim/netcdf/range.o: override CFLAGS := $(filter-out -fsanitize=thread,$(CFLAGS))

.PHONY: tsan
