/* Makes the calls listed in the file "script", and writes what they give to "results".
 * Each call is a 32-bit code and a 32-bit count, followed by so many rows if it takes any. */
#include <host.h>

#include "lk.h"

enum { INIT, RESET, STEP, APPLY, PROCESS, FREEZE, RESUME, RESTART_FILTERS, SAVE, LOAD, SELF_TEST };

static lk_state model;
static uint8_t checkpoint[LK_CHECKPOINT_BYTES];
static lk_output y[LK_OUTPUTS];

/* Each trip to the host is slow, so rows go in batches. */
#define BATCH_ROWS (128 / (LK_INPUTS + LK_OUTPUTS) + 1)
static lk_input batch[BATCH_ROWS][LK_INPUTS];
static uint8_t answers[BATCH_ROWS][1 + sizeof y];

static lk_status make(uint32_t call, const lk_input *x)
{
    switch (call) {
    case INIT: lk_init(&model); break;
    case RESET: lk_reset(&model); break;
    case STEP: return lk_step(&model, x, y);
    case APPLY: return lk_apply(&model, x, y);
    case PROCESS: return lk_process(&model, x, y, 1);
    case FREEZE: lk_freeze(&model); break;
    case RESUME: lk_resume(&model); break;
    case RESTART_FILTERS: lk_restart_filters(&model); break;
    case SAVE: lk_save(&model, checkpoint); break;
    case LOAD: return lk_load(&model, checkpoint, sizeof checkpoint);
    case SELF_TEST: return lk_self_test(&model);
    }
    return LK_OK;
}

static void feed(uint32_t call, uint32_t rows, host_file script, host_file results)
{
    for (uint32_t count; rows; rows -= count) {
        count = rows < BATCH_ROWS ? rows : BATCH_ROWS;
        host_read(script, batch, count * sizeof *batch);
        for (uint32_t row = 0; row < count; row++) {
            answers[row][0] = (uint8_t)make(call, batch[row]);
            __builtin_memcpy(&answers[row][1], y, sizeof y);
        }
        host_write(results, answers, count * sizeof *answers);
    }
}

int main(void)
{
    host_file script = host_open("script", HOST_READ);
    host_file results = host_open("results", HOST_WRITE);
    for (struct { uint32_t call, rows; } next; host_read(script, &next, sizeof next);) {
        if (next.call == STEP || next.call == APPLY || next.call == PROCESS) {
            feed(next.call, next.rows, script, results);
            continue;
        }
        uint8_t status = (uint8_t)make(next.call, batch[0]);
        host_write(results, &status, sizeof status);
        if (next.call == SAVE) {
            host_write(results, checkpoint, sizeof checkpoint);
        }
    }
    host_close(results);
    return 0;
}
