/* uart.h, timer.h and flash.h for the STM32F4 with up to 1 MB of flash, at 2.7 V or more.
 * UART_IRQ chooses USART1 (37) or USART2 (38), on TX_PIN and RX_PIN of GPIO_PORT (0 for A, 1 for B).
 * The core runs at CLOCK_HZ from the internal oscillator, so any crystal, or none, will do.
 * PWR_VOS sets the regulator, for a part that needs it at that speed. */
#include "flash.h"
#include "startup.h"
#include "timer.h"
#include "uart.h"

#define MHZ (CLOCK_HZ / 1000000)
#if CLOCK_HZ % 1000000 || (MHZ != 16 && MHZ < 24) || MHZ > 168
#error "stm32f4.c needs a clock_hz of 16 MHz, or of a whole number of megahertz from 24 to 168"
#endif

/* The PLL takes 2 MHz, and its oscillator runs at 192 to 432 MHz on every part. */
#define PLL_M 8
#define PLL_P (MHZ >= 96 ? 2 : MHZ >= 48 ? 4 : 8)
#define PLL_N (MHZ * PLL_P / 2)
#define PLL_Q ((MHZ * PLL_P + 47) / 48)
#define WAIT_STATES ((MHZ - 1) / 30)

/* The buses stay within 42 and 84 MHz, the limits of the slowest part. */
#define APB1_SHIFT (MHZ > 84 ? 2 : MHZ > 42 ? 1 : 0)
#define APB2_SHIFT (MHZ > 84 ? 1 : 0)
#define PRESCALER(shift) (shift ? 3 + shift : 0)

#define RCC_CR REGISTER(0x40023800)
#define RCC_PLLCFGR REGISTER(0x40023804)
#define RCC_CFGR REGISTER(0x40023808)
#define RCC_AHB1ENR REGISTER(0x40023830)
#define RCC_APB1ENR REGISTER(0x40023840)
#define RCC_APB2ENR REGISTER(0x40023844)
#define PWR_CR REGISTER(0x40007000)

#define FLASH_BASE 0x08000000
#define FLASH_ACR REGISTER(0x40023C00)
#define FLASH_KEYR REGISTER(0x40023C04)
#define FLASH_SR REGISTER(0x40023C0C)
#define FLASH_CR REGISTER(0x40023C10)

#define GPIO(offset) REGISTER(0x40020000 + 0x400 * GPIO_PORT + (offset))
#define MODER GPIO(0x00)
#define PUPDR GPIO(0x0C)
#define AFR(pin) GPIO(0x20 + (pin) / 8 * 4)

#if UART_IRQ == 37
#define USART(offset) REGISTER(0x40011000 + (offset))
#define USART_HZ (CLOCK_HZ >> APB2_SHIFT)
#define USART_CLOCK &RCC_APB2ENR, 1 << 4
#elif UART_IRQ == 38
#define USART(offset) REGISTER(0x40004400 + (offset))
#define USART_HZ (CLOCK_HZ >> APB1_SHIFT)
#define USART_CLOCK &RCC_APB1ENR, 1 << 17
#else
#error "stm32f4.c needs a UART_IRQ of 37 for USART1, or 38 for USART2"
#endif
#define SR USART(0x00)
#define DR USART(0x04)
#define BRR USART(0x08)
#define CR1 USART(0x0C)

#define TIM5_CR1 REGISTER(0x40000C00)
#define TIM5_EGR REGISTER(0x40000C14)
#define TIM5_CNT REGISTER(0x40000C24)
#define TIM5_PSC REGISTER(0x40000C28)

enum { HSIRDY = 1 << 1, PLLON = 1 << 24, PLLRDY = 1 << 25, PLL_FIELDS = 0x0F437FFF };
enum { SW_PLL = 2, SWS_PLL = 2 << 2, SWS = 3 << 2, TIM5EN = 1 << 3, PWREN = 1 << 28 };
enum { LATENCY = 7, ICEN = 1 << 9, DCEN = 1 << 10, DCRST = 1 << 12 };
enum { PG = 1, SER = 1 << 1, WORDS = 2 << 8, STRT = 1 << 16, ERRORS = 0xF2, BSY = 1 << 16 };
enum { ALTERNATE = 2, PULL_UP = 1, AF_USART = 7 };
enum { RE = 1 << 2, TE = 1 << 3, RXNEIE = 1 << 5, UE = 1 << 13 };
enum { ORE = 1 << 3, RXNE = 1 << 5, TXE = 1 << 7 };
#define LOCK (1u << 31)

static void start_clock(volatile uint32_t *enables, uint32_t peripheral)
{
    *enables |= peripheral;
    (void)*enables; /* a peripheral's clock takes two cycles to start */
}

static void start_pll(void)
{
#ifdef PWR_VOS
    start_clock(&RCC_APB1ENR, PWREN);
    PWR_CR = (PWR_CR & ~(3u << 14)) | PWR_VOS << 14;
#endif
    RCC_PLLCFGR = (RCC_PLLCFGR & ~(uint32_t)PLL_FIELDS) | PLL_M | PLL_N << 6 |
                  (PLL_P / 2 - 1) << 16 | PLL_Q << 24;
    RCC_CR |= PLLON;
    /* Prefetch stays off: it does not work on revision A of the STM32F405. */
    FLASH_ACR = WAIT_STATES | ICEN | DCEN;
    while (!(RCC_CR & PLLRDY) || (FLASH_ACR & LATENCY) != WAIT_STATES) {
    }
    RCC_CFGR = PRESCALER(APB1_SHIFT) << 10 | PRESCALER(APB2_SHIFT) << 13;
    RCC_CFGR |= SW_PLL;
    while ((RCC_CFGR & SWS) != SWS_PLL) {
    }
}

static void connect_pin(unsigned pin)
{
    AFR(pin) = (AFR(pin) & ~(15u << pin % 8 * 4)) | (uint32_t)AF_USART << pin % 8 * 4;
    PUPDR = (PUPDR & ~(3u << 2 * pin)) | (uint32_t)PULL_UP << 2 * pin;
    MODER = (MODER & ~(3u << 2 * pin)) | (uint32_t)ALTERNATE << 2 * pin;
}

void uart_start(uint32_t baud)
{
    /* On a chip the oscillator is always ready; QEMU has no clock controller, and reads 0. */
    if (MHZ != 16 && RCC_CR & HSIRDY) {
        start_pll();
    }
    start_clock(&RCC_AHB1ENR, 1u << GPIO_PORT);
    start_clock(USART_CLOCK);
    connect_pin(TX_PIN);
    connect_pin(RX_PIN);
    BRR = (USART_HZ + baud / 2) / baud;
    CR1 = UE | TE | RE | RXNEIE;
}

int uart_receive(void)
{
    /* An overrun also requests the interrupt, until SR and then DR are read. */
    return SR & (RXNE | ORE) ? (int)(DR & 0xFF) : -1;
}

void uart_send(uint8_t byte)
{
    while (!(SR & TXE)) {
    }
    DR = byte;
}

uint32_t timer_start(void)
{
    start_clock(&RCC_APB1ENR, TIM5EN);
    /* Timers run at twice their bus, unless that is undivided. */
    const uint32_t hz = APB1_SHIFT == 2 ? CLOCK_HZ / 2 : CLOCK_HZ;
    TIM5_PSC = 9;
    TIM5_EGR = 1; /* loads the prescaler */
    TIM5_CR1 = 1;
    return hz / 10;
}

uint32_t timer_now(void)
{
    return TIM5_CNT;
}

static void unlock_flash(uint32_t operation)
{
    if (FLASH_CR & LOCK) {
        FLASH_KEYR = 0x45670123;
        FLASH_KEYR = 0xCDEF89AB;
    }
    FLASH_SR = ERRORS; /* clears them */
    FLASH_CR = WORDS | operation;
}

static void wait_for_flash(void)
{
    __asm__ volatile("dsb" ::: "memory");
    while (FLASH_SR & BSY) {
    }
}

/* Returns whether anything failed since the unlocking. */
static int lock_flash(void)
{
    FLASH_CR = LOCK;
    /* The data cache may hold what was erased, and can be reset only while it is off. */
    const uint32_t access = FLASH_ACR;
    FLASH_ACR = access & ~(uint32_t)DCEN;
    FLASH_ACR |= DCRST;
    FLASH_ACR &= ~(uint32_t)DCRST;
    FLASH_ACR = access;
    return (FLASH_SR & ERRORS) != 0;
}

/* There are four sectors of 16 KB, one of 64 KB, and then those of 128 KB. */
static uint32_t sector_at(uintptr_t address)
{
    const uint32_t kilobytes = (address - FLASH_BASE) / 1024;
    return kilobytes < 64 ? kilobytes / 16 : 4 + kilobytes / 128;
}

int flash_erase(uintptr_t address, size_t bytes)
{
    int failed = sector_at(address - 1) == sector_at(address);
    for (uint32_t n = sector_at(address); !failed && n <= sector_at(address + bytes - 1); n++) {
        unlock_flash(SER | n << 3);
        FLASH_CR |= STRT;
        wait_for_flash();
        failed = lock_flash();
    }
    return failed;
}

int flash_program(uintptr_t address, const uint32_t *words, size_t bytes)
{
    unlock_flash(PG);
    for (size_t i = 0; i < bytes / 4; i++) {
        REGISTER(address + 4 * i) = words[i];
        wait_for_flash();
    }
    return lock_flash();
}
