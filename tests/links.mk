# The links' contract suite. It forks, so it is a plain program and not a cmocka test.
CONTRACT_SOURCES := $(wildcard tests/links/*.c) $(filter-out rdma/wire% rdma/plan%,$(wildcard rdma/*.c)) \
	common/job.c common/log.c common/thread.c

$(BUILD)/tests/links/contract: $(CONTRACT_SOURCES:%.c=$(SANITIZED)/%.o)
	@mkdir -p $(@D)
	$(CC) -pthread $(SANITIZER_FLAGS) -o $@ $^ -ldl -lm

TEST_TARGETS += $(BUILD)/tests/links/contract

# The same from the library's own objects, since sanitizers are too slow in an emulated guest.
$(BUILD)/tests/links/contract-plain: $(CONTRACT_SOURCES:%.c=$(BUILD)/%.o)
	$(CC) -pthread $(CFLAGS) -o $@ $^ -ldl -lm

TEST_TARGETS += $(BUILD)/tests/links/contract-plain
