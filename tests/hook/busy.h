// What fixtures/Busy.swift offers, and ways to hook it.
#ifndef TESTS_HOOK_BUSY_H
#define TESTS_HOOK_BUSY_H

#include <talon/hook.h>
#include <talon/type.h>

long busy_virtual(long n);
long busy_direct(long n);
long busy_struct(long n);
long busy_fresh(long seed, long n);

static inline talon_status replace_class(const char *name, talon_hook **hook, talon_error *failure) {
    const talon_class *cls;
    const talon_status status = talon_class_find(name, &cls, failure);
    return status == TALON_OK ? talon_replace(cls, NULL, hook, failure) : status;
}

static inline talon_status replace_weigh(talon_hook **hook, talon_error *failure) {
    return talon_replace_function("Busy.Scale.weigh(_:)", "Busy.Scale.heavier(_:)", NULL, hook, failure);
}

#endif
