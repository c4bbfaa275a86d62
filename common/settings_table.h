/* The description of each setting, for the parser and for the manual. */
#pragma once

#include "common/settings.h"

enum cfio_setting_kind {
    CFIO_SETTING_WORD,  /* an enum */
    CFIO_SETTING_FLAG,  /* a bool */
    CFIO_SETTING_COUNT, /* an int */
    CFIO_SETTING_SIZE,  /* a uint64_t, of bytes */
    CFIO_SETTING_TEXT,  /* a char[PATH_MAX] */
};

struct cfio_setting_word {
    const char *spellings; /* separated by spaces; null ends a list */
    int value;
};

struct cfio_setting {
    const char *name;
    enum cfio_setting_kind kind;
    size_t offset;
    const char *fallback;
    const struct cfio_setting_word *words; /* tried before a number */
    int64_t minimum, maximum;
    /* Checks and completes a text. Prints one message if it fails. */
    int (*finish)(struct cfio_settings *settings);
    const char *accepts;
    const char *meaning;
};

/* Ends with a null name. */
extern const struct cfio_setting cfio_settings_table[];

/* Fills exclude_globs from exclude, relative to the working directory. */
int cfio_settings_compile_globs(struct cfio_settings *settings);
