// Arguments and results, as text.
#include "trace/recorder.h"

#include "call/wary.h"
#include "hook/objc.h"
#include "meta/function.h"
#include "trace/describe.h"
#include "trace/describe_message.h"

enum {
    SCRATCH_BYTES = 1024
};

struct tl_value_call {
    const tl_callee *callee; ///< It lives as long as the recording.
    const char *objc_types;  ///< In its place, for a message.
    tl_frame entry;
    uint8_t stack[];
};

/// A function whose values are wanted. Few of them are ever called, so each is lowered at its first call.
typedef struct value_site {
    tl_code code;
    tl_callee *callee; ///< Null if it cannot be lowered.
    bool is_lowered;
} value_site;

bool tl_values_expect(tl_recording *recording, const tl_code *code) {
    value_site *site = calloc(1, sizeof *site);
    if (!site)
        return false;
    site->code = *code;
    site->code.name = code->mangled; // the readable name does not last
    pthread_mutex_lock(&recording->tables_lock);
    const bool is_new = !tl_map_find(&recording->value_sites, (uintptr_t)code->mangled);
    const bool is_added = is_new && tl_map_put(&recording->value_sites, (uintptr_t)code->mangled, (uintptr_t)site);
    pthread_mutex_unlock(&recording->tables_lock);
    if (!is_added)
        free(site);
    return is_added || !is_new;
}

/// Lowering takes the runtime's locks, so ours is not held meanwhile.
static const tl_callee *callee_of(tl_recording *recording, const char *symbol) {
    pthread_mutex_lock(&recording->tables_lock);
    value_site *site = tl_map_get(&recording->value_sites, (uintptr_t)symbol);
    pthread_mutex_unlock(&recording->tables_lock);
    if (!site)
        return NULL;
    if (!__atomic_load_n(&site->is_lowered, __ATOMIC_ACQUIRE)) {
        tl_callee *made, *none = NULL;
        if (tl_callee_of_code(&site->code, &made, NULL) == TALON_OK &&
            !__atomic_compare_exchange_n(&site->callee, &none, made, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
            tl_callee_release(made);
        __atomic_store_n(&site->is_lowered, true, __ATOMIC_RELEASE);
    }
    return __atomic_load_n(&site->callee, __ATOMIC_ACQUIRE);
}

static void add_value(tl_text *text, const char *label, talon_status status, talon_value value) {
    if (text->length)
        tl_text_add(text, ", ");
    if (label)
        tl_text_format(text, "%s: ", label);
    if (status == TALON_OK)
        tl_describe(text, value);
    else
        tl_text_put(text, '?');
}

static void describe_arguments(tl_text *text, const tl_callee *callee, const tl_frame *entry) {
    uint64_t buffer[SCRATCH_BYTES / sizeof(uint64_t)];
    tl_arena scratch = tl_arena_over(buffer, sizeof buffer);
    talon_value value = TALON_NO_VALUE;
    if (tl_callee_has_self(callee) && tl_wary_self(callee, entry, &scratch, &value, NULL) == TALON_OK &&
        !tl_is_metatype(value.type))
        add_value(text, "self", TALON_OK, value);
    for (size_t i = 0; i < tl_callee_argument_count(callee); i++) {
        const talon_status status = tl_wary_argument(callee, entry, i, &scratch, &value, NULL);
        add_value(text, tl_callee_argument_label(callee, i), status, value);
    }
    tl_arena_free(&scratch);
}

tl_value_call *tl_values_enter(tl_stream *stream, const char *symbol, const tl_frame *entry) {
    const tl_wrap_held held = tl_wrap_hold(TL_WRAP_IN_CALLBACK);
    const char *objc_types = tl_objc_is_name(symbol) ? tl_objc_port_named(symbol)->types : NULL;
    const tl_callee *callee = objc_types ? NULL : callee_of(stream->recording, symbol);
    tl_text text = {0};
    if (callee)
        describe_arguments(&text, callee, entry);
    if (objc_types)
        tl_describe_message(&text, objc_types, entry);
    tl_wrap_unhold(held);
    if (text.length)
        tl_events_put(stream, TL_EVENT_ARGUMENTS, 0, 0, 0, &text);
    tl_text_free(&text);

    const size_t stack_size = callee ? tl_callee_stack_size(callee) : 0;
    tl_value_call *call = callee || objc_types ? malloc(sizeof *call + stack_size) : NULL;
    if (!call)
        return NULL;
    *call = (tl_value_call){.callee = callee, .objc_types = objc_types, .entry = *entry};
    call->entry.stack = memcpy(call->stack, entry->stack, stack_size);
    return call;
}

static void put_outcome(tl_stream *stream, const tl_value_call *call, const tl_frame *exit) {
    uint64_t buffer[SCRATCH_BYTES / sizeof(uint64_t)];
    tl_arena scratch = tl_arena_over(buffer, sizeof buffer);
    talon_value value;
    bool threw = false;
    tl_text text = {0};
    const tl_wrap_held held = tl_wrap_hold(TL_WRAP_IN_CALLBACK);
    if (call->objc_types)
        tl_describe_message_result(&text, call->objc_types, &call->entry, exit);
    else if (tl_wary_outcome(call->callee, &call->entry, exit, &scratch, &value, &threw, NULL) == TALON_OK &&
             value.type != talon_type_get_standard(TALON_TYPE_VOID))
        tl_describe(&text, value);
    tl_wrap_unhold(held);
    if (text.length)
        tl_events_put(stream, threw ? TL_EVENT_THROWN : TL_EVENT_RESULT, 0, 0, 0, &text);
    tl_text_free(&text);
    tl_arena_free(&scratch);
}

void tl_values_exit(tl_stream *stream, tl_value_call *call, const tl_frame *exit) {
    if (stream && exit)
        put_outcome(stream, call, exit);
    free(call);
}

void tl_values_free(tl_recording *recording) {
    for (size_t i = 0; i < recording->value_sites.capacity; i++) {
        const tl_map_entry *entry = &recording->value_sites.entries[i];
        if (!entry->key)
            continue;
        tl_callee_release(((value_site *)entry->value)->callee);
        free((value_site *)entry->value);
    }
    tl_map_free(&recording->value_sites);
}
