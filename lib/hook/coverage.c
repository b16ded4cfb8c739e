#include "hook/coverage.h"

#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>

enum {
    MOST_IN_A_MESSAGE = 4,
    /// Equal routes come from one caller, so they lie close together.
    LOOK_BACK = 16,
};

static const char *copy(talon_coverage *coverage, const char *text) {
    const char *kept = text ? tl_arena_copy(&coverage->arena, text, strlen(text)) : NULL;
    coverage->failed |= text && !kept;
    return kept;
}

static bool is_repeated(const talon_coverage *coverage, const talon_route *route) {
    for (size_t i = coverage->routes.count; i-- > 0 && coverage->routes.count - i <= LOOK_BACK;) {
        const talon_route *other = &coverage->routes.items[i];
        if (other->line == route->line && strcmp(other->method, route->method) == 0 &&
            strcmp(other->description, route->description) == 0)
            return true;
    }
    return false;
}

static void add(talon_coverage *coverage, talon_route route) {
    if (coverage->failed || is_repeated(coverage, &route))
        return;
    route.method = copy(coverage, route.method);
    route.description = copy(coverage, route.description);
    route.caller = copy(coverage, route.caller);
    route.file = copy(coverage, route.file);
    coverage->failed = coverage->failed || !TL_PUSH(&coverage->routes, route);
}

void tl_coverage_add(talon_coverage *coverage, talon_route route, const char *format, ...) {
    char description[TALON_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(description, sizeof description, format, arguments);
    va_end(arguments);
    route.description = description;
    add(coverage, route);
}

void tl_coverage_append(talon_coverage *coverage, const talon_coverage *more) {
    for (size_t i = 0; i < more->routes.count; i++)
        add(coverage, more->routes.items[i]);
    coverage->failed |= more->failed;
}

/// Whether compiling with Talon's flags does away with such a route.
static bool comes_from_the_optimiser(const talon_route *route) {
    return route->kind != TALON_ROUTE_DIRECT && route->kind != TALON_ROUTE_OBJC;
}

talon_status tl_coverage_require(const talon_coverage *coverage, bool partial, talon_error *error) {
    if (coverage->failed)
        return tl_fail_memory(error);
    tl_text reasons = {0};
    const talon_route *first = NULL;
    size_t count = 0;
    for (size_t i = 0; !partial && i < coverage->routes.count; i++) {
        const talon_route *route = &coverage->routes.items[i];
        if (route->reach != TALON_OUT_OF_REACH || (first && strcmp(first->method, route->method) != 0))
            continue;
        first = first ? first : route;
        if (++count > MOST_IN_A_MESSAGE)
            continue;
        tl_text_format(&reasons, "%s%s", count > 1 ? "; " : "", route->description);
        if (route->file && route->line)
            tl_text_format(&reasons, " at %s:%u", route->file, route->line);
    }
    if (!first)
        return TALON_OK;
    if (count > MOST_IN_A_MESSAGE)
        tl_text_format(&reasons, "; and %zu more, which talon explain lists", count - MOST_IN_A_MESSAGE);
    tl_text_add(&reasons, "; ");
    if (comes_from_the_optimiser(first))
        tl_text_format(&reasons, "rebuild with $(talon flags %.*s), or ", (int)strcspn(first->method, "."),
                       first->method);
    tl_fail(error, TALON_ERROR_UNREACHABLE, "cannot hook %s: %spass --partial (the option `partial` in code)",
            first->method, tl_text_string(&reasons));
    tl_text_free(&reasons);
    return TALON_ERROR_UNREACHABLE;
}

void tl_coverage_clear(talon_coverage *coverage) {
    tl_arena_free(&coverage->arena);
    TL_ARRAY_FREE(&coverage->routes);
    coverage->failed = false;
}

size_t talon_coverage_get_count(const talon_coverage *coverage) {
    return coverage->routes.count;
}

const talon_route *talon_coverage_get_route(const talon_coverage *coverage, size_t index) {
    return &coverage->routes.items[index];
}

talon_reach talon_coverage_get_reach(const talon_coverage *coverage) {
    talon_reach worst = TALON_REACHED;
    for (size_t i = 0; i < coverage->routes.count && worst != TALON_OUT_OF_REACH; i++)
        if (coverage->routes.items[i].reach != TALON_REACHED)
            worst = coverage->routes.items[i].reach;
    return worst;
}

void talon_coverage_free(talon_coverage *coverage) {
    if (coverage)
        tl_coverage_clear(coverage);
    free(coverage);
}

const char *talon_route_kind_name(talon_route_kind kind) {
    static const char *const names[] = {"vtable", "witness", "direct", "specialized",
                                        "shared", "inlined", "objc",   "super"};
    return (size_t)kind < TL_COUNT(names) ? names[kind] : "unknown";
}
