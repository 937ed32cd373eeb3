/* CRC-32 as in zlib, bit by bit: it runs rarely, so it spends no flash on a table. */
#ifndef LK_CRC_H
#define LK_CRC_H

#include "lk_bits.h"

/* Start from 0, or from an earlier result to continue it. */
LK_RARE uint32_t lk_crc32(uint32_t crc, const uint8_t *bytes, size_t count)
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
