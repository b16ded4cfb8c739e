// What a symbol is, and its name as a Swift programmer writes it.
#ifndef TL_MANGLE_NAME_H
#define TL_MANGLE_NAME_H

#include "mangle/tree.h"

TALON_BEGIN

/// The sort of declaration that a symbol is credited to.
typedef enum tl_declaration_kind {
    TL_DECLARATION_NONE, ///< metadata, value witnesses, outlined copies, reabstraction thunks...
    TL_DECLARATION_FUNCTION,
    TL_DECLARATION_INITIALIZER,
    TL_DECLARATION_DEINITIALIZER,
    TL_DECLARATION_ACCESSOR,
    TL_DECLARATION_STORAGE, ///< a variable or subscript itself: its data, field offset, descriptor or initial value
    TL_DECLARATION_OTHER,   ///< a closure in top-level code, an ivar destroyer
} tl_declaration_kind;

/// Bits of tl_symbol.traits.
enum {
    TL_SYMBOL_CODE = 1 << 0, ///< the address is that of instructions
    TL_SYMBOL_STATIC = 1 << 1,
    TL_SYMBOL_ASYNC = 1 << 2,      ///< this code, or the function that this record stands for, has the async convention
    TL_SYMBOL_COROUTINE = 1 << 3,  ///< a read or modify accessor
    TL_SYMBOL_ALLOCATING = 1 << 4, ///< the allocating init or the deallocating deinit

    // Each of the rest says that the symbol is not the declaration's own entry.
    TL_SYMBOL_GENERIC_SPECIALIZATION = 1 << 5,
    TL_SYMBOL_SIGNATURE_SPECIALIZATION = 1 << 6,
    TL_SYMBOL_MERGED = 1 << 7, ///< a body shared with other functions, and named after just one of them
    TL_SYMBOL_WITNESS_THUNK = 1 << 8,
    TL_SYMBOL_VTABLE_THUNK = 1 << 9,
    TL_SYMBOL_DISPATCH_THUNK = 1 << 10,
    TL_SYMBOL_OBJC_THUNK = 1 << 11,  ///< what Objective-C calls, with its convention
    TL_SYMBOL_OTHER_THUNK = 1 << 12, ///< curry, key path, back deployment, distributed, reabstraction...
    TL_SYMBOL_CLOSURE = 1 << 13,
    TL_SYMBOL_PARTIAL_APPLY = 1 << 14,
    TL_SYMBOL_CONTINUATION = 1 << 15, ///< where an async function or coroutine resumes: not an entry, never called
    TL_SYMBOL_ASYNC_POINTER = 1 << 16,
    TL_SYMBOL_COROUTINE_POINTER = 1 << 17,
    TL_SYMBOL_METHOD_DESCRIPTOR = 1 << 18,
    TL_SYMBOL_HELPER = 1 << 19,   ///< a default argument, initial value or one-time initializer
    TL_SYMBOL_OUTLINED = 1 << 20, ///< a fragment with a convention of its own: outlined copies, cold parts
    TL_SYMBOL_RECORD = 1 << 21,   ///< anything else that the compiler derives: see `role`
    TL_SYMBOL_SUFFIXED = 1 << 22, ///< ends in ".1", ".resume.0" or the like; LTO's ".llvm.123" only renames

    TL_SYMBOL_DERIVED = (1 << 23) - TL_SYMBOL_GENERIC_SPECIALIZATION,
};

/// A mangling does not say that a getter is async: only its having an async function pointer shows that.
typedef struct tl_symbol {
    const tl_node *root;
    /// What is left under thunks and specialisations: a declaration, CLOSURE or IMPLIED. Its type is this code's,
    /// unless a trait says otherwise. For a witness thunk it is the protocol's requirement; for a vtable thunk, the
    /// override.
    const tl_node *TALON_NULLABLE entity;
    /// The declaration that gets the credit: `entity`, or the one that a closure or helper is written in.
    const tl_node *TALON_NULLABLE source;
    /// The type that `source` is a member of (the extended or conforming one), its module, or its enclosing function.
    /// With no `source`, the type that the symbol is about, if there is one.
    const tl_node *TALON_NULLABLE owner;
    const tl_node *TALON_NULLABLE conformance;     ///< of a witness thunk or table
    const tl_node *TALON_NULLABLE overridden;      ///< the base declaration of a vtable thunk
    const tl_node *TALON_NULLABLE generic_clone;   ///< the outermost generic SPECIALIZATION
    const tl_node *TALON_NULLABLE signature_clone; ///< the outermost signature SPECIALIZATION
    uint32_t traits;
    uint8_t clones; ///< how many specialisations are stacked
    uint8_t role;   ///< the outermost tl_role (mangle/roles.h), or 0
    tl_declaration_kind kind;
    tl_accessor accessor; ///< when `kind` is TL_DECLARATION_ACCESSOR
} tl_symbol;

void tl_symbol_classify(const tl_node *root, tl_symbol *symbol);

/// Parses and classifies `text`. False if it is not a Swift symbol, or the arena ran out.
bool tl_symbol_read(tl_arena *arena, const char *text, tl_symbol *symbol);

/// As tl_symbol_read(), with an error that says which of the two it was.
static inline talon_status tl_symbol_require(tl_arena *arena, const char *text, tl_symbol *symbol,
                                             talon_error *TALON_NULLABLE error) {
    if (tl_symbol_read(arena, text, symbol))
        return TALON_OK;
    return arena->failed ? tl_fail_memory(error)
                         : tl_fail(error, TALON_ERROR_ARGUMENT, "%s is not a Swift symbol", text);
}

/// Whether this is a declaration's own entry point. A class's init and deinit each have two: see TL_SYMBOL_ALLOCATING.
static inline bool tl_symbol_is_entry(const tl_symbol *symbol) {
    return symbol->source && (symbol->traits & (TL_SYMBOL_CODE | TL_SYMBOL_DERIVED)) == TL_SYMBOL_CODE;
}

/// Whether both are credited to one declaration. The two entries of an init or deinit are; a getter and a setter are
/// not. A witness thunk is credited to the protocol's requirement, so it differs from the method that it calls.
bool tl_symbol_same_source(const tl_symbol *a, const tl_symbol *b);

/// The module that defines the symbol's code: for a member of an extension, the extension's.
const tl_node *TALON_NULLABLE tl_symbol_module(const tl_symbol *symbol);

typedef enum tl_spelling {
    TL_SPELL_MEMBER, ///< "price(_:)", "total.getter"
    TL_SPELL_NAME,   ///< "Shop.Till.price(_:)": the usual name, shared by overloads
    TL_SPELL_TYPED,  ///< "static Shop.Till.price(_: Swift.Int) throws -> Swift.Int"
    TL_SPELL_UNIQUE, ///< as TYPED, and then the extension's constraints, module and file, where there are any
    TL_SPELL_ENTRY,  ///< NAME, with what this symbol is to it: "closure #1 in Shop.Till.price(_:) [specialized]"
} tl_spelling;

/// Appends the name of the symbol's source. One with no source is printed whole: "type metadata for Shop.Till".
void tl_symbol_name(tl_text *out, const tl_symbol *symbol, tl_spelling spelling);

/// Appends a type's or context's name without generic arguments, discriminators or extensions: "Shop.Box.Item".
void tl_context_name(tl_text *out, const tl_node *context);

/// "getter", "setter", "modify"...
const char *tl_accessor_name(tl_accessor accessor);

TALON_END

#endif
