// Throws a C++ exception through observed Swift calls, and catches it in their direct caller.
#include <talon/observe.h>

#include <cstdio>

extern "C" long relay(long depth, void (*at_bottom)());

static int entered, left, released;

int main() {
    talon_observe_options options = {};
    options.size = sizeof options;
    options.before = [](talon_observed *, void *) { entered++; };
    options.after = [](talon_observed *, void *) { left++; };
    options.release = [](void *) { released++; };
    talon_hook *hooks[2];
    for (talon_hook *&hook : hooks) {
        if (talon_observe("Relay.*", &options, &hook, nullptr) != TALON_OK)
            return 1;
    }
    long sum = 0;
    for (long round = 0; round < 100; round++) {
        try {
            relay(3, [] { throw 7; });
        } catch (int thrown) {
            sum += thrown + round;
        }
    }
    const int given_up = entered;
    sum += relay(3, [] {});
    for (talon_hook *hook : hooks)
        talon_hook_remove(hook, nullptr);
    std::printf("%ld %d %d\n", sum, given_up == 100 * left, released);
}
