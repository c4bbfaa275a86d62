DISGUISES := $(addprefix $(BUILD)/tests/preloads/,device.so lustre.so)
TEST_TARGETS += $(DISGUISES)

$(DISGUISES): $(BUILD)/%.so: %.c $(BUILD)/config.sh
	@mkdir -p $(@D)
	$(CC) $(MPI_CPPFLAGS) $(PROGRAM_CFLAGS) -shared -fPIC -o $@ $< -ldl

# It links modules of the library, so it gets the sanitizers of a unit test.
$(BUILD)/tests/programs/flatten: EXTRA_FLAGS = -O1 -fsanitize=address,undefined -fno-sanitize-recover=all
