/* The streaming application: answers the host's requests, and feeds the model from a sensor if
 * there is one. docs/reference/serial.md defines the protocol. The builder puts in the model's prefix. */
#include <frame.h>
#include <line.h>
#include <sensor.h>

#include "lk.h"
#include "lk_bits.h"

#if STORE_BYTES
#include "lk_store.h"
extern const lk_storage storage;
#define BUFFER_BYTES LK_SLOT_BYTES
#else
#define BUFFER_BYTES LK_CHECKPOINT_BYTES
#endif

#define PROTOCOL 2

enum { STATUS = 1, SAMPLES, FREEZE, RESUME, RESET, FETCH, RESTORE, SAVE, REBOOT, RESTART_FILTERS };
enum { REPLY = 0x80 };
enum { READING = 0xFE, DAMAGE = 0xFF }; /* sent unasked */
enum { DONE, UNKNOWN_REQUEST, BAD_LENGTH, BAD_CHECKPOINT, SENSOR_IN_USE, BAD_SAMPLE, NOT_SAVED };

#define LARGER(a, b) ((a) > (b) ? (a) : (b))
#define HEADER_BYTES 4
#define INPUT_BYTES (LK_INPUTS * sizeof(lk_input))
#define OUTPUT_BYTES (LK_OUTPUTS * sizeof(lk_output))
#define PAYLOAD_BYTES LARGER(256, LARGER(INPUT_BYTES, OUTPUT_BYTES))
#define REQUEST_BYTES (HEADER_BYTES + PAYLOAD_BYTES + FRAME_CRC_BYTES)

/* As it is on the line, which is little-endian like every board. */
typedef struct {
    uint8_t kind, result;
    uint16_t sequence;
    union {
        uint8_t bytes[PAYLOAD_BYTES + FRAME_CRC_BYTES];
        uint32_t words[PAYLOAD_BYTES / sizeof(uint32_t)];
        lk_input inputs[PAYLOAD_BYTES / sizeof(lk_input)];
        lk_output outputs[PAYLOAD_BYTES / sizeof(lk_output)];
    } payload;
} message;

static lk_state model;
static uint32_t buffer[(BUFFER_BYTES + 3) / 4]; /* for the host's transfers, and for the store */
static uint8_t *const checkpoint = (uint8_t *)buffer;
static uint32_t samples, rejected_samples, lost_samples, damaged_frames, saves;
static bool resumed;

/* With a sensor it saves by itself: after a minute, and then at intervals that double up to an
 * hour or so, to spare the flash. A sensor of unknown rate is taken to give 1000 samples a second. */
#define MINUTE ((SAMPLE_MILLIHERTZ ? SAMPLE_MILLIHERTZ : 1000000) * UINT64_C(60) / 1000 + 1)
#define LONGEST_SAVE_INTERVAL (64 * MINUTE)
static uint32_t save_interval = MINUTE, until_save = MINUTE;

static message request, reply;
static size_t reply_bytes; /* of the payload */
static frame_reader reader;

static bool step(const lk_input *x, lk_output *y)
{
    bool accepted = lk_step(&model, x, y) == LK_OK;
    samples += accepted;
    rejected_samples += !accepted;
    return accepted;
}

/* A state from elsewhere holds the end of another signal, on which the filters would ring. */
static void rejoin_sensor(void)
{
    if (HAS_SENSOR) {
        lk_restart_filters(&model);
    }
}

static uint8_t report_status(void)
{
    const uint32_t status[] = {
        PROTOCOL, LK_FINGERPRINT, LK_INPUTS, LK_OUTPUTS, PAYLOAD_BYTES, HAS_SENSOR,
        samples, rejected_samples, damaged_frames, lk_saturations(&model),
        lk_converged(&model) != 0, RULES, CHANNELS, lost_samples, STORE_BYTES != 0, resumed, saves,
    };
    reply_bytes = sizeof status;
    lk_copy(reply.payload.bytes, status, reply_bytes);
    return DONE;
}

static uint8_t run_samples(size_t bytes)
{
    size_t rows = bytes / INPUT_BYTES;
    if (HAS_SENSOR) {
        return SENSOR_IN_USE;
    }
    if (bytes % INPUT_BYTES || rows * OUTPUT_BYTES > PAYLOAD_BYTES) {
        return BAD_LENGTH;
    }
    for (size_t i = 0; i < rows; i++, reply_bytes += OUTPUT_BYTES) {
        if (!step(&request.payload.inputs[i * LK_INPUTS], &reply.payload.outputs[i * LK_OUTPUTS])) {
            return BAD_SAMPLE;
        }
    }
    return DONE;
}

static uint8_t reset(size_t bytes)
{
    if (bytes != 1) {
        return BAD_LENGTH;
    }
    (request.payload.bytes[0] ? lk_reset : lk_init)(&model);
    rejoin_sensor();
    return DONE;
}

static uint8_t save(void)
{
#if STORE_BYTES
    if (lk_store_save(&storage, &model, checkpoint) == LK_STORE_OK) {
        saves++;
        return DONE;
    }
#endif
    return NOT_SAVED;
}

static uint8_t fetch(size_t bytes)
{
    uint32_t offset = request.payload.words[0];
    if (bytes != sizeof offset || offset >= LK_CHECKPOINT_BYTES) {
        return BAD_LENGTH;
    }
    if (offset == 0) { /* later parts come from this snapshot, though a sensor goes on teaching */
        lk_save(&model, checkpoint);
    }
    size_t left = LK_CHECKPOINT_BYTES - offset;
    reply_bytes = left < PAYLOAD_BYTES ? left : PAYLOAD_BYTES;
    lk_copy(reply.payload.bytes, checkpoint + offset, reply_bytes);
    return DONE;
}

static uint8_t restore(size_t bytes)
{
    uint32_t offset = request.payload.words[0];
    if (bytes < sizeof offset || offset > LK_CHECKPOINT_BYTES) {
        return BAD_LENGTH;
    }
    bytes -= sizeof offset;
    if (bytes == 0) { /* all has come, and the offset is its length */
        if (lk_load(&model, checkpoint, offset) != LK_OK) {
            return BAD_CHECKPOINT;
        }
        rejoin_sensor();
        return DONE;
    }
    if (bytes > LK_CHECKPOINT_BYTES - offset) {
        return BAD_LENGTH;
    }
    lk_copy(checkpoint + offset, request.payload.bytes + sizeof offset, bytes);
    return DONE;
}

static uint8_t obey(size_t bytes)
{
    if (request.kind == FETCH || request.kind == RESTORE) {
        until_save = LARGER(until_save, MINUTE); /* a save would overwrite the buffer */
    }
    switch (request.kind) {
    case STATUS: return report_status();
    case SAMPLES: return run_samples(bytes);
    case FREEZE: lk_freeze(&model); return DONE;
    case RESUME: lk_resume(&model); return DONE;
    case RESET: return reset(bytes);
    case FETCH: return fetch(bytes);
    case RESTORE: return restore(bytes);
    case RESTART_FILTERS: lk_restart_filters(&model); return DONE;
    case SAVE: return save();
    case REBOOT: return DONE;
    default: return UNKNOWN_REQUEST;
    }
}

static void answer(size_t bytes)
{
    /* A request that comes again lost its reply: obeying it twice would learn its samples twice.
     * A host begins with STATUS, so its first request is never taken for an earlier host's. */
    bool repeated = reply.kind == (request.kind | REPLY) && reply.sequence == request.sequence;
    if (!repeated || request.kind == STATUS) {
        reply.kind = request.kind | REPLY;
        reply.sequence = request.sequence;
        reply_bytes = 0;
        reply.result = obey(bytes);
    }
    frame_send(&reply, HEADER_BYTES + reply_bytes);
    if (request.kind == REBOOT) {
        line_reboot();
    }
}

static void take(uint8_t byte)
{
    static const uint8_t notice[HEADER_BYTES] = {DAMAGE};
    long length = frame_take(&reader, byte);
    if (length >= HEADER_BYTES) {
        answer((size_t)length - HEADER_BYTES);
    } else if (length != FRAME_UNFINISHED) {
        damaged_frames++;
        frame_send(notice, sizeof notice);
    }
}

#if HAS_SENSOR
/* A model that answers once a window gives zeros in between, which would only fill the line. */
static bool is_worth_sending(const lk_output *y)
{
    bool any = !WINDOWED;
    for (int i = 0; i < LK_OUTPUTS; i++) {
        any |= y[i] != 0;
    }
    return any;
}

static void idle(void)
{
    static message reading;
    uint32_t lost;
    const lk_input *x = sensor_next(&lost);
    if (!x) {
        return;
    }
    lost_samples += lost;
    reading.sequence += (uint16_t)lost;
    bool accepted = step(x, reading.payload.outputs);
    reading.kind = READING;
    reading.result = accepted ? DONE : BAD_SAMPLE;
    if (!accepted || is_worth_sending(reading.payload.outputs)) {
        frame_send(&reading, HEADER_BYTES + (accepted ? OUTPUT_BYTES : 0));
    }
    reading.sequence++;
    if (--until_save == 0) {
        save();
        save_interval *= save_interval < LONGEST_SAVE_INTERVAL ? 2 : 1;
        until_save = save_interval;
    }
}
#else
#define idle line_wait
#endif

int main(void)
{
    lk_init(&model);
#if STORE_BYTES
    resumed = lk_store_load(&storage, &model, checkpoint) == LK_STORE_OK;
#endif
    rejoin_sensor();
    reader.buffer = (uint8_t *)&request;
    reader.capacity = REQUEST_BYTES;
    line_open();
#if HAS_SENSOR
    sensor_start();
#endif
    for (;;) {
        int byte = line_get();
        if (byte < 0) {
            idle();
        } else {
            take((uint8_t)byte);
        }
    }
}
