/* The store's two slots: the halves of the STORE_BYTES of flash at STORE_ORIGIN. */
#include <flash.h>

#include "lk_store.h"

static uintptr_t address_of(int slot)
{
    return STORE_ORIGIN + (uintptr_t)slot * (STORE_BYTES / 2);
}

static int read_slot(void *context, int slot, uint8_t *data, size_t bytes)
{
    (void)context;
    const volatile uint8_t *stored = (const volatile uint8_t *)address_of(slot);
    while (bytes--) {
        *data++ = *stored++;
    }
    return 0;
}

static int erase_slot(void *context, int slot)
{
    (void)context;
    return flash_erase(address_of(slot), LK_SLOT_BYTES);
}

/* `data` is the application's buffer, which is an array of words. */
static int write_slot(void *context, int slot, const uint8_t *data, size_t bytes)
{
    (void)context;
    return flash_program(address_of(slot), (const uint32_t *)(const void *)data, bytes);
}

const lk_storage storage = {read_slot, erase_slot, write_slot, NULL};
