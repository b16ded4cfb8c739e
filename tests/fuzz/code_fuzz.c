// Any bytes as code for either CPU: nothing reads outside them, and a scan or a walk reports only what can be encoded.
#include "patch/entry.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static bool encode_again(void *context, const tl_reference *reference) {
    const tl_text_view *code = context;
    tl_edit edits[2];
    size_t count;
    if (reference->site - code->address >= code->size ||
        tl_reference_encode(code, reference, reference->target, edits, &count, NULL) != TALON_OK)
        abort();
    tl_reference_encode(code, reference, reference->target + (1 << 21), edits, &count, NULL);
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    for (int cpu = TALON_CPU_X86_64; cpu <= TALON_CPU_ARM64; cpu++) {
        tl_text_view code = {.cpu = (talon_cpu)cpu, .bytes = bytes, .address = 0x10000, .size = size};
        const uint64_t targets[] = {code.address, code.address + 8, code.address + size, 0x11000};
        tl_reference reference;
        tl_code_stub(&code, code.address, &reference);
        tl_code_scan(&code, targets, sizeof targets / sizeof *targets, encode_again, &code);
        for (uint64_t end = 0; end <= 1; end++) {
            tl_code_walk(&code, code.address, end * (code.address + size), encode_again, &code, NULL);
            tl_entry_check(&code, code.address, end * size, NULL);
        }
    }
    return 0;
}
