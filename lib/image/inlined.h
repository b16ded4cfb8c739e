// What an image's DWARF says about inlining. It reads versions 2 to 5, from the image, its separate debug file or its
// dSYM bundle.

#ifndef TL_IMAGE_INLINED_H
#define TL_IMAGE_INLINED_H

#include "image/image.h"

TALON_BEGIN

/// One copy of a function's body inside another function. The strings live as long as the image.
typedef struct tl_inlined_copy {
    const char *name; ///< The linkage name of the function that was inlined.
    const char
        *TALON_NULLABLE caller; ///< The linkage name, or else the plain name, of the real function that holds it.
    tl_address caller_address;  ///< That function's entry.
    tl_range range;             ///< From the copy's first instruction to its last. Empty if none is left.
    const char *TALON_NULLABLE directory; ///< Of `file`, when that is relative.
    const char *TALON_NULLABLE file;      ///< Where the call was written.
    uint32_t line;                        ///< 0 for a call that the compiler made up.
} tl_inlined_copy;

typedef struct tl_inlined_query {
    /// The linkage name to look for. NULL leaves the choice to `matches`, and is slower.
    const char *TALON_NULLABLE name;
    /// Asked about the linkage name of each function that was inlined somewhere. NULL accepts all.
    bool (*TALON_NULLABLE matches)(const char *name, void *TALON_NULLABLE context);
    /// Gets each copy, and returns false to stop.
    bool (*visit)(const tl_inlined_copy *copy, void *TALON_NULLABLE context);
    void *TALON_NULLABLE context;
} tl_inlined_query;

/// Visits the inlined copies of the functions that `query` selects. An image without DWARF has none. Damaged or
/// unreadable DWARF is an error, since copies may then have been missed.
talon_status tl_inlined_each(const tl_image *image, const tl_inlined_query *query, talon_error *TALON_NULLABLE error);

typedef enum tl_debug_level {
    TL_DEBUG_NONE,
    TL_DEBUG_LINE_TABLES, ///< Inlined copies have no linkage names, so tl_inlined_each() cannot find them.
    TL_DEBUG_FULL,
} tl_debug_level;

typedef enum tl_optimization {
    TL_OPTIMIZATION_UNKNOWN,
    TL_OPTIMIZATION_OFF,
    TL_OPTIMIZATION_ON
} tl_optimization;

typedef struct tl_debug_facts {
    tl_debug_level level;
    tl_optimization optimization;
} tl_debug_facts;

/// Describes the compile unit that holds the code at `address`. Given 0, it describes the image's Swift units together:
/// the lowest level among them, and optimised if any is.
talon_status tl_debug_facts_at(const tl_image *image, tl_address address, tl_debug_facts *facts,
                               talon_error *TALON_NULLABLE error);

TALON_END

#endif
