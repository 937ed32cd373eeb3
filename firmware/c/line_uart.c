/* line.h over a UART. An interrupt queues what arrives, so nothing is lost while the model steps. */
#include "line.h"
#include "startup.h"
#include "uart.h"

#define NVIC_ISER REGISTER(0xE000E100 + UART_IRQ / 32 * 4)
#define NVIC_ICER REGISTER(0xE000E180 + UART_IRQ / 32 * 4)
#define IRQ_BIT (1u << UART_IRQ % 32)

static volatile uint8_t queue[256], head, tail; /* the indices wrap by themselves */

static void uart_handler(void)
{
    while ((uint8_t)(head + 1) != tail) {
        int byte = uart_receive();
        if (byte < 0) {
            return;
        }
        queue[head++] = (uint8_t)byte;
    }
    NVIC_ICER = IRQ_BIT; /* full: until line_get() has emptied the queue */
}

/* Vectors 8 to 15 are unused, and the interrupts follow them. */
__attribute__((section(".more_vectors"), used)) static void (*const vectors[])(void) = {
    [8 + UART_IRQ] = uart_handler,
};

void line_open(void)
{
    uart_start(BAUD);
    NVIC_ISER = IRQ_BIT;
}

int line_get(void)
{
    if (head == tail) {
        NVIC_ISER = IRQ_BIT;
        return -1;
    }
    return queue[tail++];
}

void line_wait(void)
{
    /* A masked interrupt still ends WFI, so none can slip in between the test and the sleep. */
    __asm__ volatile("cpsid i" ::: "memory");
    if (head == tail) {
        __asm__ volatile("wfi");
    }
    __asm__ volatile("cpsie i" ::: "memory");
}

void line_put(uint8_t byte)
{
    uart_send(byte);
}
