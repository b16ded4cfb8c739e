// The ways that a call gets to a method, and whether a hook fires on each.
#ifndef TALON_COVERAGE_H
#define TALON_COVERAGE_H

#include "file.h"

TALON_BEGIN

typedef enum talon_route_kind {
    TALON_ROUTE_VTABLE,      ///< A slot of a class and of the subclasses that inherit it.
    TALON_ROUTE_WITNESS,     ///< An entry of a protocol's witness table.
    TALON_ROUTE_DIRECT,      ///< The function's entry: devirtualised calls, `super`, method references, key paths.
    TALON_ROUTE_SPECIALIZED, ///< A clone that the optimiser made for some types or arguments.
    TALON_ROUTE_SHARED,      ///< Code that the compiler or linker merged with another function's.
    TALON_ROUTE_INLINED,     ///< A copy of the body inside a caller.
    TALON_ROUTE_OBJC,        ///< An Objective-C message.
    TALON_ROUTE_SUPER,       ///< A hook's own call of the method, which should go on to the hook beneath it.
} talon_route_kind;

typedef enum talon_reach {
    TALON_REACHED,      ///< The hook fires on every call that comes this way.
    TALON_OUT_OF_REACH, ///< Calls come this way, and the hook misses them.
    TALON_UNKNOWN,      ///< The binary does not say whether such calls exist. The hook would miss them.
} talon_reach;

typedef struct talon_route {
    talon_route_kind kind;
    talon_reach reach;
    const char *method;                ///< "Shop.Till.price(_:)".
    const char *description;           ///< A phrase: "it was inlined into Shop.checkout()".
    const char *TALON_NULLABLE caller; ///< The function that makes the call, where one is known.
    const char *TALON_NULLABLE file;   ///< Where that call was written, from debug information.
    uint32_t line;
    uint64_t address; ///< Of the slot, function or call; 0 if there is none.
} talon_route;

typedef struct talon_coverage talon_coverage;

TALON_API size_t talon_coverage_get_count(const talon_coverage *coverage);

/// The route lives as long as the coverage.
TALON_API const talon_route *talon_coverage_get_route(const talon_coverage *coverage, size_t index);

/// The worst of the routes: out of reach before unknown, and unknown before reached.
TALON_API talon_reach talon_coverage_get_reach(const talon_coverage *coverage);

/// Lists the routes to `method` in a file, as a replacement would find them. Free the result with
/// talon_coverage_free().
TALON_API talon_status talon_explain(const talon_file *file, const char *method,
                                     talon_coverage *TALON_NULLABLE *TALON_NONNULL coverage,
                                     talon_error *TALON_NULLABLE error);

TALON_API void talon_coverage_free(talon_coverage *TALON_NULLABLE coverage);

/// "vtable", "witness", "direct", "specialized", "shared", "inlined", "objc" or "super".
TALON_API const char *talon_route_kind_name(talon_route_kind kind);

TALON_END

#endif
