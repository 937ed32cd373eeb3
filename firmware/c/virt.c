/* uart.h and timer.h for QEMU's RISC-V virt machine: an NS16550A behind a PLIC, and the CLINT. */
#include "startup.h"
#include "timer.h"
#include "uart.h"

#define UART(offset) (*(volatile uint8_t *)(0x10000000 + (offset)))
#define DATA UART(0)
#define IER UART(1)
#define LCR UART(3)
#define LSR UART(5)

#define PLIC_PRIORITY REGISTER(0x0C000000 + 4 * UART_IRQ)
#define PLIC_ENABLE REGISTER(0x0C002000)
#define PLIC_CLAIM REGISTER(0x0C200004)
#define MTIME REGISTER(0x0200BFF8)

enum { RX_INTERRUPT = 1, EIGHT_BITS = 3, DATA_READY = 1, TX_EMPTY = 1 << 5 };

void uart_start(uint32_t baud)
{
    (void)baud; /* there is no wire */
    PLIC_PRIORITY = 1;
    PLIC_ENABLE = 1u << UART_IRQ;
    LCR = EIGHT_BITS;
    IER = RX_INTERRUPT;
}

int uart_receive(void)
{
    if (!(LSR & DATA_READY)) {
        PLIC_CLAIM = PLIC_CLAIM; /* claims the interrupt, and completes it */
    }
    return LSR & DATA_READY ? DATA : -1;
}

void uart_send(uint8_t byte)
{
    while (!(LSR & TX_EMPTY)) {
    }
    DATA = byte;
}

uint32_t timer_start(void) { return 10000000; }
uint32_t timer_now(void) { return MTIME; }
