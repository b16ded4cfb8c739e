// Strings, and values as strings, made by the standard library's own functions.
#include "arch/frame.h"
#include "base/error.h"
#include "call/witnesses.h"
#include "meta/runtime.h"

#include <stdlib.h>

typedef struct library_function {
    const char *symbol;
    const void *code;
} library_function;

/// Calls a function whose arguments are two words.
static talon_status call_with(library_function *function, uint64_t first, uint64_t second, tl_frame *frame,
                              talon_error *error) {
    const void *code = tl_library_symbol(&function->code, function->symbol, error);
    if (code == NULL)
        return TALON_ERROR_NOT_FOUND;
    *frame = (tl_frame){.gpr = {first, second}};
    tl_frame_call(frame, tl_pointer_sign(code, TL_SCHEMA_C_FUNCTION, NULL), 0);
    return TALON_OK;
}

talon_status talon_string_create(const char *utf8, size_t length, talon_string *string, talon_error *error) {
    static library_function from_utf8 = {"$sSS18_fromUTF8RepairingySS6result_Sb11repairsMadetSRys5UInt8VGFZ", NULL};
    if (length > PTRDIFF_MAX)
        return tl_fail(error, TALON_ERROR_ARGUMENT, "a string cannot have %zu bytes", length);
    tl_frame frame;
    TL_TRY(call_with(&from_utf8, (uintptr_t)utf8, length, &frame, error));
    *string = (talon_string){{frame.result_gpr[0], frame.result_gpr[1]}};
    return TALON_OK;
}

talon_status talon_string_copy_utf8(talon_string string, char **utf8, size_t *length, talon_error *error) {
    static library_function c_string = {"$sSS11utf8CStrings15ContiguousArrayVys4Int8VGvg", NULL};
    tl_frame frame;
    TL_TRY(call_with(&c_string, string.bits[0], string.bits[1], &frame, error));
    void *storage = (void *)(uintptr_t)frame.result_gpr[0];
    const size_t size = (size_t)tl_pointer_at(storage, TL_ARRAY_COUNT);
    char *copy = malloc(size);
    if (copy != NULL)
        memcpy(copy, (const char *)storage + TL_ARRAY_ELEMENTS, size);
    tl_runtime_get(NULL)->release(storage);
    if (copy == NULL)
        return tl_fail_memory(error);
    *utf8 = copy;
    if (length != NULL)
        *length = size - 1;
    return TALON_OK;
}

void talon_string_release(talon_string string) {
    talon_value_destroy(talon_string_value(&string));
}

/// The initializers consume their argument, so they get a copy.
static talon_status describe(talon_value value, library_function *initializer, talon_string *text, talon_error *error) {
    if (tl_library_symbol(&initializer->code, initializer->symbol, error) == NULL)
        return TALON_ERROR_NOT_FOUND;
    _Alignas(TL_LARGEST_ALIGNMENT) char small[256];
    const size_t size = talon_type_get_size(value.type);
    void *copy = size <= sizeof small ? small : malloc(size);
    if (copy == NULL)
        return tl_fail_memory(error);
    tl_value_initialize(value.type, copy, value.data);
    tl_frame frame;
    const talon_status status = call_with(initializer, (uintptr_t)copy, (uintptr_t)value.type, &frame, error);
    if (status == TALON_OK)
        *text = (talon_string){{frame.result_gpr[0], frame.result_gpr[1]}};
    if (copy != small)
        free(copy);
    return status;
}

talon_status talon_value_copy_description(talon_value value, talon_description_style style, char **text,
                                          talon_error *error) {
    static library_function plain = {"$sSS10describingSSx_tclufC", NULL}, debug = {"$sSS10reflectingSSx_tclufC", NULL};
    TL_TRY(tl_value_require(value, error));
    TL_TRY(tl_value_require_copyable(value.type, error));
    talon_string string;
    TL_TRY(describe(value, style == TALON_DESCRIPTION_DEBUG ? &debug : &plain, &string, error));
    const talon_status status = talon_string_copy_utf8(string, text, NULL, error);
    talon_string_release(string);
    return status;
}
