/* Any bytes, as they are and under a right CRC, are either loaded whole or change nothing. */
#include <stdlib.h>
#include <string.h>

#include "m.c"

static void try_loading(const uint8_t *bytes, size_t count)
{
    static m_state s, before;
    uint8_t saved[M_CHECKPOINT_BYTES];

    m_init(&s);
    memcpy(&before, &s, sizeof s);
    if (m_load(&s, bytes, count) != M_OK) {
        if (memcmp(&s, &before, sizeof s))
            abort();
        return;
    }
    m_save(&s, saved);
    if (count != sizeof saved || memcmp(saved, bytes, count))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count)
{
    const uint32_t crc = m_crc32(0, bytes, count);
    uint8_t *sealed = malloc(count + sizeof crc);

    memcpy(sealed, bytes, count);
    memcpy(sealed + count, &crc, sizeof crc);
    try_loading(bytes, count);
    try_loading(sealed, count + sizeof crc);
    free(sealed);
    return 0;
}
