#include "shim/netcdf/transfer.h"

#include "common/copy.h"
#include "common/netcdf/values.h"
#include "shim/netcdf/range.h"
#include "shim/netcdf/send.h"

#include <stdlib.h>
#include <string.h>

/* The server holds one piece of a put in memory, or one chunk if that is larger. */
#define PIECE_BYTES CFIO_MIB
/* HDF5 writes a contiguous variable twice, first as fill, unless one call covers it all. */
#define LONG_PIECE_BYTES (16 * CFIO_MIB)
/* What has been checked is copied while it is still in the nearest cache. */
#define CHECK_BYTES (16 * CFIO_KIB)

#define SLAB_ARGS (CFIO_NC_PUT_VALUES + 1)

struct transfer {
    const struct cfio_nc_access *access;
    struct cfio_nc_layout layout;
    struct cfio_nc_range range;
    bool must_ask;
    struct cfio_nc_piece piece;
    struct cfio_nc_walk walk;
};

static struct cfio_nc_arg array_arg(const void *values, nc_type type, size_t count, size_t bytes)
{
    if (!values)
        return (struct cfio_nc_arg){0};
    return (struct cfio_nc_arg){
        .data = (void *)values, .wire = values, .wire_bytes = bytes, .count = count, .type = type};
}

/* The call comes out packed, as long as its values are null. */
static struct cfio_nc_call make_call(const struct cfio_nc_access *access, const size_t *start,
                                     const size_t *count, struct cfio_nc_arg args[SLAB_ARGS])
{
    size_t rank = (size_t)access->slab.rank, bytes = rank * sizeof(size_t);

    args[CFIO_NC_PUT_VARID] = (struct cfio_nc_arg){.number = access->varid};
    args[CFIO_NC_PUT_TYPE] = (struct cfio_nc_arg){.number = access->type};
    args[CFIO_NC_PUT_START] = array_arg(start, NC_UINT64, rank, bytes);
    args[CFIO_NC_PUT_COUNT] = array_arg(count, NC_UINT64, rank, bytes);
    args[CFIO_NC_PUT_STRIDE] = array_arg(access->slab.stride, NC_INT64, rank, bytes);
    args[CFIO_NC_PUT_HAS_MEMORY] = (struct cfio_nc_arg){.number = access->values != NULL};
    args[CFIO_NC_PUT_VALUES] = (struct cfio_nc_arg){0};
    return (struct cfio_nc_call){access->op, access->group, NC_NOERR, args};
}

int cfio_nc_transfer_nothing(const struct cfio_nc_access *access, bool must_ask)
{
    struct cfio_nc_arg args[SLAB_ARGS];
    struct cfio_nc_call call = make_call(access, access->slab.start, access->slab.count, args);

    if (must_ask || access->op == CFIO_NC_GET)
        return cfio_nc_ask(access->dataset, &call);
    return cfio_nc_post(access->dataset, &call);
}

static void copy_and_check(void *context, void *to, size_t bytes)
{
    struct transfer *transfer = context;

    for (char *next = to, *end = next + bytes; next < end; next += bytes) {
        bool checks = transfer->range.holds && !transfer->must_ask;

        bytes = MIN((size_t)(end - next), checks ? CHECK_BYTES : SIZE_MAX);
        const char *from = cfio_nc_walk_take(&transfer->walk, &bytes);
        if (checks)
            transfer->must_ask =
                !transfer->range.holds(&transfer->range, from, bytes / transfer->layout.bytes);
        cfio_copy(next, from, bytes);
    }
}

static int put_piece(struct transfer *transfer, struct cfio_nc_call *call, size_t bytes)
{
    const struct cfio_nc_access *access = transfer->access;
    struct cfio_nc_source source = {bytes, copy_and_check, transfer, &transfer->must_ask};

    call->args[CFIO_NC_PUT_VALUES] =
        array_arg(access->values, access->type, transfer->piece.values, bytes);
    return cfio_nc_send_put(access->dataset, call, &source);
}

/* Gets, and puts of values that hold pointers, pass through packed memory of our own. */
static int transfer_packed(struct transfer *transfer, struct cfio_nc_call *call, size_t bytes)
{
    struct cfio_nc_dataset *dataset = transfer->access->dataset;
    bool is_put = call->op == CFIO_NC_PUT;
    char *packed = malloc(bytes);

    if (!packed)
        return NC_ENOMEM;
    call->args[CFIO_NC_PUT_VALUES].data = packed;
    int status = is_put ? NC_NOERR : cfio_nc_ask(dataset, call);
    for (size_t done = 0, part; done < bytes && cfio_nc_took_effect(status); done += part) {
        part = bytes - done;
        char *values = cfio_nc_walk_take(&transfer->walk, &part);

        memcpy(is_put ? packed + done : values, is_put ? values : packed + done, part);
    }
    if (is_put)
        status = transfer->must_ask ? cfio_nc_ask(dataset, call) : cfio_nc_post(dataset, call);
    free(packed);
    return status;
}

static int transfer_piece(struct transfer *transfer)
{
    const struct cfio_nc_access *access = transfer->access;
    const struct cfio_nc_piece *piece = &transfer->piece;
    struct cfio_nc_arg args[SLAB_ARGS];
    struct cfio_nc_call call = make_call(access, piece->start, piece->count, args);
    size_t bytes = piece->values * transfer->layout.bytes;

    cfio_nc_walk_start(&transfer->walk, piece, access->values, transfer->layout.bytes);
    int status = access->op == CFIO_NC_PUT && !transfer->layout.pointers
                     ? put_piece(transfer, &call, bytes)
                     : transfer_packed(transfer, &call, bytes);
    if (access->op == CFIO_NC_PUT && cfio_nc_took_effect(status)) {
        cfio_stats_forwarded(cfio_stream_stats(access->dataset->stream), bytes);
        access->dataset->put_bytes += bytes;
    }
    return status;
}

bool cfio_nc_transfer_keeps_parity(const struct cfio_nc_access *access)
{
    struct cfio_nc_target view = cfio_nc_view(access->dataset);
    int mode;

    return !cfio_nc_is_classic(access->dataset) &&
           !view.table->inq_var_quantize(view.ncid | access->group, access->varid, &mode, NULL) &&
           mode == NC_QUANTIZE_BITGROOM;
}

static void start_pieces(struct transfer *transfer)
{
    const struct cfio_nc_access *access = transfer->access;
    struct cfio_nc_target view = cfio_nc_view(access->dataset);
    struct cfio_nc_cut cut = {.max_values = SIZE_MAX};
    size_t chunks[NC_MAX_VAR_DIMS];
    int storage = NC_CONTIGUOUS;

    cfio_nc_piece_first(&transfer->piece, &access->slab, &cut);
    if (transfer->piece.values <= PIECE_BYTES / transfer->layout.bytes)
        return;
    (void)cfio_nc_inq_storage(view.table, view.ncid | access->group, access->varid, &storage,
                              chunks, NULL);
    bool is_long = access->op == CFIO_NC_GET ||
                   (storage != NC_CHUNKED && !cfio_nc_is_classic(access->dataset));
    cut = (struct cfio_nc_cut){
        .max_values = MAX((is_long ? LONG_PIECE_BYTES : PIECE_BYTES) / transfer->layout.bytes, 1),
        .chunks = storage == NC_CHUNKED ? chunks : NULL,
        .keeps_parity = cfio_nc_transfer_keeps_parity(access),
    };
    cfio_nc_piece_first(&transfer->piece, &access->slab, &cut);
}

static struct cfio_nc_range range_of(const struct cfio_nc_access *access)
{
    int format = access->dataset->format;

    /* In the classic data model a byte is signed or not as the program likes. */
    if (access->type == NC_UBYTE && access->file_type == NC_BYTE && format != NC_FORMAT_CDF5 &&
        format != NC_FORMAT_NETCDF4)
        return (struct cfio_nc_range){0};
    return cfio_nc_range_of(access->type, access->file_type);
}

int cfio_nc_transfer(const struct cfio_nc_access *access, bool must_ask)
{
    struct transfer transfer; /* large, and mostly unused */
    int status = cfio_nc_layout_make(&transfer.layout, cfio_nc_view(access->dataset), access->type);

    if (status)
        return status;
    transfer.access = access;
    transfer.range = range_of(access);
    start_pieces(&transfer);
    do {
        transfer.must_ask = must_ask;
        int of_piece = transfer_piece(&transfer);

        status = of_piece ? of_piece : status;
    } while (cfio_nc_took_effect(status) && cfio_nc_piece_next(&transfer.piece));
    cfio_nc_layout_free(&transfer.layout);

    int failure = cfio_stream_settle(access->dataset->stream);
    return failure ? failure : status;
}
