// Prints how many symbols a second Talon demangles, the Swift runtime demangles, and a name is tried on.
//
//     rate SYMBOLS_FILE NAME
#include <talon/demangle.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

char *swift_demangle(const char *name, size_t length, char *buffer, size_t *size, uint32_t flags);

enum {
    MOST_SYMBOLS = 1 << 20,
    RUNS = 5
};

static char *symbols[MOST_SYMBOLS];
static size_t count;
static talon_demangler *demangler;
static talon_pattern *pattern;

static bool with_talon(const char *symbol) {
    const char *text;
    return talon_demangle(demangler, symbol, strlen(symbol), TALON_DEMANGLE_FULL, &text, NULL) == TALON_OK;
}

static bool with_swift(const char *symbol) {
    static char buffer[1 << 16];
    size_t size = sizeof buffer;
    return swift_demangle(symbol, strlen(symbol), buffer, &size, 0) != NULL;
}

static bool with_pattern(const char *symbol) {
    return talon_pattern_fits(pattern, symbol);
}

/// Prints the best rate by processor time, and how many symbols were taken.
static void measure(bool (*take)(const char *)) {
    double best = 0;
    size_t taken = 0;
    for (int run = 0; run < RUNS; run++) {
        const clock_t start = clock();
        taken = 0;
        for (size_t i = 0; i < count; i++)
            taken += take(symbols[i]);
        const double rate = (double)count * CLOCKS_PER_SEC / (double)(clock() - start);
        best = rate > best ? rate : best;
    }
    printf("%.0f %zu\n", best, taken);
}

int main(int argc, char **argv) {
    FILE *file = argc == 3 ? fopen(argv[1], "r") : NULL;
    demangler = talon_demangler_create();
    if (!file || !demangler || talon_pattern_create(argv[2], &pattern, NULL) != TALON_OK)
        return 1;
    for (char word[1 << 16]; count < MOST_SYMBOLS && fscanf(file, "%65535s", word) == 1;)
        symbols[count++] = strdup(word);
    measure(with_talon);
    measure(with_swift);
    measure(with_pattern);
    return 0;
}
