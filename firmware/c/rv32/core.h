/* What the programs need of a RISC-V core in machine mode. The interrupt controller differs from
 * chip to chip, so the board's driver routes the UART to the core's external interrupt. */
#ifndef LOBEKIT_CORE_H
#define LOBEKIT_CORE_H

#include <startup.h>

#define MIE_EXTERNAL (1u << 11)
#define MSTATUS_MIE (1u << 3)
#define CSR(instruction, bits) __asm__ volatile(instruction ", %0" ::"r"(bits) : "memory")

#define RETURN_INSTRUCTION "ret"
#define COPY_STACK_POINTER "mv %0, sp"

void reset_handler(void);
void external_interrupt(void);
#define INTERRUPT_VECTOR(irq, handler) \
    void external_interrupt(void) __attribute__((alias(#handler)))

#define interrupt_enable(irq) CSR("csrs mie", MIE_EXTERNAL)
#define interrupt_disable(irq) CSR("csrc mie", MIE_EXTERNAL)
static inline void interrupts_mask(void) { CSR("csrc mstatus", MSTATUS_MIE); }
static inline void interrupts_unmask(void) { CSR("csrs mstatus", MSTATUS_MIE); }
/* A masked interrupt ends this too. */
static inline void interrupt_wait(void) { __asm__ volatile("wfi"); }

/* The architecture has no reset request, so only the program starts again. */
static inline void reboot(void) { reset_handler(); }

static inline void ticks_start(void) {}

static inline uint32_t ticks_now(void)
{
    uint32_t cycles;
    __asm__ volatile("csrr %0, mcycle" : "=r"(cycles)::"memory");
    return cycles;
}

static inline uint32_t ticks_since(uint32_t then) { return ticks_now() - then; }

/* The three instructions must be uncompressed, and within one page. */
static inline intptr_t semihost(uintptr_t operation, uintptr_t argument)
{
    register uintptr_t a0 __asm__("a0") = operation;
    register uintptr_t a1 __asm__("a1") = argument;
    __asm__ volatile(".balign 16\n .option push\n .option norvc\n"
                     "slli zero, zero, 0x1f\n ebreak\n srai zero, zero, 7\n .option pop"
                     : "+r"(a0)
                     : "r"(a1)
                     : "memory");
    return (intptr_t)a0;
}

#endif
