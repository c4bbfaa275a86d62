#include "common/write.h"

#include <errno.h>

int cfio_write_fully(int fd, struct iovec *vector, int count, int64_t offset,
                     void (*on_write)(size_t bytes))
{
    while (count) {
        ssize_t written = pwritev(fd, vector, count, offset);

        if (written < 0 && errno == EINTR)
            continue;
        if (written <= 0)
            return written ? -errno : -EIO;
        size_t left = (size_t)written;
        if (on_write)
            on_write(left);
        offset += written;
        for (; count && left >= vector->iov_len; count--)
            left -= vector++->iov_len;
        if (count)
            *vector = (struct iovec){(char *)vector->iov_base + left, vector->iov_len - left};
    }
    return 0;
}
