/* Reads a made-up sensor through sensor.c, and prints each sample's true and counted index.
 * Arguments: the sensor's queue and period, the ticks that each sample takes, and one stall. */
#include <sensor.h>
#include <stdio.h>
#include <stdlib.h>
#include <timer.h>

#include "m.h"

static long now, queue, period, next;

uint32_t timer_start(void) { return 100000; }
uint32_t timer_now(void) { return (uint32_t)now - 1234567; /* so that it wraps */ }

int read_sensor(m_input *x)
{
    const long made = (now += 7) / period;
    if (made - next > queue) {
        next = made - queue;
    }
    *x = (m_input)next;
    return next < made && ++next;
}

int main(int count, char **words)
{
    long index = 0;
    (void)count;
    queue = atol(words[1]);
    period = atol(words[2]);
    sensor_start();
    for (int samples = 0; samples < 3000;) {
        uint32_t lost;
        const m_input *x = sensor_next(&lost);
        if (x) {
            index += lost;
            printf("%ld %ld\n", (long)*x, index++);
            now += atol(words[3]) + (++samples == 100 ? atol(words[4]) : 0);
        }
    }
    return 0;
}
