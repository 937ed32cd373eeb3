/* SPDX-License-Identifier: MIT-0 */
/* Reads rows of 4 numbers from standard input, and prints each row's outputs. */
#include <stdio.h>

#include "eeg.h"

static int read_row(eeg_input *x)
{
    for (int i = 0; i < EEG_INPUTS; i++) {
        long value;
        if (scanf("%ld%*[,]", &value) != 1)
            return 0;
        x[i] = (eeg_input)value;
    }
    return 1;
}

int main(void)
{
    static eeg_state s;
    eeg_input x[EEG_INPUTS];
    eeg_output y[EEG_OUTPUTS];

    eeg_init(&s);
    eeg_restart_filters(&s);
    while (read_row(x)) {
        if (eeg_step(&s, x, y) != EEG_OK)
            return 1;
        for (int i = 0; i < EEG_OUTPUTS; i++)
            printf("%ld%c", (long)y[i], i + 1 < EEG_OUTPUTS ? ',' : '\n');
    }
    return 0;
}
