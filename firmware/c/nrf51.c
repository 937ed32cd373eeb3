/* uart.h, timer.h and flash.h for the nRF51 and, with NRF52 defined, for the nRF52, which keeps
 * these registers. UART0 is on TX_PIN and RX_PIN of port 0. */
#include "flash.h"
#include "startup.h"
#include "timer.h"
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
#define TIMER0_CAPTURE REGISTER(0x40008040)
#define TIMER0_BITMODE REGISTER(0x40008508)
#define TIMER0_PRESCALER REGISTER(0x40008510)
#define TIMER0_CC REGISTER(0x40008540)

#define NVMC_READY REGISTER(0x4001E400)
#define NVMC_CONFIG REGISTER(0x4001E504)
#define NVMC_ERASEPAGE REGISTER(0x4001E508)
#define NVMC_ICACHECNF REGISTER(0x4001E540)

#define OUTSET REGISTER(0x50000508)
#define PIN_CNF(pin) REGISTER(0x50000700 + 4 * (pin))

enum { UART_ENABLED = 4, RXDRDY_INTERRUPT = 1 << 2, PIN_OUTPUT = 3, PIN_PULLED_UP = 3 << 2 };
enum { THIRTY_TWO_BITS = 3, ONE_MEGAHERTZ = 4 };
enum { READ_ONLY, WRITE_ENABLED, ERASE_ENABLED };

#ifdef NRF52
#define PAGE_BYTES 4096
#else
#define PAGE_BYTES 1024
#endif

void uart_start(uint32_t baud)
{
#ifdef NRF52
    NVMC_ICACHECNF = 1;
#endif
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

uint32_t timer_start(void)
{
    TIMER0_BITMODE = THIRTY_TWO_BITS;
    TIMER0_PRESCALER = ONE_MEGAHERTZ;
    TIMER0_START = 1;
    return 1000000;
}

uint32_t timer_now(void)
{
    TIMER0_CAPTURE = 1;
    return TIMER0_CC;
}

static void write_and_wait(volatile uint32_t *to, uint32_t value)
{
    *to = value;
    __asm__ volatile("dsb" ::: "memory");
    while (!NVMC_READY) {
    }
}

int flash_erase(uintptr_t address, size_t bytes)
{
    if (address % PAGE_BYTES) {
        return 1;
    }
    write_and_wait(&NVMC_CONFIG, ERASE_ENABLED);
    for (size_t done = 0; done < bytes; done += PAGE_BYTES) {
        write_and_wait(&NVMC_ERASEPAGE, address + done);
    }
    write_and_wait(&NVMC_CONFIG, READ_ONLY);
    return 0;
}

int flash_program(uintptr_t address, const uint32_t *words, size_t bytes)
{
    write_and_wait(&NVMC_CONFIG, WRITE_ENABLED);
    for (size_t i = 0; i < bytes / 4; i++) {
        write_and_wait(&REGISTER(address + 4 * i), words[i]);
    }
    write_and_wait(&NVMC_CONFIG, READ_ONLY);
    return 0;
}
