/* host.h over semihosting. */
#include "core.h"
#include "host.h"

enum { SYS_OPEN = 1, SYS_CLOSE = 2, SYS_WRITE0 = 4, SYS_WRITE = 5, SYS_READ = 6, SYS_EXIT = 0x18 };
enum { MODE_RB = 1, MODE_WB = 5 };
enum { RUN_TIME_ERROR = 0x20023, APPLICATION_EXIT = 0x20026 };

static intptr_t call3(uintptr_t operation, uintptr_t a, uintptr_t b, uintptr_t c)
{
    uintptr_t block[3] = {a, b, c};
    return semihost(operation, (uintptr_t)block);
}

void halt(int status)
{
    if (status == HALT_FAULT) {
        host_print("fault\n");
    }
    semihost(SYS_EXIT, status ? RUN_TIME_ERROR : APPLICATION_EXIT);
}

static void require(int succeeded, const char *complaint)
{
    if (!succeeded) {
        host_print(complaint);
        halt(1);
    }
}

host_file host_open(const char *name, host_mode mode)
{
    size_t length = 0;
    while (name[length]) {
        length++;
    }
    host_file file = call3(SYS_OPEN, (uintptr_t)name, mode == HOST_READ ? MODE_RB : MODE_WB, length);
    require(file != -1, "cannot open a file\n");
    return file;
}

size_t host_read(host_file file, void *data, size_t bytes)
{
    return bytes - (size_t)call3(SYS_READ, (uintptr_t)file, (uintptr_t)data, bytes);
}

void host_write(host_file file, const void *data, size_t bytes)
{
    require(!call3(SYS_WRITE, (uintptr_t)file, (uintptr_t)data, bytes), "cannot write a file\n");
}

void host_close(host_file file)
{
    semihost(SYS_CLOSE, (uintptr_t)&file);
}

void host_print(const char *text)
{
    semihost(SYS_WRITE0, (uintptr_t)text);
}
