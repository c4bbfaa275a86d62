/* Which ranks become servers, and which server is nearest to each client. Free of MPI. */
#pragma once

#include "common/settings.h"

/* What a rank knows of itself. */
struct cfio_rank {
    int host;      /* the lowest rank on its host */
    int program;   /* MPI_APPNUM; an executable's ranks are consecutive */
    int volunteer; /* it runs `cfio serve` */
};

/* What it is told. The fields are those of struct cfio_job. */
struct cfio_role {
    int client;
    int server;
    int home;
    int host_clients;
};

/*
 * Fills a role for each of `count` ranks and returns the number of servers, which is zero if no
 * rank can be spared. Returns a negative errno value after printing one message with the cause.
 */
int cfio_placement_decide(const struct cfio_settings *settings, const struct cfio_rank *ranks,
                          int count, struct cfio_role *roles);
