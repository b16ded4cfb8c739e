// Pointers of each kind that a loader fills in, and functions for the compiler to inline.
#include <stdio.h>
#include <stdlib.h>

int exported[4] = {1, 2, 3, 4};
static int hidden[4] = {5, 6, 7, 8};
void *pointers[] = {hidden, hidden + 1, hidden + 2, exported + 2, (void *)puts, (char *)&stdout + 4};

// Plain C names have no linkage name in DWARF.
__attribute__((always_inline)) inline int inner(int value) __asm__("inner_linked");
__attribute__((always_inline)) inline int outer(int value) __asm__("outer_linked");

inline int inner(int value) {
    if (value < 0)
        abort();
    return printf("%d\n", value);
}

inline int outer(int value) {
    return inner(value) + inner(value * exported[value & 3]);
}

int main(int count, char **words) {
    return fputs(words[0], stdout) + outer(count);
}
