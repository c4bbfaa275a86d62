# Test programs and unit tests. `make test-programs` builds all that this stack has the libraries
# for. Each source says what it is made of, in comment lines of its own:
#
#   tests/programs/NAME.c, .f90 or .f -> $(BUILD)/tests/programs/NAME
#     An ordinary MPI program, which knows nothing of the shim. So are examples/ and bench/.
#       // needs: netcdf pnetcdf      libraries, by their names in config.mk ("! needs:" in Fortran)
#       // sources: tests/programs/support/rng.c      more files to compile with it
#
#   tests/unit/NAME.c -> $(BUILD)/tests/unit/NAME
#     A cmocka test under ASan and UBSan, or under SANITIZE=thread. tests/unit.bats runs them all.
#       // sources: common/settings.c common/log.c    all that it links; wildcards work
#
# Anything else goes in a tests/TOPIC.mk, which adds its targets to TEST_TARGETS. It can give one
# program more flags by setting EXTRA_FLAGS or EXTRA_LIBS for that target.

PROGRAM_SOURCES := $(wildcard $(addprefix tests/programs/*,.c .f90 .f) examples/*.c bench/*.c bench/*.f90)
UNIT_SOURCES := $(wildcard tests/unit/*.c)

# Turns those comments into the variables needs.FILE and sources.FILE.
$(foreach assignment,$(shell awk '$$1 ~ /^(\/\/|\/\*|!)$$/ && $$2 ~ /^(needs|sources):$$/ { \
	for (i = 3; i <= NF && $$i != "*/"; i++) print substr($$2, 1, length($$2) - 1) "." FILENAME "+=" $$i \
	}' /dev/null $(PROGRAM_SOURCES) $(UNIT_SOURCES)),$(eval $(assignment)))

needs = $(needs.$1) $(if $(filter %.c,$1),,fortran)
needed = $(foreach library,$(call needs,$1),$($(library)_$2))
buildable = $(foreach source,$1,$(if $(filter-out $(HAVE),$(call needs,$(source))),,$(BUILD)/$(basename $(source))))
COMMA := ,
rpath = $(patsubst -L%,-Wl$(COMMA)-rpath$(COMMA)%,$(filter-out -L/usr/lib%,$(filter -L%,$1)))
with_rpath = $1 $(call rpath,$1)
# conda-forge's wrappers for MPICH 5 add none.
MPI_RPATH := $(call rpath,$(MPI_SHOW))

PROGRAM_CFLAGS = -std=c11 -D_GNU_SOURCE $(FEATURES) -I. -pthread -Wall -Wextra $(CFLAGS)
FFLAGS ?= -O1 -g
PROGRAM_INPUTS = $(filter %.c %.f90 %.f,$^)
PROGRAM_LIBS = $(call with_rpath,$(call needed,$<,LIBS)) $(MPI_RPATH) $(EXTRA_LIBS)
PROGRAMS := $(call buildable,$(PROGRAM_SOURCES))
programs_from = $(call buildable,$(filter %$1,$(PROGRAM_SOURCES)))

$(call programs_from,.c): $(BUILD)/%: %.c $$(wildcard $$(sources.$$*.c) $$(dir $$*)*.h $$(dir $$*)*/*.h) \
		$(BUILD)/config.sh
	@mkdir -p $(@D)
	$(MPICC) $(call system_includes,$(call needed,$<,CFLAGS)) $(PROGRAM_CFLAGS) $(EXTRA_FLAGS) \
		-o $@ $(PROGRAM_INPUTS) -Wl,--as-needed $(PROGRAM_LIBS) -lm

define compile_fortran
@mkdir -p $@.modules
$(MPIFC) $(call needed,$<,CFLAGS) $(FFLAGS) $(EXTRA_FLAGS) -J $@.modules -o $@ $< $(PROGRAM_LIBS)
endef
$(call programs_from,.f90): $(BUILD)/%: %.f90 $(BUILD)/config.sh
	$(compile_fortran)
# mpif.h declares no interfaces, so its callers pass different types for one argument.
$(call programs_from,.f): FFLAGS += -fallow-argument-mismatch -w
$(call programs_from,.f): $(BUILD)/%: %.f $(BUILD)/config.sh
	$(compile_fortran)

SANITIZE ?= address,undefined
SANITIZER_FLAGS = -O1 -fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer
SANITIZED := $(BUILD)/sanitized-$(subst $(COMMA),-,$(SANITIZE))
UNIT_TESTS := $(call buildable,$(UNIT_SOURCES))
sanitized_objects = $(patsubst %.c,$(SANITIZED)/%.o,$1 $(wildcard $(sources.$1)))

$(SANITIZED)/%.o: %.c $(BUILD)/config.sh | $$(GENERATED)
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) $(SANITIZER_FLAGS) $(EXTRA_FLAGS) -MMD -MP -c -o $@ $<

$(UNIT_TESTS): $(BUILD)/%: $$(call sanitized_objects,$$*.c)
	@mkdir -p $(@D)
	$(CC) -pthread $(SANITIZER_FLAGS) -o $@ $^ $(call with_rpath,$(call needed,$*.c,LIBS)) \
		$(EXTRA_LIBS) -lcmocka -ldl -lm

include $(filter-out tests/rules.mk,$(wildcard tests/*.mk))

test-programs: $(filter-out $(BUILD)/bench/%,$(PROGRAMS)) $(UNIT_TESTS) $(TEST_TARGETS)

.PHONY: test-programs
