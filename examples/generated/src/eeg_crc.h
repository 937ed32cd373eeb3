/* SPDX-License-Identifier: MIT-0 */
/* CRC-32 as in zlib, bit by bit: it runs rarely, so it spends no flash on a table. */
#ifndef EEG_CRC_H
#define EEG_CRC_H

#include "eeg_bits.h"

/* Start from 0, or from an earlier result to continue it. */
EEG_RARE uint32_t eeg_crc32(uint32_t crc, const uint8_t *bytes, size_t count)
{
    crc = ~crc;
    while (count--) {
        crc ^= *bytes++;
        for (int bit = 0; bit < 8; bit++)
            crc = (crc >> 1) ^ (crc & 1 ? UINT32_C(0xEDB88320) : 0);
    }
    return ~crc;
}

#endif
