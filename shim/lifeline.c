#include "shim/lifeline.h"

#include "common/thread.h"
#include "shim/channel.h"

#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/eventfd.h>

static struct cfio_channel channel;
static pthread_t thread;
static int wake_fd; /* never closed: a signal handler may be about to write to it */

/* All sequentially consistent. A request sets its ending's bit, and then takes a number. */
static _Atomic unsigned endings;
static _Atomic uint64_t requested, served;
static _Atomic bool stopping;

static void serve_requests(void)
{
    uint64_t last = requested;
    unsigned wanted = atomic_exchange(&endings, 0);

    for (unsigned ending = CFIO_ENDING_JOB + 1; ending-- > 0;)
        if (wanted & 1U << ending) {
            cfio_channel_call(&channel, &CFIO_MESSAGE(CFIO_OP_END, .flags = ending));
            break;
        }
    served = last;
}

static void run(void *unused)
{
    eventfd_t count;

    (void)unused;
    while (!stopping) {
        cfio_channel_watch(&channel, wake_fd);
        eventfd_read(wake_fd, &count);
        serve_requests();
    }
    served = UINT64_MAX;
}

int cfio_lifeline_start(void)
{
    wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (wake_fd < 0)
        return -errno;
    int error = cfio_channel_open(&channel, 0, CFIO_ROLE_LIFELINE);
    return error ? error : cfio_thread_start(&thread, "cfio-lifeline", run, NULL);
}

void cfio_lifeline_stop(void)
{
    stopping = true;
    eventfd_write(wake_fd, 1);
    pthread_join(thread, NULL);
    cfio_link_close(channel.link);
}

void cfio_lifeline_land(enum cfio_ending ending)
{
    int saved_errno = errno;

    endings |= 1U << ending;
    uint64_t number = ++requested;
    /* If the program has closed every descriptor, the ledger takes it for dead, and lands. */
    if (eventfd_write(wake_fd, 1) == 0)
        while (served < number)
            poll(NULL, 0, 1);
    errno = saved_errno;
}
