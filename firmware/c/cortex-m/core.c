/* From reset to start() on any Cortex-M. The section .more_vectors continues the vector table. */
#include "startup.h"

#define VTOR REGISTER(0xE000ED08)
#define CPACR REGISTER(0xE000ED88)

static void fault_handler(void)
{
    halt(HALT_FAULT);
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
