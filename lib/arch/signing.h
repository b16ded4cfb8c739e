// Pointer authentication. The rules are data on every CPU; only arm64e acts on them.
#ifndef TL_ARCH_SIGNING_H
#define TL_ARCH_SIGNING_H

#include <talon/base.h>

#if defined(__has_feature)
#if __has_feature(ptrauth_calls)
#define TL_POINTER_AUTH 1
#include <ptrauth.h>
#endif
#endif

TALON_BEGIN

typedef enum tl_signing_key {
    TL_KEY_NONE, ///< A bare address.
    TL_KEY_IA,
    TL_KEY_DA,
} tl_signing_key;

/// How the pointer in one place is signed. All zeros is not at all.
typedef struct tl_schema {
    tl_signing_key key;
    bool uses_address; ///< The place's own address is mixed in, so a copy must be signed again.
    uint16_t discriminator;
} tl_schema;

#define TL_SCHEMA_BARE ((tl_schema){.key = TL_KEY_NONE})
#define TL_SCHEMA_C_FUNCTION ((tl_schema){.key = TL_KEY_IA})

/// A vtable slot or witness entry. `discriminator` is that of the method's first declaration, not of an override.
/// `holds_data` is for a slot that points to a record and not to code: an async method's, or a callee-allocated
/// coroutine's.
static inline tl_schema tl_schema_of_slot(uint16_t discriminator, bool holds_data) {
    return (tl_schema){.key = holds_data ? TL_KEY_DA : TL_KEY_IA, .uses_address = true, .discriminator = discriminator};
}

/// The address in a pointer that may be signed.
static inline const void *TALON_NULLABLE tl_pointer_strip(const void *TALON_NULLABLE pointer) {
#ifdef TL_POINTER_AUTH
    return ptrauth_strip(pointer, ptrauth_key_asia);
#else
    return pointer;
#endif
}

/// `pointer`, signed or not, as it must be stored at `place`. Null stays null.
static inline const void *TALON_NULLABLE tl_pointer_sign(const void *TALON_NULLABLE pointer, tl_schema schema,
                                                         const void *TALON_NULLABLE place) {
#ifdef TL_POINTER_AUTH
    const void *bare = tl_pointer_strip(pointer);
    if (!bare || schema.key == TL_KEY_NONE)
        return bare;
    uintptr_t extra = schema.discriminator;
    if (schema.uses_address)
        extra = extra ? ptrauth_blend_discriminator(place, extra) : (uintptr_t)place;
    return schema.key == TL_KEY_IA ? ptrauth_sign_unauthenticated(bare, ptrauth_key_asia, extra)
                                   : ptrauth_sign_unauthenticated(bare, ptrauth_key_asda, extra);
#else
    (void)schema;
    (void)place;
    return pointer;
#endif
}

TALON_END

#endif
