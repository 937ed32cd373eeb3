/* uart.h for Arm's CMSDK APB UART, at UART_BASE and clocked at UART_CLOCK_HZ.
 * COUNTER is the address of the FPGA's cycle counter, for timer.h. */
#include "startup.h"
#include "timer.h"
#include "uart.h"

#define DATA REGISTER(UART_BASE + 0x00)
#define STATE REGISTER(UART_BASE + 0x04)
#define CTRL REGISTER(UART_BASE + 0x08)
#define INTCLEAR REGISTER(UART_BASE + 0x0C)
#define BAUDDIV REGISTER(UART_BASE + 0x10)

enum { TX = 1 << 0, RX = 1 << 1, RX_INTERRUPT = 1 << 3 };

void uart_start(uint32_t baud)
{
    BAUDDIV = (UART_CLOCK_HZ + baud / 2) / baud;
    CTRL = TX | RX | RX_INTERRUPT;
    (void)DATA; /* drops a stale byte, and makes QEMU look for new ones */
}

int uart_receive(void)
{
    INTCLEAR = RX;
    return STATE & RX ? (int)(DATA & 0xFF) : -1;
}

void uart_send(uint8_t byte)
{
    while (STATE & TX) {
    }
    DATA = byte;
}

#ifdef COUNTER
uint32_t timer_start(void) { return CLOCK_HZ; }
uint32_t timer_now(void) { return REGISTER(COUNTER); }
#endif
