/* line.h over a UART. An interrupt queues what arrives, so nothing is lost while the model steps. */
#include "core.h"
#include "line.h"
#include "uart.h"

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
    interrupt_disable(UART_IRQ); /* full: until line_get() has emptied the queue */
}

INTERRUPT_VECTOR(UART_IRQ, uart_handler);

void line_open(void)
{
    uart_start(BAUD);
    interrupt_enable(UART_IRQ);
}

int line_get(void)
{
    if (head == tail) {
        interrupt_enable(UART_IRQ);
        return -1;
    }
    return queue[tail++];
}

void line_wait(void)
{
    /* Masked, so that no interrupt can slip in between the test and the sleep. */
    interrupts_mask();
    if (head == tail) {
        interrupt_wait();
    }
    interrupts_unmask();
}

void line_put(uint8_t byte)
{
    uart_send(byte);
}

void line_reboot(void)
{
    /* The last bytes may still be in the UART. Delimiters, which mean nothing, push them out. */
    for (int i = 0; i < 3; i++) {
        uart_send(0xC0);
    }
    reboot();
}
