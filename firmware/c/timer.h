/* A driver may provide a clock, by which the streaming application counts lost samples. */
#ifndef LOBEKIT_TIMER_H
#define LOBEKIT_TIMER_H

#include <stdint.h>

/* Starts a 32-bit counter, after uart_start, and returns its ticks a second: up to 100 million. */
uint32_t timer_start(void);
uint32_t timer_now(void);

#endif
