/* SPDX-License-Identifier: MIT-0 */
/* A slot holds a checkpoint, zero padding, a sequence number and a seal. */
#include "eeg_store.h"

#include "eeg_crc.h"

#define EEG_SEQUENCE_AT (EEG_SLOT_BYTES - 8)
#define EEG_SEAL_AT (EEG_SLOT_BYTES - 4)
#define EEG_READ_TRIES 8

typedef struct {
    eeg_store_status status;
    uint32_t sequence;
} eeg_store_entry;

/* The key makes another model's slot as good as empty, and so the first to be reused. */
static uint32_t eeg_seal(const uint8_t *slot)
{
    return eeg_crc32(0, slot, EEG_SEAL_AT) ^ (uint32_t)(EEG_STORE_KEY);
}

static eeg_store_entry eeg_read_slot(const eeg_storage *storage, int slot, uint8_t *buffer)
{
    eeg_store_entry entry = {EEG_STORE_FAILED, 0};
    if (storage->read(storage->context, slot, buffer, EEG_SLOT_BYTES) == 0) {
        uint32_t seal;
        eeg_copy(&entry.sequence, buffer + EEG_SEQUENCE_AT, sizeof entry.sequence);
        eeg_copy(&seal, buffer + EEG_SEAL_AT, sizeof seal);
        entry.status = seal == eeg_seal(buffer) ? EEG_STORE_OK : EEG_STORE_EMPTY;
    }
    return entry;
}

/* Whether the slot holds this save, which is then in the buffer. */
static int eeg_read_save(const eeg_storage *storage, int slot, uint32_t sequence, uint8_t *buffer)
{
    for (int tries = 0; tries < EEG_READ_TRIES; tries++) {
        const eeg_store_entry entry = eeg_read_slot(storage, slot, buffer);
        if (entry.status == EEG_STORE_OK && entry.sequence == sequence)
            return 1;
    }
    return 0;
}

/* Finds what each slot holds, and returns whether that is certain. A slot that cannot be read may
 * hold the newest save. It is given up as damaged only if it fails every time, while the other,
 * read in turn with it, never does: no passing outage of the storage looks like that. */
static int eeg_survey(const eeg_storage *storage, eeg_store_entry *slots, uint8_t *buffer)
{
    int failures = 0;
    slots[0].status = slots[1].status = EEG_STORE_FAILED;
    slots[0].sequence = slots[1].sequence = 0;
    for (int turn = 0; turn <= 2 * EEG_READ_TRIES; turn++) {
        const int slot = turn % 2;
        const eeg_store_entry entry = eeg_read_slot(storage, slot, buffer);
        failures += entry.status == EEG_STORE_FAILED;
        if (entry.status < slots[slot].status)
            slots[slot] = entry;
        if (slots[0].status == EEG_STORE_OK && slots[1].status == EEG_STORE_OK)
            return 1;
    }
    if (slots[0].status == EEG_STORE_FAILED)
        return failures == EEG_READ_TRIES + 1;
    return slots[1].status != EEG_STORE_FAILED || failures == EEG_READ_TRIES;
}

/* The slot to keep: the newest save or, failing that, one that might still prove to be a save. */
static int eeg_kept_slot(const eeg_store_entry *slots)
{
    if (slots[0].status == EEG_STORE_OK && slots[1].status == EEG_STORE_OK)
        return (uint32_t)(slots[1].sequence - slots[0].sequence) < 0x80000000UL; /* it may wrap */
    return slots[1].status == EEG_STORE_OK || slots[0].status == EEG_STORE_EMPTY;
}

eeg_store_status eeg_store_load(const eeg_storage *storage, eeg_state *s, uint8_t *buffer)
{
    eeg_store_entry slots[2];
    if (!eeg_survey(storage, slots, buffer))
        return EEG_STORE_FAILED;
    const int newest = eeg_kept_slot(slots);
    if (slots[newest].status != EEG_STORE_OK)
        return slots[newest].status;
    if (!eeg_read_save(storage, newest, slots[newest].sequence, buffer))
        return EEG_STORE_FAILED;
    return eeg_load(s, buffer, EEG_CHECKPOINT_BYTES) == EEG_OK ? EEG_STORE_OK : EEG_STORE_EMPTY;
}

/* Seals the checkpoint in the buffer, and writes it beside the slot that is kept. */
static eeg_store_status eeg_write_slot(const eeg_storage *storage, const eeg_store_entry *slots,
                                     uint8_t *buffer)
{
    const int kept = eeg_kept_slot(slots), slot = !kept;
    const uint32_t sequence = slots[kept].status == EEG_STORE_OK ? slots[kept].sequence + 1 : 0;

    eeg_zero(buffer + EEG_CHECKPOINT_BYTES, EEG_SEQUENCE_AT - EEG_CHECKPOINT_BYTES);
    eeg_copy(buffer + EEG_SEQUENCE_AT, &sequence, sizeof sequence);
    const uint32_t seal = eeg_seal(buffer);
    eeg_copy(buffer + EEG_SEAL_AT, &seal, sizeof seal);
    if (storage->erase(storage->context, slot) != 0 ||
        storage->write(storage->context, slot, buffer, EEG_SLOT_BYTES) != 0 ||
        !eeg_read_save(storage, slot, sequence, buffer) || eeg_seal(buffer) != seal)
        return EEG_STORE_FAILED;
    /* An unread slot could come back with a higher sequence number. */
    if (slots[kept].status == EEG_STORE_FAILED && storage->erase(storage->context, kept) != 0)
        return EEG_STORE_FAILED;
    return EEG_STORE_OK;
}

eeg_store_status eeg_store_save(const eeg_storage *storage, const eeg_state *s, uint8_t *buffer)
{
    eeg_store_entry slots[2];
    if (!eeg_survey(storage, slots, buffer))
        return EEG_STORE_FAILED;
    eeg_save(s, buffer);
    return eeg_write_slot(storage, slots, buffer);
}

eeg_store_status eeg_store_save_snapshot(const eeg_storage *storage, const uint8_t *snapshot,
                                       uint8_t *buffer)
{
    eeg_store_entry slots[2];
    if (!eeg_survey(storage, slots, buffer))
        return EEG_STORE_FAILED;
    eeg_copy(buffer, snapshot, EEG_CHECKPOINT_BYTES);
    /* Any bytes followed by their own CRC have this CRC. A torn snapshot must not replace a save. */
    if (eeg_crc32(0, buffer, EEG_CHECKPOINT_BYTES) != UINT32_C(0x2144DF1C))
        return EEG_STORE_FAILED;
    return eeg_write_slot(storage, slots, buffer);
}
