# The library once more, with tests/fickle/series.c choosing which files are direct.

TEST_TARGETS += $(BUILD)/tests/fickle/libcfioshim.so

$(BUILD)/tests/fickle/libcfioshim.so: $$(filter-out %/shim/series.o,$$(LIB_OBJECTS)) \
		$(BUILD)/tests/fickle/series.o shim/exports.map
	$(link_library)
