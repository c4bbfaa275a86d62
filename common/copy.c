#include "common/copy.h"

#include <stdatomic.h>
#include <string.h>

#ifdef __x86_64__
#include <immintrin.h>
#endif

enum {
    LINE_BYTES = 64,
    /* Below this, the partial lines at both ends cost more than streaming saves. */
    STREAM_MIN_BYTES = 1024,
};

CFIO_THREAD_LOCAL bool cfio_copy_is_for_cache;

#define SWAP_EACH(type, swap)                                                                      \
    for (size_t at = 0; at < bytes; at += sizeof(type)) {                                          \
        type value;                                                                                \
        memcpy(&value, from + at, sizeof value);                                                   \
        value = swap(value);                                                                       \
        memcpy(to + at, &value, sizeof value);                                                     \
    }

static void copy_plainly(char *to, const char *from, size_t bytes, size_t width)
{
    switch (width) {
    case 2:
        SWAP_EACH(uint16_t, __builtin_bswap16)
        break;
    case 4:
        SWAP_EACH(uint32_t, __builtin_bswap32)
        break;
    case 8:
        SWAP_EACH(uint64_t, __builtin_bswap64)
        break;
    default:
        memcpy(to, from, bytes);
    }
}

static void narrow_plainly(char *to, const char *from, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        double wide;

        memcpy(&wide, from + i * sizeof wide, sizeof wide);
        float narrow = (float)wide;
        copy_plainly(to + i * sizeof narrow, (const char *)&narrow, sizeof narrow, sizeof narrow);
    }
}

#ifdef __x86_64__

__attribute__((target("avx2"))) static __m256i reversal(size_t width)
{
    const __m128i in_order = _mm_setr_epi8(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);

    return _mm256_broadcastsi128_si256(_mm_xor_si128(in_order, _mm_set1_epi8((char)(width - 1))));
}

/* Copies whole lines, and returns how many bytes they make. Streaming needs `to` aligned. */
__attribute__((target("avx2"))) static size_t copy_lines(char *to, const char *from, size_t bytes,
                                                         size_t width, bool stream)
{
    const __m256i order = reversal(width);
    size_t whole = bytes - bytes % LINE_BYTES;

    for (size_t at = 0; at < whole; at += LINE_BYTES) {
        const __m256i *source = (const void *)(from + at);
        __m256i *target = (void *)(to + at);
        __m256i low = _mm256_shuffle_epi8(_mm256_loadu_si256(source), order);
        __m256i high = _mm256_shuffle_epi8(_mm256_loadu_si256(source + 1), order);

        if (stream) {
            _mm256_stream_si256(target, low);
            _mm256_stream_si256(target + 1, high);
        } else {
            _mm256_storeu_si256(target, low);
            _mm256_storeu_si256(target + 1, high);
        }
    }
    return whole;
}

static void copy(char *to, const char *from, size_t bytes, size_t width)
{
    size_t done = 0;
    size_t head = -(uintptr_t)to % LINE_BYTES;
    bool stream = bytes >= STREAM_MIN_BYTES && !cfio_copy_is_for_cache && (head & (width - 1)) == 0;

    if ((stream || width > 1) && __builtin_cpu_supports("avx2")) {
        done = stream ? head : 0;
        copy_plainly(to, from, done, width);
        done += copy_lines(to + done, from + done, bytes - done, width, stream);
    }
    copy_plainly(to + done, from + done, bytes - done, width);
}

/* Streams whole lines to an aligned `to`, and returns how many values they hold. */
__attribute__((target("avx2"))) static size_t narrow_lines(char *to, const char *from, size_t count)
{
    const __m256i order = reversal(sizeof(float));
    size_t whole = count - count % (LINE_BYTES / sizeof(float));

    for (size_t i = 0; i < whole; i += sizeof order / sizeof(float)) {
        const double *source = (const void *)(from + i * sizeof(double));
        __m256 values = _mm256_set_m128(_mm256_cvtpd_ps(_mm256_loadu_pd(source + 4)),
                                        _mm256_cvtpd_ps(_mm256_loadu_pd(source)));

        _mm256_stream_si256((void *)(to + i * sizeof(float)),
                            _mm256_shuffle_epi8(_mm256_castps_si256(values), order));
    }
    return whole;
}

void cfio_copy_narrowed(void *to, const void *from, size_t count)
{
    size_t done = 0;

    if (count * sizeof(float) >= STREAM_MIN_BYTES && (uintptr_t)to % sizeof(float) == 0 &&
        __builtin_cpu_supports("avx2")) {
        done = -(uintptr_t)to % LINE_BYTES / sizeof(float);
        narrow_plainly(to, from, done);
        done += narrow_lines((char *)to + done * sizeof(float),
                             (const char *)from + done * sizeof(double), count - done);
    }
    narrow_plainly((char *)to + done * sizeof(float), (const char *)from + done * sizeof(double),
                   count - done);
}

void cfio_copy_fence(void)
{
    _mm_sfence();
}

#else

static void copy(char *to, const char *from, size_t bytes, size_t width)
{
    copy_plainly(to, from, bytes, width);
}

void cfio_copy_narrowed(void *to, const void *from, size_t count)
{
    narrow_plainly(to, from, count);
}

void cfio_copy_fence(void)
{
    atomic_signal_fence(memory_order_release); /* Plain stores are ordered by the link's release. */
}

#endif

void cfio_copy(void *to, const void *from, size_t bytes)
{
    copy(to, from, bytes, 1);
}

void cfio_copy_swapped(void *to, const void *from, size_t count, size_t width)
{
    copy(to, from, count * width, width);
}
