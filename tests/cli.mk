$(BUILD)/tests/unit/report: EXTRA_LIBS := -ljansson
