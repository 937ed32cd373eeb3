/* What a driver provides if its board has `store_bytes`. Both return 0 on success. */
#ifndef LOBEKIT_FLASH_H
#define LOBEKIT_FLASH_H

#include <stddef.h>
#include <stdint.h>

/* Erases the pages or sectors that hold these bytes. It fails unless one starts at `address`. */
int flash_erase(uintptr_t address, size_t bytes);
/* Programs erased flash. `bytes` is a multiple of four. */
int flash_program(uintptr_t address, const uint32_t *words, size_t bytes);

#endif
