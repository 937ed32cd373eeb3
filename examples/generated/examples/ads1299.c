/* SPDX-License-Identifier: MIT-0 */
/* Reads the model's inputs from TI's ADS1299, after its data sheet (SBAS499). Use it in your own
 * firmware, or add the two functions below and build it in with `lobekit firmware --sensor`.
 *
 * A frame is a 24-bit status word, 1100 LOFF_STATP LOFF_STATN GPIO, and then a 24-bit
 * two's-complement count for each channel. Each comes most significant byte first. */
#include "eeg.h"

#define CHIP_CHANNELS 8 /* 4 for the ADS1299-4, and 6 for the ADS1299-6 */
#define CHIPS ((EEG_INPUTS + CHIP_CHANNELS - 1) / CHIP_CHANNELS)
#define FRAME_BYTES (3 + 3 * CHIP_CHANNELS)

/* Yours: whether DRDY is low, and an SPI read in mode 1, with DIN low, of one chip's frame. */
int ads1299_ready(void);
void ads1299_read(int chip, uint8_t *frame, size_t bytes);

/* The training data named no voltage as its unit, so it is taken to be counts. If it was in
 * microvolts, with the internal reference and a gain of 24, use (4.5e6 / 24 / 8388608). */
#define COUNT 1.0

/* What one count is to each of the model's inputs. */
static const float scales[EEG_INPUTS] = {
    (float)(COUNT),
    (float)(COUNT),
    (float)(COUNT),
    (float)(COUNT),
};

static int32_t count_at(const uint8_t *bytes)
{
    const int32_t bits = (int32_t)bytes[0] << 16 | (int32_t)bytes[1] << 8 | bytes[2];
    return (bits ^ 0x800000) - 0x800000;
}

static eeg_input rounded(float value)
{
    if (value <= -8388608.0f || value >= 8388607.0f)
        return value < 0 ? -8388608 : 8388607;
    return (eeg_input)(value + (value < 0 ? -0.5f : 0.5f));
}

/* Fills x and returns 1, or returns 0 if there is no new sample or a frame is out of step. */
int read_sensor(eeg_input *x)
{
    uint8_t frames[CHIPS][FRAME_BYTES];
    if (!ads1299_ready())
        return 0;
    for (int chip = 0; chip < CHIPS; chip++)
        ads1299_read(chip, frames[chip], FRAME_BYTES);

    for (int i = 0; i < EEG_INPUTS; i++) {
        const uint8_t *frame = frames[i / CHIP_CHANNELS];
        if (frame[0] >> 4 != 0xC)
            return 0;
        const float value = (float)count_at(frame + 3 + 3 * (i % CHIP_CHANNELS)) * scales[i];
        x[i] = rounded(value);
    }
    return 1;
}
