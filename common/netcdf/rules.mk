LIB_OBJECTS += $(patsubst %.c,$(BUILD)/%.o,$(wildcard common/netcdf/*.c))
GENERATED += $(patsubst %,$(BUILD)/common/netcdf/%.inc,names signatures cases wrappers)

$(BUILD)/common/netcdf/%.inc: common/netcdf/calls.awk common/netcdf/calls.txt
	@mkdir -p $(@D)
	awk -v part=$* -f $^ >$@
