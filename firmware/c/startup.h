/* What the linker script and the start-up code provide. */
#ifndef LOBEKIT_STARTUP_H
#define LOBEKIT_STARTUP_H

#include <stdint.h>

#define REGISTER(address) (*(volatile uint32_t *)(address))

extern uint32_t flash_start[], data_load[], data_start[], data_end[], bss_start[];
/* The stack grows down from stack_top, and may use all the RAM above bss_end. */
extern uint32_t bss_end[], stack_top[];

#define HALT_FAULT (-1)

/* Sets up the variables and runs main(). The core calls it once it has a stack. */
void start(void);
/* Called with main's result, or with HALT_FAULT. Unless replaced, it spins for a debugger. */
void halt(int status);

#endif
