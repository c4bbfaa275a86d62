/* The command line of `cfio run`: a launcher's, of which only the rank counts are understood. */
#pragma once

#include <stdbool.h>

#define CFIO_LAUNCH_PARTS 256

/* One executable of a launch. */
struct cfio_part {
    int ranks;
    bool serves;  /* it is `cfio serve` */
    char **words; /* to pass on: launcher options, the program and its arguments */
    int word_count;
};

struct cfio_launch {
    bool help;
    bool dry_run;
    const char *launcher; /* stays as it is without --launcher */
    int part_count;
    struct cfio_part parts[CFIO_LAUNCH_PARTS];
};

/* Takes apart, and rearranges, the words after "run". Returns false after printing the cause. */
bool cfio_launch_parse(struct cfio_launch *launch, int count, char **words);
