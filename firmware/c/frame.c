#include <frame.h>
#include <line.h>

#include "lk.h"
#include "lk_crc.h"

enum { END = 0xC0, ESCAPE = 0xDB, ESCAPED_END = 0xDC, ESCAPED_ESCAPE = 0xDD };

#define CRC_RESIDUE 0x2144DF1Cu /* the CRC-32 of any bytes followed by their own */

long frame_take(frame_reader *reader, uint8_t byte)
{
    bool escaped = reader->escaped;
    reader->escaped = byte == ESCAPE;
    if (escaped && byte != ESCAPED_END && byte != ESCAPED_ESCAPE) {
        reader->spoiled = true;
    }
    if (byte == END) {
        size_t length = reader->length;
        bool spoiled = reader->spoiled;
        reader->length = 0;
        reader->spoiled = false;
        if (!spoiled && length == 0) {
            return FRAME_UNFINISHED;
        }
        if (spoiled || length <= FRAME_CRC_BYTES ||
            lk_crc32(0, reader->buffer, length) != CRC_RESIDUE) {
            return FRAME_DAMAGED;
        }
        return (long)(length - FRAME_CRC_BYTES);
    }
    if (reader->length == reader->capacity) {
        reader->spoiled = true;
    } else if (byte != ESCAPE) {
        reader->buffer[reader->length++] = !escaped ? byte : byte == ESCAPED_END ? END : ESCAPE;
    }
    return FRAME_UNFINISHED;
}

static void put_escaped(uint8_t byte)
{
    if (byte == END || byte == ESCAPE) {
        line_put(ESCAPE);
        byte = byte == END ? ESCAPED_END : ESCAPED_ESCAPE;
    }
    line_put(byte);
}

void frame_send(const void *body, size_t bytes)
{
    uint32_t crc = lk_crc32(0, body, bytes);
    line_put(END);
    for (size_t i = 0; i < bytes; i++) {
        put_escaped(((const uint8_t *)body)[i]);
    }
    for (int i = 0; i < FRAME_CRC_BYTES; i++) {
        put_escaped((uint8_t)(crc >> 8 * i));
    }
    line_put(END);
}
