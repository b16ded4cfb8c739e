#include "os/probe.h"

#ifdef __linux__

#include <errno.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

// The kernel reads the word to compare it, and then wakes and moves no waiter. No sandbox forbids futex().
bool tl_probe_page(uintptr_t address) {
    uint32_t elsewhere = 0;
    const uintptr_t word = address & ~(uintptr_t)(sizeof elsewhere - 1);
    return syscall(SYS_futex, word, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0, &elsewhere, 0) >= 0 || errno == EAGAIN;
}

#endif
