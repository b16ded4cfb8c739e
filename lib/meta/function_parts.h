// What the files behind meta/function.h share.
#ifndef TL_META_FUNCTION_PARTS_H
#define TL_META_FUNCTION_PARTS_H

#include "base/array.h"
#include "meta/class.h"
#include "meta/function.h"

TALON_BEGIN

/// A symbol of some image, parsed.
typedef struct tl_hit {
    const tl_image *image;
    const char *mangled;
    tl_address address;
    uint64_t size;
    tl_symbol symbol;
    bool fits; ///< The name that was asked for.
} tl_hit;

typedef TL_ARRAY(tl_hit) tl_hits;

// function_symbols.c

enum {
    TL_MAX_GROUP = 8 ///< A getter, a setter, and the kinds of coroutine and addressor.
};

/// One search. Set the first members and zero the rest.
typedef struct tl_lookup {
    tl_arena *arena;
    const tl_image *TALON_NULLABLE scope;
    talon_error *TALON_NULLABLE error;
    bool wants_group;
    tl_address owner; ///< While it is set, members of that type's namesakes are passed over.
    bool stays_home;  ///< Only the image of `owner` is searched.
    tl_address likely_owner;
    tl_arena scratch;
    tl_hits hits;
    tl_function found[TL_MAX_GROUP];
    size_t count;
} tl_lookup;

/// Returns `status`, unless memory ran out in a step that could only answer no.
talon_status tl_lookup_end(tl_lookup *self, talon_status status);

/// Adds to `found` what the name means. It finds nothing, and succeeds, if no symbol fits.
talon_status tl_lookup_name(tl_lookup *self, const char *name);

/// Makes the record of the declaration that the symbol `mangled` of `image` is credited to.
talon_status tl_lookup_source(tl_lookup *self, const tl_image *image, const char *mangled, tl_function *function);

/// Whether `member`, of a protocol's extension, is the default of `requirement`.
bool tl_is_default_of(const tl_symbol *member, const tl_symbol *requirement);

/// Makes the record of a default stand for its requirement too.
void tl_function_join_requirement(tl_function *function, tl_address requirement);

// function_family.c

typedef struct tl_family_iterator {
    tl_symbol_iterator symbols;
    const struct tl_family_index *TALON_NULLABLE index;
    uint16_t key;
    const char *TALON_NULLABLE prefix; ///< Without an index, the names start with `prefix_length` characters of this.
    size_t prefix_length;
} tl_family_iterator;

/// Starts on the defined symbols of `image` that may be about the same top-level declaration as `mangled`, which takes
/// in all the relatives of a function. With a null `mangled` that is every symbol. `mangled` must outlive the
/// iterator.
tl_family_iterator tl_family_begin(const tl_image *image, const char *TALON_NULLABLE mangled);
bool tl_family_next(tl_family_iterator *iterator, tl_image_symbol *symbol);

// function_record.c

/// Makes the record of one declaration from the `count` symbols that are credited to it. There is at least one.
/// `likely_owner`, if not 0, spares the search for its type's descriptor when it has the right name.
talon_status tl_function_assemble(tl_arena *arena, const tl_hit *hits, size_t count, tl_address likely_owner,
                                  tl_function *function, talon_error *TALON_NULLABLE error);

/// Makes `implementation`, as a vtable holds it, the function's entry. 0 marks the function deleted.
void tl_function_set_implementation(tl_function *function, tl_address implementation, bool is_data);

/// `size` if it is known, else that of the function which starts at `entry`, else 0.
uint64_t tl_code_size(const tl_image *image, tl_address entry, uint64_t size);

/// The image that holds `address`, which is one of the view of `near`.
const tl_image *TALON_NULLABLE tl_image_near(const tl_image *near, tl_address address);

/// Reads the symbol of the method or requirement descriptor at `method`, if it has one.
bool tl_method_symbol(tl_arena *arena, const tl_image *near, tl_pointer method, tl_hit *hit);

bool tl_spelt_alike(const tl_symbol *a, const tl_symbol *b, tl_spelling spelling);

/// The class's record that overrides `method`. False if it has none.
bool tl_class_find_override(const tl_class_descriptor *cls, tl_address method, tl_override *found);

// function_described.c

/// The record and its name last only for the call.
typedef talon_status (*tl_function_visitor)(const tl_function *function, void *context);

/// All zeros lets everything through.
typedef struct tl_described_filter {
    tl_address owner;  ///< Only the members of this type.
    tl_address method; ///< Of those, only what fills the slot of this method descriptor.
} tl_described_filter;

/// Visits each method, override, deinitializer and witness that the image's metadata leads to.
/// The records have no symbol. It stops at the first status that is not TALON_OK.
talon_status tl_described_each(const tl_image *image, tl_described_filter filter, tl_function_visitor visit,
                               void *context, talon_error *TALON_NULLABLE error);

// function_requirement.c

/// Looks for the requirement of `protocol` that `query` fits, through the witness thunks that bear its name: only a
/// resilient protocol has symbols for its requirements. `*is_found` says whether `function` was filled in.
talon_status tl_requirement_find(tl_arena *arena, const tl_image *TALON_NULLABLE scope, tl_address protocol,
                                 const tl_query *query, tl_function *function, bool *is_found,
                                 talon_error *TALON_NULLABLE error);

TALON_END

#endif
