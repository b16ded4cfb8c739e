#include "trace/describe_message.h"

#include "call/objc_types.h"

#include <inttypes.h>

static void describe(tl_text *text, const tl_objc_value *place, const tl_frame *frame) {
    if (place->size == 0 || place->size > sizeof(uint64_t) || strchr("{(j", place->code)) {
        tl_text_format(text, "<%" PRIu32 " bytes>", place->size);
        return;
    }
    union {
        uint64_t bits;
        float single;
        double real;
    } value = {0};
    tl_objc_value_load(place, frame, &value);
    const uint64_t sign = UINT64_C(1) << (8 * place->size - 1);
    if (strchr("fdD", place->code))
        tl_text_format(text, "%g", place->code == 'f' ? value.single : value.real);
    else if (strchr("csilq", place->code))
        tl_text_format(text, "%" PRId64, (int64_t)((value.bits ^ sign) - sign));
    else if (strchr("CSILQB", place->code))
        tl_text_format(text, "%" PRIu64, value.bits);
    else if (value.bits == 0)
        tl_text_add(text, "nil");
    else
        tl_text_format(text, "0x%" PRIx64, value.bits);
}

void tl_describe_message(tl_text *text, const char *types, const tl_frame *entry) {
    tl_objc_signature signature;
    if (tl_objc_signature_read(types, &signature, NULL) != TALON_OK)
        return;
    tl_text_add(text, "self: ");
    describe(text, &signature.values[0], entry);
    for (size_t i = TL_OBJC_FIRST_ARGUMENT; i < signature.count; i++) {
        tl_text_add(text, ", ");
        describe(text, &signature.values[i], entry);
    }
}

void tl_describe_message_result(tl_text *text, const char *types, const tl_frame *entry, const tl_frame *exit) {
    tl_objc_signature signature;
    if (tl_objc_signature_read(types, &signature, NULL) == TALON_OK && signature.result.size > 0)
        describe(text, &signature.result, signature.result.is_indirect ? entry : exit);
}
