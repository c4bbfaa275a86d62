#include "common/job.h"

struct cfio_job cfio_job = {.client = -1, .server = -1};
