# tests/fuzz/NAME.c -> $(BUILD)/tests/fuzz/NAME, a libFuzzer target. It names its sources as a
# unit test does.

FUZZ_SOURCES := $(if $(shell command -v clang),$(wildcard tests/fuzz/*.c))
FUZZERS := $(FUZZ_SOURCES:%.c=$(BUILD)/%)
TEST_TARGETS += $(FUZZERS)

$(FUZZERS): $(BUILD)/%: %.c $$(wildcard $$(shell sed -n 's|^// sources:||p' $$*.c) */*.h) | $$(GENERATED)
	@mkdir -p $(@D)
	clang $(filter-out -W%,$(ALL_CFLAGS)) -O1 -fsanitize=fuzzer,address,undefined \
		-fno-sanitize-recover=all -o $@ $(filter %.c,$^)
