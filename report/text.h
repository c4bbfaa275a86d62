/* Figures and names as people read them. */
#pragma once

#include "common/base.h"

/* Returned by value, so that several can stand in one call of printf. */
struct cfio_figure {
    char text[48];
};

struct cfio_figure cfio_text_bytes(uint64_t bytes);
struct cfio_figure cfio_text_seconds(double seconds);
struct cfio_figure cfio_text_percent(double part, double whole);
struct cfio_figure cfio_text_ranks(int clients, int servers);

static inline const char *cfio_text_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

/* The length of the UTF-8 character that starts `text`, or zero if it is none. Needs no locale. */
size_t cfio_text_character_bytes(const char *text);

/* Writes `word` so that a shell reads it back as one word. Cuts it off if it does not fit. */
void cfio_text_quote(char *to, size_t bytes, const char *word);

/* Room for any word of this length, quoted. */
#define CFIO_TEXT_QUOTED_BYTES(length) (4 * (length) + 8)
