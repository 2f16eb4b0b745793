#ifndef TOPTWO_CLOCK_H
#define TOPTWO_CLOCK_H

/* Seconds on a monotonic clock. Python's own is outside the limited API and needs the GIL. */
double tt_seconds(void);

#endif
