/* host.h over the C library. */
#include <stdio.h>
#include <stdlib.h>

#include "host.h"

static void require(int succeeded, const char *what)
{
    if (!succeeded) {
        perror(what);
        exit(EXIT_FAILURE);
    }
}

host_file host_open(const char *name, host_mode mode)
{
    FILE *file = fopen(name, mode == HOST_READ ? "rb" : "wb");
    require(file != NULL, name);
    return (host_file)file;
}

size_t host_read(host_file file, void *data, size_t bytes)
{
    return fread(data, 1, bytes, (FILE *)file);
}

void host_write(host_file file, const void *data, size_t bytes)
{
    require(fwrite(data, 1, bytes, (FILE *)file) == bytes, "write");
}

void host_close(host_file file)
{
    require(fclose((FILE *)file) == 0, "close");
}

void host_print(const char *text)
{
    fputs(text, stdout);
}
