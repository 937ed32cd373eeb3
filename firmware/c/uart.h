/* What a board's driver provides. Its description defines UART_IRQ, the receive interrupt. */
#ifndef LOBEKIT_UART_H
#define LOBEKIT_UART_H

#include <stdint.h>

/* Sets up clocks and pins for 8 data bits, no parity and one stop bit, and has the UART request
 * its interrupt while a received byte waits. */
void uart_start(uint32_t baud);
/* Returns the next received byte, or -1 if there is none. */
int uart_receive(void);
/* Waits for room, and sends one byte. */
void uart_send(uint8_t byte);

#endif
