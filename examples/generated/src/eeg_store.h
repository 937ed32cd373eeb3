/* Keeps what the model has learned through a loss of power.
 *
 * Saves alternate between two slots, so the last good one is never touched. Wherever the power
 * fails, the next load gives either the state being saved or the one before it.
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

/* The size of a slot, and of the working buffer: a multiple of 32, to suit any flash word. */
#define EEG_SLOT_BYTES ((EEG_CHECKPOINT_BYTES + 8UL + 31) / 32 * 32)

/* Two slots, 0 and 1, that can be erased apart. Each function returns 0 on success. Reads and
 * writes cover a whole slot, and a write always follows an erase. */
typedef struct {
    int (*read)(void *context, int slot, uint8_t *data, size_t bytes);
    int (*erase)(void *context, int slot);
    int (*write)(void *context, int slot, const uint8_t *data, size_t bytes);
    void *context;
} eeg_storage;

typedef enum {
    EEG_STORE_OK = 0,
    EEG_STORE_EMPTY, /* neither slot holds a whole checkpoint of this model */
    EEG_STORE_FAILED /* a function of the storage failed, or a write did not read back */
} eeg_store_status;

/* Loads the newest state. Unless the result is EEG_STORE_OK, s is untouched. */
eeg_store_status eeg_store_load(const eeg_storage *storage, eeg_state *s, uint8_t *buffer);

/* Saves s and reads it back. If this fails, the state saved before can still be loaded. */
eeg_store_status eeg_store_save(const eeg_storage *storage, const eeg_state *s, uint8_t *buffer);

#ifdef __cplusplus
}
#endif

#endif
