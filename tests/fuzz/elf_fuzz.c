#include "image_exercise.h"

#include "image/elf.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (tl_elf_recognize((tl_bytes){data, size}))
        exercise_file(data, size);
    return 0;
}
