#pragma once

#include <stdint.h>
#include <sys/uio.h>

/* pwritev, until all is written. Uses up `vector`. `on_write` may be null, and hears of each call.
 */
int cfio_write_fully(int fd, struct iovec *vector, int count, int64_t offset,
                     void (*on_write)(size_t bytes));
