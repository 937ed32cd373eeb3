/* uart.h for the nRF51's UART0, on TX_PIN and RX_PIN. */
#include "startup.h"
#include "uart.h"

#define HFCLKSTART REGISTER(0x40000000)
#define HFCLKSTARTED REGISTER(0x40000100)

#define STARTRX REGISTER(0x40002000)
#define STARTTX REGISTER(0x40002008)
#define RXDRDY REGISTER(0x40002108)
#define TXDRDY REGISTER(0x4000211C)
#define INTENSET REGISTER(0x40002304)
#define ENABLE REGISTER(0x40002500)
#define PSELTXD REGISTER(0x4000250C)
#define PSELRXD REGISTER(0x40002514)
#define RXD REGISTER(0x40002518)
#define TXD REGISTER(0x4000251C)
#define BAUDRATE REGISTER(0x40002524)

#define TIMER0_START REGISTER(0x40008000)
#define TIMER0_STOP REGISTER(0x40008004)

#define OUTSET REGISTER(0x50000508)
#define PIN_CNF(pin) REGISTER(0x50000700 + 4 * (pin))

enum { UART_ENABLED = 4, RXDRDY_INTERRUPT = 1 << 2, PIN_OUTPUT = 3, PIN_PULLED_UP = 3 << 2 };

void uart_start(uint32_t baud)
{
    /* The RC oscillator that runs from reset is too inexact for a UART. */
    HFCLKSTART = 1;
    while (!HFCLKSTARTED) {
    }
    OUTSET = 1u << TX_PIN;
    PIN_CNF(TX_PIN) = PIN_OUTPUT;
    PIN_CNF(RX_PIN) = PIN_PULLED_UP;
    PSELTXD = TX_PIN;
    PSELRXD = RX_PIN;
    ENABLE = UART_ENABLED;
    /* baud * 2^32 / 16 MHz, rounded to the top 20 bits: 0x01D7E000 for 115200. */
    BAUDRATE = (baud * 1024 + 15625 / 2) / 15625 << 12;
    INTENSET = RXDRDY_INTERRUPT;
    STARTRX = 1;
    STARTTX = 1;
    /* Nothing, on a chip. It wakes QEMU, which otherwise misses that the receiver has started. */
    TIMER0_START = 1;
    TIMER0_STOP = 1;
}

int uart_receive(void)
{
    if (!RXDRDY) {
        return -1;
    }
    RXDRDY = 0; /* first, since reading RXD raises the event again if more bytes wait */
    return (int)(RXD & 0xFF);
}

void uart_send(uint8_t byte)
{
    TXDRDY = 0;
    TXD = byte;
    while (!TXDRDY) {
    }
}
