/* The serial line: line_uart.c on a board, or line_host.c where there is no UART. */
#ifndef LOBEKIT_LINE_H
#define LOBEKIT_LINE_H

#include <stdint.h>

void line_open(void);
/* Returns the next received byte, or -1 if there is none. */
int line_get(void);
/* Sleeps until line_get() may have something. */
void line_wait(void);
void line_put(uint8_t byte);
/* Sends what is left to send, and resets the chip. */
void line_reboot(void);

#endif
