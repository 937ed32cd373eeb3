/* From reset to main() on any Cortex-M. The section .more_vectors continues the vector table. */
#include "startup.h"

#define VTOR REGISTER(0xE000ED08)
#define CPACR REGISTER(0xE000ED88)

int main(void);

__attribute__((weak)) void halt(int status)
{
    (void)status;
    for (;;) {
    }
}

static void fault_handler(void)
{
    halt(HALT_FAULT);
}

/* Apart from reset_handler, so that no FPU or Helium instruction can come before it is enabled. */
__attribute__((noinline)) static void start(void)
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

void reset_handler(void)
{
#if __ARM_ARCH >= 7
    VTOR = (uintptr_t)flash_start; /* in case a boot loader left its own table in force */
#endif
#ifdef __ARM_FP
    CPACR |= 0xFu << 20; /* full access to CP10 and CP11 */
    __asm__ volatile("dsb\n\tisb" ::: "memory");
#endif
    start();
}

__attribute__((section(".vectors"), used)) static const struct {
    uint32_t *stack;
    void (*handlers[7])(void); /* Reset, NMI, and the Hard, Memory, Bus, Usage and Secure faults */
} vectors = {
    stack_top,
    {reset_handler, fault_handler, fault_handler, fault_handler, fault_handler, fault_handler,
     fault_handler},
};
