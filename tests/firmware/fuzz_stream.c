/* libFuzzer's way into the streaming application, which is included here with its statics. */
#include <assert.h>
#include <string.h>

#define main stream_main
#include "stream.c"

static uint8_t sent[4 * sizeof(message)];
static size_t sent_bytes;

void line_open(void) {}
void line_wait(void) {}
void line_reboot(void) {}
int line_get(void) { return -1; }

void line_put(uint8_t byte)
{
    assert(sent_bytes < sizeof sent);
    sent[sent_bytes++] = byte;
}

static void feed(const uint8_t *bytes, size_t count)
{
    while (count--) {
        sent_bytes = 0;
        take(*bytes++);
    }
}

/* Random bytes hardly ever have the right CRC, so this gives them one. */
static void feed_message(const uint8_t *body, size_t count)
{
    uint8_t frame[sizeof sent];
    sent_bytes = 0;
    frame_send(body, count);
    memcpy(frame, sent, sent_bytes);
    feed(frame, sent_bytes);
}

/* The input is a series of pieces, each a byte of flags, a byte of length and the contents. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    m_init(&model);
    reply.kind = 0;
    reader = (frame_reader){(uint8_t *)&request, REQUEST_BYTES, 0, false, false};
    while (size >= 2) {
        size_t count = data[1] + (data[0] & 2 ? 256u : 0);
        count = count < size - 2 ? count : size - 2;
        (data[0] & 1 ? feed_message : feed)(data + 2, count);
        data += 2 + count;
        size -= 2 + count;
    }

    /* Whatever came before, the very next request is answered. */
    feed_message((const uint8_t[]){STATUS, 0, 0x34, 0x12}, HEADER_BYTES);
    assert(sent_bytes > 5 && !memcmp(sent, (const uint8_t[]){0xC0, 0x81, DONE, 0x34, 0x12}, 5));
    return 0;
}
