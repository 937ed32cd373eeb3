/* The samples of the user's sensor, with a count of those that were lost. */
#ifndef LOBEKIT_SENSOR_H
#define LOBEKIT_SENSOR_H

#include <stdint.h>

void sensor_start(void);
/* Returns the next row of inputs, or NULL if none is ready. *lost is how many came and went
 * unread just before it. */
const void *sensor_next(uint32_t *lost);

#endif
