/* sensor.h over the user's read_sensor. The clock says when samples are overdue. If the sensor
 * has them waiting in a queue they are only late, and if it has not they are lost. */
#include <sensor.h>
#include <stdbool.h>
#include <timer.h>

#include "lk.h"

/* No queue is taken to hold more than ten seconds, or an overflowing one would never show. */
#define DEEPEST_QUEUE (SAMPLE_MILLIHERTZ / 100)

/* The user's: fills x and returns non-zero if a new sample is ready; otherwise returns 0 at once. */
int read_sensor(lk_input *x);

/* For a driver that has no clock. */
__attribute__((weak)) uint32_t timer_start(void) { return 0; }
__attribute__((weak)) uint32_t timer_now(void) { return 0; }

static uint32_t period, due; /* in ticks: between samples, and when the next should come */
static lk_input row[LK_INPUTS], next_row[LK_INPUTS];
static bool has_next_row;

void sensor_start(void)
{
#if SAMPLE_MILLIHERTZ
    period = (uint32_t)(timer_start() * UINT64_C(1000) / SAMPLE_MILLIHERTZ);
    due = timer_now();
#endif
}

const void *sensor_next(uint32_t *lost)
{
    *lost = 0;
    if (has_next_row) {
        has_next_row = false;
        due += period;
        return next_row;
    }
    if (!period) {
        return read_sensor(row) ? row : NULL;
    }
    const uint32_t before = timer_now();
    if (!read_sensor(row)) {
        due = (int32_t)(before - due) > 0 ? before : due; /* the sensor is the late one */
        return NULL;
    }
    const uint32_t now = timer_now();
    due = (int32_t)(now - due) < 0 ? now : due;
    const uint32_t overdue = (now - due) / period;
    has_next_row = overdue && read_sensor(next_row);
    const uint32_t queued = has_next_row ? DEEPEST_QUEUE : 0;
    *lost = overdue > queued ? overdue - queued : 0;
    due += (*lost + 1) * period;
    return row;
}
