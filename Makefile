MPICC ?= mpicc
BUILD ?= build
CFLAGS ?= -O2 -g

WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes \
	-Wformat=2 -Wundef -Wvla
MPI_PREFIX := $(abspath $(dir $(shell command -v $(MPICC)))..)
MPI_CPPFLAGS := $(patsubst -I%,-isystem %,$(filter-out -I/usr/include,$(filter -I%,$(shell $(MPICC) -show))))
ALL_CFLAGS = -std=c11 -D_GNU_SOURCE -I. -I$(BUILD) $(MPI_CPPFLAGS) -pthread -fPIC \
	-fvisibility=hidden $(WARNINGS) $(CPPFLAGS) $(CFLAGS)

LIB_SOURCES := $(wildcard common/*.c rdma/*.c server/*.c server/*/*.c shim/*.c shim/*/*.c)
LIB_OBJECTS := $(LIB_SOURCES:%.c=$(BUILD)/%.o)
LIB_LDFLAGS ?= -Wl,-z,defs

all: $(BUILD)/libcfioshim.so

# Each folder's rules for generated code and unit tests.
include $(wildcard */rules.mk */*/rules.mk)

$(BUILD)/libcfioshim.so: $(LIB_OBJECTS) shim/exports.map
	$(CC) -shared -pthread $(CFLAGS) $(LIB_LDFLAGS) -Wl,--version-script=shim/exports.map \
		$(LDFLAGS) -o $@ $(LIB_OBJECTS) -ldl -lm

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

clean:
	rm -rf $(BUILD)

.PHONY: all clean
-include $(LIB_OBJECTS:.o=.d)
