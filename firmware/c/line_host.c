/* line.h over the semihosting console, for an emulator that models no UART. */
#include "host.h"
#include "line.h"
#include "startup.h"

static host_file from_host, to_host;
static uint8_t received[128], unsent[128];
static size_t received_bytes, taken, unsent_bytes;

static void flush(void)
{
    host_write(to_host, unsent, unsent_bytes);
    unsent_bytes = 0;
}

void line_open(void)
{
    from_host = host_open(":tt", HOST_READ);
    to_host = host_open(":tt", HOST_WRITE);
}

int line_get(void)
{
    return taken < received_bytes ? received[taken++] : -1;
}

void line_wait(void)
{
    flush();
    taken = 0;
    received_bytes = host_read(from_host, received, sizeof received);
    if (!received_bytes) {
        halt(0);
    }
}

void line_reboot(void)
{
    flush();
    start(); /* with no chip to reset, only the program starts again */
}

void line_put(uint8_t byte)
{
    unsent[unsent_bytes++] = byte;
    if (unsent_bytes == sizeof unsent) {
        flush();
    }
}
