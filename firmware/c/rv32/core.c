/* From reset to start() on a RISC-V core that begins at the first address of its flash. */
#include "core.h"

#define MSTATUS_FPU_ON (1u << 13)

__attribute__((weak)) void external_interrupt(void)
{
    halt(HALT_FAULT);
}

__attribute__((interrupt("machine"), aligned(4))) static void trap_handler(void)
{
    int32_t cause;
    __asm__ volatile("csrr %0, mcause" : "=r"(cause));
    if (cause < 0) {
        external_interrupt();
    } else {
        halt(HALT_FAULT);
    }
}

__attribute__((used)) void set_up_core(void)
{
    CSR("csrw mie", 0);
    CSR("csrw mtvec", trap_handler);
#ifdef __riscv_flen
    CSR("csrs mstatus", MSTATUS_FPU_ON);
    CSR("csrw fcsr", 0); /* round to nearest; a reset leaves the mode undefined */
#endif
    interrupts_unmask();
    start();
}

__attribute__((naked, section(".vectors"), used)) void reset_handler(void)
{
    __asm__ volatile("la sp, stack_top\n j set_up_core");
}
