#include "clock.h"

#ifdef _WIN32
#include <windows.h>

double tt_seconds(void)
{
    return 1e-3 * (double)GetTickCount64();
}
#else
#include <time.h>

double tt_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
#endif
