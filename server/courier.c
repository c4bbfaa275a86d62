#include "server/courier.h"

#include "common/job.h"
#include "common/thread.h"
#include "server/alloc.h"
#include "server/fate.h"

#include <errno.h>

struct letter {
    struct letter *prev, *next;
    int server;
    struct cfio_message message; /* its tail follows */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t posted = PTHREAD_COND_INITIALIZER;
static struct letter *letters;
static struct cfio_link **links;

static int call(struct cfio_link *link, const struct cfio_message *message)
{
    struct cfio_packet reply;
    int error = cfio_link_send(link, message, cfio_wire_bytes(message));

    return error ? error : MIN(cfio_link_receive(link, &reply, -1), 0);
}

static int deliver(const struct letter *letter)
{
    struct cfio_link **link = &links[letter->server];

    if (!*link) {
        int error = cfio_link_connect(&cfio_job.addresses[letter->server], false, link);

        if (!error)
            error = call(*link, &CFIO_MESSAGE(CFIO_OP_HELLO, .flags = CFIO_ROLE_SERVER,
                                              .value = cfio_job.server));
        if (error)
            return error;
    }
    return letter->message.op == CFIO_OP_HELLO ? 0 : call(*link, &letter->message);
}

static void run(void *unused)
{
    (void)unused;
    for (;;) {
        pthread_mutex_lock(&lock);
        while (!letters)
            pthread_cond_wait(&posted, &lock);
        struct letter *letter = letters;
        DL_DELETE(letters, letter);
        pthread_mutex_unlock(&lock);

        if (deliver(letter))
            cfio_fate_lose_server(letter->server);
        free(letter);
    }
}

int cfio_courier_start(void)
{
    links = calloc((size_t)cfio_job.servers, sizeof(struct cfio_link *));
    return links ? cfio_thread_start(NULL, "cfio-courier", run, NULL) : -ENOMEM;
}

void cfio_courier_post(int server, const struct cfio_message *message)
{
    struct letter *letter = cfio_server_checked(malloc(sizeof *letter + message->tail_bytes));

    letter->server = server;
    letter->message = *message;
    memcpy(letter + 1, cfio_wire_tail(message), message->tail_bytes);
    pthread_mutex_lock(&lock);
    DL_APPEND(letters, letter);
    pthread_mutex_unlock(&lock);
    pthread_cond_signal(&posted);
}

void cfio_courier_broadcast(const struct cfio_message *message)
{
    for (int server = cfio_job.servers; server-- > 0;)
        cfio_courier_post(server, message);
}

void cfio_courier_greet(int server)
{
    cfio_courier_post(server, &CFIO_MESSAGE(CFIO_OP_HELLO));
}
