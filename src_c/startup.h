/* Included first in every module. Cython marks the code that runs once, at import, with this macro.
   It is much of each module, and optimising it would only slow the build. */
#if defined(__clang__)
#define CYTHON_SMALL_CODE __attribute__((cold, optnone))
#elif defined(__GNUC__)
#define CYTHON_SMALL_CODE __attribute__((cold, optimize("O0")))
#endif
