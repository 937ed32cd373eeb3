/* Steps a model through the file "inputs", and measures each call. MODEL_HEADER names its header
 * and MODEL its prefix. With WITHOUT_MODEL nothing of the model is linked, which gives the flash
 * that this program itself takes. */
#include "core.h"
#include "host.h"
#include MODEL_HEADER

#define JOIN(prefix, name) prefix##_##name
#define EXPAND(prefix, name) JOIN(prefix, name)
#define API(name) EXPAND(MODEL, name)

#define PAINT 0xC5A3D7E9u
#define PAINTED_WORDS 16384

typedef void (*function)(void);
typedef int (*step_function)(API(state) *, const API(input) *, API(output) *);

/* One instruction, under any compiler. */
__attribute__((naked)) static void nothing(void)
{
    __asm__ volatile(RETURN_INSTRUCTION);
}

#ifdef WITHOUT_MODEL
#define LINKED(name) nothing
#else
#define LINKED(name) (function) API(name)
#endif

/* The whole interface is linked, so that the flash figure covers it. */
static const volatile function interface[] = {LINKED(init), LINKED(step), OTHER_FUNCTIONS};

static API(state) state;
static API(input) x[INPUTS];
static API(output) y[OUTPUTS];
static uint32_t *stack_at_call;

/* The gap keeps this program's own calls, made from main(), off the painted part of the stack. */
__attribute__((noinline)) static uint32_t ticks_for(function step)
{
    volatile uint32_t gap[64];
    gap[0] = gap[63] = 0;
    __asm__ volatile(COPY_STACK_POINTER : "=r"(stack_at_call) : "r"(gap));
    uint32_t before = ticks_now();
    ((step_function)step)(&state, x, y);
    return ticks_since(before);
}

int main(void)
{
    host_file inputs = host_open("inputs", HOST_READ);
    host_file results = host_open("results", HOST_WRITE);
    static volatile function idle = nothing;
    ticks_start();
    ((void (*)(API(state) *))interface[0])(&state);
#if defined(RESTART_FILTERS) && !defined(WITHOUT_MODEL)
    API(restart_filters)(&state);
#endif
    ticks_for(idle); /* lets the counter load */
    uint32_t idle_ticks = ticks_for(idle);

    volatile uint32_t *word = stack_at_call;
    while (word > bss_end && word > stack_at_call - PAINTED_WORDS) {
        *--word = PAINT;
    }
    while (host_read(inputs, x, sizeof x)) {
        uint32_t ticks = ticks_for(interface[1]) - idle_ticks;
        host_write(results, &ticks, sizeof ticks);
        host_write(results, y, sizeof y);
    }
    while (word < stack_at_call && *word == PAINT) {
        word++;
    }
    uint32_t sizes[2] = {sizeof state, 4u * (uint32_t)(stack_at_call - word)};
    host_write(results, sizes, sizeof sizes);
    host_close(results);
    return 0;
}
