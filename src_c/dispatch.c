/* Picks the kernels at run time. Compilers' target_clones would not load under musl. */
#include "kernels.h"

#ifdef TT_X86_64

#ifdef _MSC_VER
#include <intrin.h>
#else
#include <cpuid.h>
#endif

enum { EAX, EBX, ECX, EDX };

static void read_cpuid(unsigned leaf, unsigned registers[4])
{
#ifdef _MSC_VER
    __cpuidex((int *)registers, (int)leaf, 0);
#else
    __cpuid_count(leaf, 0, registers[EAX], registers[EBX], registers[ECX], registers[EDX]);
#endif
}

static unsigned registers_saved_by_system(void)
{
#ifdef _MSC_VER
    return (unsigned)_xgetbv(0);
#else
    unsigned low, high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return low;
#endif
}

static int can_run_avx2(void)
{
    const unsigned fma_osxsave_avx = 1u << 12 | 1u << 27 | 1u << 28;
    const unsigned xmm_ymm = 6, avx2 = 1u << 5;
    unsigned registers[4];

    read_cpuid(0, registers);
    if (registers[EAX] < 7)
        return 0;
    read_cpuid(1, registers);
    if ((registers[ECX] & fma_osxsave_avx) != fma_osxsave_avx)
        return 0;
    if ((registers_saved_by_system() & xmm_ymm) != xmm_ymm)
        return 0;
    read_cpuid(7, registers);
    return (registers[EBX] & avx2) != 0;
}

#endif

const tt_kernels *tt_fastest_kernels(void)
{
#ifdef TT_X86_64
    if (can_run_avx2())
        return &tt_avx2_kernels;
#endif
    return &tt_scalar_kernels;
}
