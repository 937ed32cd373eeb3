/* What the programs need of a Cortex-M core. Each architecture has a core.h with these names. */
#ifndef LOBEKIT_CORE_H
#define LOBEKIT_CORE_H

#include <startup.h>

#define NVIC_ISER(irq) REGISTER(0xE000E100 + (irq) / 32 * 4)
#define NVIC_ICER(irq) REGISTER(0xE000E180 + (irq) / 32 * 4)
#define AIRCR REGISTER(0xE000ED0C)
#define SYSTICK_CONTROL REGISTER(0xE000E010)
#define SYSTICK_RELOAD REGISTER(0xE000E014)
#define SYSTICK_VALUE REGISTER(0xE000E018)
#define SYSTICK_MASK 0xFFFFFFu

#define RETURN_INSTRUCTION "bx lr"
#define COPY_STACK_POINTER "mov %0, sp"

/* For the program's one interrupt. Vectors 8 to 15 are unused, and the interrupts follow them. */
#define INTERRUPT_VECTOR(irq, handler)                                                           \
    __attribute__((section(".more_vectors"), used)) static void (*const more_vectors[])(void) = { \
        [8 + irq] = handler}

static inline void interrupt_enable(unsigned irq) { NVIC_ISER(irq) = 1u << irq % 32; }
static inline void interrupt_disable(unsigned irq) { NVIC_ICER(irq) = 1u << irq % 32; }
static inline void interrupts_mask(void) { __asm__ volatile("cpsid i" ::: "memory"); }
static inline void interrupts_unmask(void) { __asm__ volatile("cpsie i" ::: "memory"); }
/* A masked interrupt ends this too. */
static inline void interrupt_wait(void) { __asm__ volatile("wfi"); }

static inline void reboot(void)
{
    __asm__ volatile("dsb" ::: "memory");
    AIRCR = 0x05FA0004; /* the key, and SYSRESETREQ */
    for (;;) {
    }
}

static inline void ticks_start(void)
{
    SYSTICK_RELOAD = SYSTICK_MASK;
    SYSTICK_CONTROL = 5; /* count the core's clock */
}

static inline uint32_t ticks_now(void) { return SYSTICK_VALUE; }
static inline uint32_t ticks_since(uint32_t then) { return (then - SYSTICK_VALUE) & SYSTICK_MASK; }

static inline intptr_t semihost(uintptr_t operation, uintptr_t argument)
{
    register uintptr_t r0 __asm__("r0") = operation;
    register uintptr_t r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xAB" : "+r"(r0) : "r"(r1) : "memory");
    return (intptr_t)r0;
}

#endif
