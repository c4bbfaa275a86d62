#include "report/text.h"

#include <stdio.h>
#include <string.h>

/* Three digits, and never an exponent. */
static struct cfio_figure figure(double value, const char *unit)
{
    struct cfio_figure result;
    int decimals = value >= 99.95 || value == 0 ? 0 : value >= 9.995 ? 1 : 2;

    snprintf(result.text, sizeof result.text, "%.*f%s", decimals, value, unit);
    return result;
}

struct cfio_figure cfio_text_bytes(uint64_t bytes)
{
    static const char *const units[] = {" KiB", " MiB", " GiB", " TiB", " PiB", " EiB"};
    struct cfio_figure exact;
    double value = (double)bytes / 1024;
    size_t unit = 0;

    for (; value >= 1024; unit++)
        value /= 1024;
    if (bytes >= 1024)
        return figure(value, units[unit]);
    snprintf(exact.text, sizeof exact.text, "%d B", (int)bytes);
    return exact;
}

struct cfio_figure cfio_text_seconds(double seconds)
{
    if (seconds >= 7200)
        return figure(seconds / 3600, " h");
    if (seconds >= 600)
        return figure(seconds / 60, " min");
    if (seconds >= 1 || seconds == 0)
        return figure(seconds, " s");
    return figure(seconds * 1000, " ms");
}

struct cfio_figure cfio_text_percent(double part, double whole)
{
    struct cfio_figure result;
    double percent = whole > 0 ? 100 * part / whole : 0;

    snprintf(result.text, sizeof result.text, "%.*f%%", percent < 9.95, percent);
    return result;
}

struct cfio_figure cfio_text_ranks(int clients, int servers)
{
    struct cfio_figure result;

    snprintf(result.text, sizeof result.text, "%d client%s and %d server%s", clients,
             cfio_text_plural((uint64_t)clients), servers, cfio_text_plural((uint64_t)servers));
    return result;
}

size_t cfio_text_character_bytes(const char *text)
{
    static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    const unsigned char *byte = (const unsigned char *)text;
    size_t bytes = byte[0] >= 0xf0 ? 4 : byte[0] >= 0xe0 ? 3 : 2;
    uint32_t code = byte[0] & (0x7fU >> bytes);

    if (byte[0] < 0x80)
        return 1;
    if (byte[0] < 0xc0 || byte[0] >= 0xf8)
        return 0;
    for (size_t index = 1; index < bytes; index++) {
        if ((byte[index] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (byte[index] & 0x3fU);
    }
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < least[bytes] || code > 0x10ffff || surrogate ? 0 : bytes;
}

void cfio_text_quote(char *to, size_t bytes, const char *word)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                "0123456789_-+=/.,:@%";
    const char *end = to + bytes - sizeof "'\\'''";

    if (*word && !word[strspn(word, plain)]) {
        snprintf(to, bytes, "%s", word);
        return;
    }
    *to++ = '\'';
    for (; *word && to <= end; word++) {
        if (*word == '\'')
            to = stpcpy(to, "'\\'");
        *to++ = *word;
    }
    stpcpy(to, "'");
}
