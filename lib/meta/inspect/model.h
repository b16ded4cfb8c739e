// Builds the declarations of talon/inspect.h. Metadata gives the structure, and symbols add names and the methods that
// no table lists.
//
// A damaged record becomes a problem, and the work goes on. Only running out of memory or budget stops it: that is
// remembered in `status`, and until it is checked the helpers here give empty results that are safe to use.
#ifndef TL_META_INSPECT_MODEL_H
#define TL_META_INSPECT_MODEL_H

#include "base/array.h"
#include "mangle/query.h"
#include "meta/metadata.h"
#include "meta/names.h"
#include "meta/protocol.h"

#include <talon/inspect.h>

TALON_BEGIN

/// A list under construction, in the arena.
typedef struct tl_list {
    const void *TALON_NULLABLE *TALON_NULLABLE items;
    size_t count, capacity;
} tl_list;

/// Gives a list to a TALON_LIST.
#define TL_PUBLISH(to, list) ((to).items = (void *)(list).items, (to).count = (list).count)

typedef struct tl_owner tl_owner;

typedef struct tl_member {
    talon_method_info info; ///< First, so that a pointer to either is one to both.
    tl_owner *TALON_NULLABLE owner;
    struct tl_member *TALON_NULLABLE next_at_address;
    uint32_t slot_order;                     ///< Sorts it within its vtable or protocol; 0 with no slot.
    const char *TALON_NULLABLE described_by; ///< The symbol that gave it its declaration.
} tl_member;

/// A type, protocol or extension.
struct tl_owner {
    talon_type_info info; ///< First, as above.
    const tl_image *TALON_NULLABLE image;
    tl_owner *TALON_NULLABLE superclass;
    tl_list members, protocols;
    uint32_t *TALON_NULLABLE name_hashes; ///< Of `members`, until they are sorted: a search by name reads only these.
    tl_list slots;                        ///< Its vtable, inherited slots too.
    tl_member *TALON_NULLABLE *TALON_NULLABLE requirements; ///< Of a protocol, by index.
    uint32_t requirement_count;
    uint16_t depth; ///< How many of its ancestors are here.
    bool has_subclasses;
    bool is_damaged; ///< Its descriptor cannot be read.
};

typedef struct tl_model {
    const tl_memory *memory;
    tl_arena *arena;  ///< Of the result.
    tl_arena trees;   ///< Of `namer`.
    tl_arena scratch; ///< For one symbol at a time.
    tl_namer namer;
    tl_text text;

    talon_status status;
    talon_error error; ///< Why the last record was refused, or why the work stopped.
    uint64_t budget;

    tl_list types, repeats, protocols, extensions, objc, conformances, functions, problems;
    size_t problem_count;
    TL_ARRAY(tl_image_symbol) objc_symbols; ///< What the Objective-C reader needs of the symbols.

    tl_map owners;       ///< By descriptor.
    tl_map foreign;      ///< Extensions, by the hash of the type's name.
    tl_map by_symbol;    ///< The members that a table may name, by tl_model_symbol_key().
    tl_map by_address;   ///< Chains of members, by owner and entry.
    tl_map records;      ///< The symbols of descriptors and thunks, by address.
    tl_map slot_indexes; ///< Where each method descriptor's slot is in the `slots` of its class and subclasses, from 1.
    tl_map objc_names;   ///< Of Objective-C classes, by address.
    tl_map accessors;    ///< The exported metadata accessors, by address.
    tl_map texts;        ///< The printed form of the namer's trees.
    tl_map compared;     ///< The types of requirements, by their members.
    tl_map requirements; ///< Those of other images' protocols, by their symbols.
} tl_model;

// model.c

/// Charges for some work. Records can share their parts, so a small file could otherwise describe a huge result.
bool tl_model_spend(tl_model *model, uint64_t amount);

/// Zeroed memory, or null.
void *TALON_NULLABLE tl_model_alloc(tl_model *model, size_t size);

/// Makes room in a list, so that it need not grow step by step.
bool tl_model_reserve(tl_model *model, tl_list *list, size_t capacity);
void tl_model_append(tl_model *model, tl_list *list, const void *TALON_NULLABLE item);
void tl_model_put(tl_model *model, tl_map *map, uint64_t key, const void *value);

/// Moves `model->text` into the result.
const char *tl_model_keep_text(tl_model *model);

/// A tree as source. `node` must be the namer's.
const char *tl_model_type_text(tl_model *model, const tl_node *node);

/// A context's name, as commands take it.
const char *tl_model_name_text(tl_model *model, const tl_node *context);

/// True for TALON_OK. Otherwise it records `model->error` as a problem of `subject`.
bool tl_model_check(tl_model *model, talon_status status, const char *TALON_NULLABLE subject);

/// The mangled type at `mangling`, or null after recording a problem.
const tl_node *TALON_NULLABLE tl_model_type(tl_model *model, tl_address mangling, const char *subject);

/// A new owner, already in `list`.
tl_owner *TALON_NULLABLE tl_model_owner(tl_model *model, tl_list *list, talon_declaration_kind kind, const char *name);

/// The extension that collects the members of `type`.
tl_owner *TALON_NULLABLE tl_model_extension(tl_model *model, const tl_node *type);

// members.c

/// Names `member` as `owner_name`, a dot and `text`.
void tl_member_name(tl_model *model, tl_member *member, const char *owner_name, const char *text);

/// Gives `member` the name, kind and declaration of `symbol`, which was parsed from `text`, as a member of the type
/// called `owner_name`. Null there stands for the symbol's own owner.
void tl_member_describe(tl_model *model, tl_member *member, const char *TALON_NULLABLE owner_name, const char *text,
                        const tl_symbol *symbol);

/// A member with no name yet, in no list.
tl_member *TALON_NULLABLE tl_member_make(tl_model *model);

/// Adds a named member to `owner`, or to the functions if that is null.
void tl_member_add(tl_model *model, tl_owner *TALON_NULLABLE owner, tl_member *member);

/// Sets one of the member's entries. It must have been added.
void tl_member_place(tl_model *model, tl_member *member, talon_entry *entry, tl_address address);

/// The first of a class's members with this entry. Follow `next_at_address` for others.
tl_member *TALON_NULLABLE tl_member_at(const tl_model *model, const tl_owner *owner, tl_address address);

/// The next of `owner`'s members that is called `member`. `*position` starts at 0.
tl_member *TALON_NULLABLE tl_member_named(tl_model *model, const tl_owner *owner, const char *member, size_t *position);

/// Puts those with slots first, in slot order.
void tl_members_sort(tl_list *members);

/// Gives the owner's lists to its info.
void tl_members_finish(tl_owner *owner);

// symbols.c

/// Makes members of the functions of the finder's image, and notes the symbols that name its records. With `only`, a
/// list of queries, it looks at just the symbols that may fit one, and keeps just the members of known owners.
void tl_model_read_symbols(tl_model *model, tl_type_finder *finder, const tl_list *TALON_NULLABLE only);

/// What the first `length` bytes of a symbol go by in `by_symbol`. Both entries of an init or deinit share one key.
uint64_t tl_model_symbol_key(const char *symbol, size_t length);

/// The symbol of the descriptor or thunk at `address`. Null if it has none, or shares the address with another.
const char *TALON_NULLABLE tl_model_record_symbol(const tl_model *model, tl_address address);

/// Parses `text` in the scratch arena, ending the life of the last symbol. False unless it has a source.
bool tl_model_parse(tl_model *model, const char *text, tl_symbol *symbol);

// types.c

/// Makes the owner for a type's or protocol's descriptor.
tl_owner *TALON_NULLABLE tl_model_declare(tl_model *model, const tl_image *image, tl_address descriptor);

/// Declares the type that a record of a file's list leads to, or else notes the record as a repeat.
void tl_model_read_type_record(tl_model *model, const tl_image *image, size_t index);

/// Joins each class to its superclass, and gives the types in an order that has superclasses first.
tl_list tl_model_link_classes(tl_model *model, tl_type_finder *TALON_NULLABLE finder);

/// Reads a type's generic signature, layout and fields. Its `info.metadata` is set already, if it has any.
void tl_model_read_type(tl_model *model, tl_owner *owner);

/// A REQUIREMENT or a LIST of them, or null after recording a problem.
const tl_node *TALON_NULLABLE tl_model_constraint(tl_model *model, tl_records constraints, uint32_t index,
                                                  const char *subject);
void tl_model_append_constraint(tl_model *model, tl_list *texts, const tl_node *constraint);
talon_text_list tl_model_constraints(tl_model *model, tl_records constraints, const char *subject);

// fields.c

enum {
    TL_UNREFLECTED_FIELD_MAX = 1 << 16 ///< The most fields or cases of a type that has no reflection records.
};

void tl_model_read_fields(tl_model *model, tl_owner *owner, const tl_nominal *nominal);

// vtable.c

/// Reads a class's slots. Its superclass's have been read.
void tl_model_read_vtable(tl_model *model, tl_owner *owner);

/// Marks the class's initializers as required or convenience, where the file tells. Conformances have been read.
void tl_model_classify_initializers(tl_owner *owner);

/// Lists what the class inherits. A class with no subclasses gives up its `slots` for the room.
void tl_model_list_inherited(tl_model *model, tl_owner *owner);

// protocols.c and conformances.c

void tl_model_read_protocol(tl_model *model, tl_owner *owner);

/// Names a requirement that has no declaration yet, from the symbol at `address`: its descriptor or a witness.
void tl_model_name_requirement(tl_model *model, tl_member *requirement, tl_address address);

void tl_model_read_conformance(tl_model *model, const tl_image *image, tl_address descriptor);

/// Gives witness dispatch to the methods that satisfy requirements. Every conformance has been read.
void tl_model_mark_witnesses(tl_model *model);

// objc.c

/// Joins the image's Objective-C metadata to its Swift types. What belongs to none is listed apart.
void tl_model_read_objc(tl_model *model, const tl_image *image);

// select.c

/// Keeps only what fits one of the patterns.
talon_status tl_model_select(tl_model *model, const char *TALON_NONNULL const *TALON_NONNULL patterns, size_t count,
                             talon_error *TALON_NULLABLE error);

TALON_END

#endif
