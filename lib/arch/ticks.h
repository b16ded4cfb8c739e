// The CPU's own counter: the quickest clock there is. It runs at a fixed rate that has to be measured.
#ifndef TL_ARCH_TICKS_H
#define TL_ARCH_TICKS_H

#include <stdint.h>

static inline uint64_t tl_ticks(void) {
#ifdef __x86_64__
    return __builtin_ia32_rdtsc();
#else
    uint64_t ticks;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
#endif
}

#endif
