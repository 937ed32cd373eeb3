/* Files on the computer that runs the program: through semihosting.c under an emulator, or
 * host_stdio.c under an operating system. A failure ends the program. */
#ifndef LOBEKIT_HOST_H
#define LOBEKIT_HOST_H

#include <stddef.h>
#include <stdint.h>

typedef intptr_t host_file;
typedef enum { HOST_READ, HOST_WRITE } host_mode;

host_file host_open(const char *name, host_mode mode);
/* Returns the bytes read: 0 at the end of the file. */
size_t host_read(host_file file, void *data, size_t bytes);
void host_write(host_file file, const void *data, size_t bytes);
void host_close(host_file file);
void host_print(const char *text);

#endif
