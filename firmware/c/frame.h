/* Frames on the serial line: a body and its CRC-32, escaped and delimited as in SLIP (RFC 1055).
 * A delimiter never occurs inside a frame, so any damage ends at the next one. */
#ifndef LOBEKIT_FRAME_H
#define LOBEKIT_FRAME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define FRAME_CRC_BYTES 4

typedef struct {
    uint8_t *buffer;
    size_t capacity; /* of the buffer: the longest body, and its CRC */
    size_t length;
    bool escaped, spoiled;
} frame_reader;

enum { FRAME_UNFINISHED = 0, FRAME_DAMAGED = -1 };

/* Takes one byte. When that ends a sound frame, returns the length of its body, which is in the
 * buffer, followed by its CRC, until the next call. */
long frame_take(frame_reader *reader, uint8_t byte);
void frame_send(const void *body, size_t bytes);

#endif
