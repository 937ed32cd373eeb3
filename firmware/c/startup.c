/* From the core's reset code to main(). */
#include "startup.h"

int main(void);

__attribute__((weak)) void halt(int status)
{
    (void)status;
    for (;;) {
    }
}

/* Never inlined, so that no float instruction can come before the core has enabled them. */
__attribute__((noinline, used)) void start(void)
{
    const uint32_t *from = data_load;
    for (uint32_t *to = data_start; to != data_end; to++) {
        *to = *from++;
    }
    for (uint32_t *to = bss_start; to != bss_end; to++) {
        *to = 0;
    }
    halt(main());
}
