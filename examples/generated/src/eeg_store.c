/* A slot holds a checkpoint, zero padding, a sequence number and a seal. */
#include "eeg_store.h"

#include "eeg_crc.h"

#define EEG_SEQUENCE_AT (EEG_SLOT_BYTES - 8)
#define EEG_SEAL_AT (EEG_SLOT_BYTES - 4)

typedef struct {
    eeg_store_status status;
    int slot;
    uint32_t sequence;
} eeg_store_entry;

/* The fingerprint makes another model's slot as good as empty, and so the first to be reused. */
static uint32_t eeg_seal(const uint8_t *slot)
{
    return eeg_crc32(0, slot, EEG_SEAL_AT) ^ EEG_FINGERPRINT;
}

static eeg_store_entry eeg_read_slot(const eeg_storage *storage, int slot, uint8_t *buffer)
{
    eeg_store_entry entry = {EEG_STORE_FAILED, slot, 0};
    if (storage->read(storage->context, slot, buffer, EEG_SLOT_BYTES) == 0) {
        uint32_t seal;
        eeg_copy(&entry.sequence, buffer + EEG_SEQUENCE_AT, sizeof entry.sequence);
        eeg_copy(&seal, buffer + EEG_SEAL_AT, sizeof seal);
        entry.status = seal == eeg_seal(buffer) ? EEG_STORE_OK : EEG_STORE_EMPTY;
    }
    return entry;
}

/* An unreadable slot is passed over, since flash with error correction cannot read a torn write. */
static eeg_store_entry eeg_newest_slot(const eeg_storage *storage, uint8_t *buffer)
{
    eeg_store_entry a = eeg_read_slot(storage, 0, buffer), b = eeg_read_slot(storage, 1, buffer);
    if (a.status == EEG_STORE_OK && b.status == EEG_STORE_OK) {
        return (uint32_t)(b.sequence - a.sequence) < 0x80000000UL ? b : a; /* the count may wrap */
    }
    return b.status == EEG_STORE_OK || a.status == EEG_STORE_EMPTY ? b : a;
}

eeg_store_status eeg_store_load(const eeg_storage *storage, eeg_state *s, uint8_t *buffer)
{
    eeg_store_entry newest = eeg_newest_slot(storage, buffer);
    if (newest.status != EEG_STORE_OK) {
        return newest.status;
    }
    if (eeg_read_slot(storage, newest.slot, buffer).status != EEG_STORE_OK) {
        return EEG_STORE_FAILED;
    }
    return eeg_load(s, buffer, EEG_CHECKPOINT_BYTES) == EEG_OK ? EEG_STORE_OK : EEG_STORE_EMPTY;
}

eeg_store_status eeg_store_save(const eeg_storage *storage, const eeg_state *s, uint8_t *buffer)
{
    eeg_store_entry old = eeg_newest_slot(storage, buffer);
    int slot = old.status == EEG_STORE_OK && old.slot == 0;
    uint32_t sequence = old.status == EEG_STORE_OK ? old.sequence + 1 : 0;

    eeg_save(s, buffer);
    eeg_zero(buffer + EEG_CHECKPOINT_BYTES, EEG_SEQUENCE_AT - EEG_CHECKPOINT_BYTES);
    eeg_copy(buffer + EEG_SEQUENCE_AT, &sequence, sizeof sequence);
    const uint32_t seal = eeg_seal(buffer);
    eeg_copy(buffer + EEG_SEAL_AT, &seal, sizeof seal);
    if (storage->erase(storage->context, slot) != 0 ||
        storage->write(storage->context, slot, buffer, EEG_SLOT_BYTES) != 0) {
        return EEG_STORE_FAILED;
    }
    eeg_store_entry saved = eeg_newest_slot(storage, buffer);
    if (saved.status != EEG_STORE_OK || saved.slot != slot || saved.sequence != sequence) {
        return EEG_STORE_FAILED;
    }
    return EEG_STORE_OK;
}
