#include "os/probe.h"

#ifdef __APPLE__

#include <mach/mach.h>

bool tl_probe_page(uintptr_t address) {
    uint8_t byte;
    vm_size_t size = 0;
    return vm_read_overwrite(mach_task_self(), address, sizeof byte, (vm_address_t)&byte, &size) == KERN_SUCCESS;
}

#endif
