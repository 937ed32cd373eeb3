/* SPDX-License-Identifier: MIT-0 */
/* Keeps what the model has learned through a loss of power.
 *
 * Saves alternate between two slots, so the last good one is never touched. Wherever the power
 * or the flash fails, the next load gives either the state being saved or the one before it.
 *
 *     eeg_init(&s);
 *     eeg_store_load(&storage, &s, buffer);     on a first boot this leaves s as it is
 *     ...
 *     eeg_store_save(&storage, &s, buffer);     each save costs one erase
 */
#ifndef EEG_STORE_H
#define EEG_STORE_H

#include "eeg.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The most that the flash programs at once. 256 suits the RP2040, SPI flash and any smaller word. */
#ifndef EEG_STORE_PAGE_BYTES
#define EEG_STORE_PAGE_BYTES 256
#endif

/* What was saved under another key counts as empty. Change it to start again from eeg_init. */
#ifndef EEG_STORE_KEY
#define EEG_STORE_KEY EEG_FINGERPRINT
#endif

/* The size of a slot, and of the working buffer: a whole number of pages. */
#define EEG_SLOT_BYTES \
    ((EEG_CHECKPOINT_BYTES + 8UL + EEG_STORE_PAGE_BYTES - 1) / EEG_STORE_PAGE_BYTES * EEG_STORE_PAGE_BYTES)

/* Two slots, 0 and 1, that can be erased apart. Each function returns 0 on success. Reads and
 * writes cover a whole slot, and a write always follows an erase.
 *
 * Flash with error correction may raise a fault where a write was cut short: a bus fault on the
 * STM32H7, an NMI on the STM32U5. `read` must catch it and return 0, whatever the bytes are. */
typedef struct {
    int (*read)(void *context, int slot, uint8_t *data, size_t bytes);
    int (*erase)(void *context, int slot);
    int (*write)(void *context, int slot, const uint8_t *data, size_t bytes);
    void *context;
} eeg_storage;

typedef enum {
    EEG_STORE_OK = 0,
    EEG_STORE_EMPTY, /* neither slot holds a whole checkpoint of this model */
    EEG_STORE_FAILED /* the storage failed, or a write did not read back; try again later */
} eeg_store_status;

/* Loads the newest state. Unless the result is EEG_STORE_OK, s is untouched. */
eeg_store_status eeg_store_load(const eeg_storage *storage, eeg_state *s, uint8_t *buffer);

/* Saves s and reads it back. If this fails, the state saved before can still be loaded.
 * Nothing may step s until it returns. */
eeg_store_status eeg_store_save(const eeg_storage *storage, const eeg_state *s, uint8_t *buffer);

/* The same for a snapshot that eeg_save wrote, so that an interrupt or another task can go on
 * stepping while the flash is erased. The snapshot and the buffer must not overlap. */
eeg_store_status eeg_store_save_snapshot(const eeg_storage *storage, const uint8_t *snapshot,
                                       uint8_t *buffer);

#ifdef __cplusplus
}
#endif

#endif
