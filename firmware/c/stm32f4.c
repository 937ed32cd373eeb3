/* uart.h for the STM32F405's USART1, on TX_PIN and RX_PIN of GPIO_PORT (0 for A, 1 for B).
 * The core runs at 168 MHz from the internal oscillator, so any crystal, or none, will do. */
#include "startup.h"
#include "uart.h"

#define RCC_CR REGISTER(0x40023800)
#define RCC_PLLCFGR REGISTER(0x40023804)
#define RCC_CFGR REGISTER(0x40023808)
#define RCC_AHB1ENR REGISTER(0x40023830)
#define RCC_APB2ENR REGISTER(0x40023844)
#define FLASH_ACR REGISTER(0x40023C00)

#define GPIO(offset) REGISTER(0x40020000 + 0x400 * GPIO_PORT + (offset))
#define MODER GPIO(0x00)
#define PUPDR GPIO(0x0C)
#define AFR(pin) GPIO(0x20 + (pin) / 8 * 4)

#define SR REGISTER(0x40011000)
#define DR REGISTER(0x40011004)
#define BRR REGISTER(0x40011008)
#define CR1 REGISTER(0x4001100C)

enum { HSIRDY = 1 << 1, PLLON = 1 << 24, PLLRDY = 1 << 25, PLL_FIELDS = 0x0F437FFF };
enum { SW_PLL = 2, SWS_PLL = 2 << 2, SWS = 3 << 2, APB1_BY_4 = 5 << 10, APB2_BY_2 = 4 << 13 };
enum { FIVE_WAIT_STATES = 5, LATENCY = 7, ICEN = 1 << 9, DCEN = 1 << 10, USART1EN = 1 << 4 };
enum { ALTERNATE = 2, PULL_UP = 1, AF_USART1 = 7 };
enum { RE = 1 << 2, TE = 1 << 3, RXNEIE = 1 << 5, UE = 1 << 13 };
enum { ORE = 1 << 3, RXNE = 1 << 5, TXE = 1 << 7 };

#define APB2_HZ 84000000

static void start_pll(void)
{
    /* 16 MHz / M * N / P, with M = 8, N = 168, P = 2 (coded as 0), and Q = 7 for 48 MHz. */
    RCC_PLLCFGR = (RCC_PLLCFGR & ~(uint32_t)PLL_FIELDS) | 8 | 168 << 6 | 7 << 24;
    RCC_CR |= PLLON;
    /* Prefetch stays off: it does not work on revision A. */
    FLASH_ACR = FIVE_WAIT_STATES | ICEN | DCEN;
    while (!(RCC_CR & PLLRDY) || (FLASH_ACR & LATENCY) != FIVE_WAIT_STATES) {
    }
    RCC_CFGR = APB1_BY_4 | APB2_BY_2;
    RCC_CFGR |= SW_PLL;
    while ((RCC_CFGR & SWS) != SWS_PLL) {
    }
}

static void connect_pin(unsigned pin)
{
    AFR(pin) = (AFR(pin) & ~(15u << pin % 8 * 4)) | (uint32_t)AF_USART1 << pin % 8 * 4;
    PUPDR = (PUPDR & ~(3u << 2 * pin)) | (uint32_t)PULL_UP << 2 * pin;
    MODER = (MODER & ~(3u << 2 * pin)) | (uint32_t)ALTERNATE << 2 * pin;
}

void uart_start(uint32_t baud)
{
    if (RCC_CR & HSIRDY) { /* always, on a chip; QEMU has no clock controller, and reads 0 */
        start_pll();
    }
    RCC_AHB1ENR |= 1u << GPIO_PORT;
    RCC_APB2ENR |= USART1EN;
    (void)RCC_APB2ENR; /* a peripheral's clock takes two cycles to start */
    connect_pin(TX_PIN);
    connect_pin(RX_PIN);
    BRR = (APB2_HZ + baud / 2) / baud;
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
