// Counts the calls of Loop.Till.price(_:), before and after, from the moment that it is loaded.
#include <talon/observe.h>

#include <stdio.h>
#include <stdlib.h>

static size_t entered, left;

static void before(talon_observed *call, void *context) {
    (void)call, (void)context;
    entered++;
}

static void after(talon_observed *call, void *context) {
    (void)call, (void)context;
    left++;
}

__attribute__((constructor)) static void start(void) {
    const talon_observe_options options = {.size = sizeof options, .before = before, .after = after};
    talon_hook *hook;
    talon_error error;
    if (talon_observe("Loop.Till.price(_:)", &options, &hook, &error) != TALON_OK) {
        fprintf(stderr, "%s\n", error.message);
        exit(1);
    }
}

__attribute__((destructor)) static void report(void) {
    printf("%zu %zu\n", entered, left);
}
