/* Makes the calls listed in the file "script", and writes what they give to "results".
 * Each call is a 32-bit code, followed by one input row if it takes one. */
#include <host.h>

#include "lk.h"

enum { INIT, RESET, STEP, APPLY, PROCESS, FREEZE, RESUME, RESTART_FILTERS, SAVE, LOAD };

static lk_state model;
static uint8_t checkpoint[LK_CHECKPOINT_BYTES];
static lk_input x[LK_INPUTS];
static lk_output y[LK_OUTPUTS];

static lk_status make(uint32_t call)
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
    }
    return LK_OK;
}

int main(void)
{
    host_file script = host_open("script", HOST_READ);
    host_file results = host_open("results", HOST_WRITE);
    for (uint32_t call; host_read(script, &call, sizeof call);) {
        int takes_row = call == STEP || call == APPLY || call == PROCESS;
        if (takes_row) {
            host_read(script, x, sizeof x);
        }
        uint8_t status = (uint8_t)make(call);
        host_write(results, &status, sizeof status);
        if (takes_row) {
            host_write(results, y, sizeof y);
        } else if (call == SAVE) {
            host_write(results, checkpoint, sizeof checkpoint);
        }
    }
    host_close(results);
    return 0;
}
