# `make docs` renews the table in settings.md.

$(BUILD)/print_settings: $(BUILD)/scripts/print_settings.o $(BUILD)/common.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^

$(BUILD)/settings.md: docs/settings.md $(BUILD)/print_settings
	{ sed '/^<!-- table/q' $<; $(BUILD)/print_settings; sed -n '/^<!-- end/,$$p' $<; } >$@

docs: $(BUILD)/settings.md
	cp $< docs/settings.md

test-programs: $(BUILD)/settings.md

.PHONY: docs
