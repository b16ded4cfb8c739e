#include "trace/selection.h"

#include "hook/hook.h"
#include "hook/objc.h"
#include "hook/patterns.h"
#include "hook/route.h"
#include "hook/stage.h"
#include "image/inlined.h"
#include "image/live.h"

/// Modules that come with the toolchain. Their code lands in a program by static linking and by specialisation.
static const char *const toolchain_modules[] = {
    "Swift",
    "SwiftOnoneSupport",
    "_Concurrency",
    "_StringProcessing",
    "_RegexParser",
    "RegexBuilder",
    "Synchronization",
    "Observation",
    "Distributed",
    "Runtime",
    "_Backtracing",
    "_Differentiation",
    "_Builtin_float",
    "_Volatile",
    "Cxx",
    "CxxStdlib",
    "Glibc",
    "Musl",
    "Darwin",
    "ObjectiveC",
    "Dispatch",
    "Foundation",
    "FoundationEssentials",
    "FoundationInternationalization",
    "FoundationNetworking",
    "FoundationXML",
    "_FoundationCollections",
    "XCTest",
    "Testing",
    "Talon",
    "__C",
    "__C_Synthesized",
};

/// The work on one image.
typedef struct pass {
    tl_selection *selection;
    tl_recording *recording;
    talon_hook *hook;
    tl_arena arena, scratch;
    tl_text functions, untraced, name;
    tl_map listed; ///< What list_once() has listed.
} pass;

/// Patterns of Objective-C messages are left to tl_selection_add_messages().
static talon_status make_queries(tl_selection *selection, const char *const *texts, size_t text_count, size_t first,
                                 const tl_query *const **list, size_t *count, talon_error *error) {
    const tl_query **queries = tl_arena_array(&selection->arena, text_count + 1, sizeof *queries);
    if (!queries)
        return tl_fail_memory(error);
    for (const char *const *text = texts; text_count > 0; text++, text_count--) {
        if (tl_objc_is_name(*text))
            continue;
        TL_TRY(tl_query_make(&selection->arena, *text, TL_QUERY_PATTERN, &queries[*count], error));
        selection->patterns[first + *count] = tl_arena_copy(&selection->arena, *text, strlen(*text));
        if (!selection->patterns[first + (*count)++])
            return tl_fail_memory(error);
    }
    *list = queries;
    return TALON_OK;
}

talon_status tl_selection_init(tl_selection *selection, const talon_trace_options *options, talon_error *error) {
    tl_code_filter *filter = &selection->filter;
    filter->matched = tl_arena_array(&selection->arena, options->match_count + 1, sizeof(bool));
    selection->patterns =
        tl_arena_array(&selection->arena, options->match_count + options->skip_count + 1, sizeof(char *));
    if (!filter->matched || !selection->patterns)
        return tl_fail_memory(error);
    TL_TRY(
        make_queries(selection, options->match, options->match_count, 0, &filter->match, &filter->match_count, error));
    selection->is_messages_only = options->match_count > 0 && filter->match_count == 0;
    return make_queries(selection, options->skip, options->skip_count, filter->match_count, &filter->skip,
                        &filter->skip_count, error);
}

void tl_selection_free(tl_selection *selection) {
    tl_arena_free(&selection->arena);
    tl_map_free(&selection->numbers);
}

bool tl_selection_considers(const tl_selection *selection, const tl_image *image) {
    return !selection->is_messages_only &&
           (selection->filter.match_count || image->is_executable || !tl_image_is_system(image));
}

const char *tl_image_short_name(const tl_image *image) {
    const char *slash = strrchr(image->path, '/');
    return slash ? slash + 1 : image->path;
}

static void add_untraced(tl_text *table, const char *name, const char *reason) {
    tl_table_add_string(table, name);
    tl_table_add_string(table, reason);
}

void tl_note_untraced(tl_recording *recording, const char *name, const char *reason) {
    tl_text table = {0};
    add_untraced(&table, name, reason);
    tl_table_write(recording, TL_CHUNK_UNTRACED, 0, &table);
    tl_text_free(&table);
}

static bool is_toolchain_module(const char *name, size_t length) {
    for (size_t i = 0; i < TL_COUNT(toolchain_modules); i++) {
        if (toolchain_modules[i][0] == name[0] && strncmp(toolchain_modules[i], name, length) == 0 &&
            !toolchain_modules[i][length])
            return true;
    }
    return false;
}

/// A member of an extension goes by the type that it extends, so only its symbol tells whose code it is.
static bool is_toolchain_code(pass *pass, const char *name, const char *mangled) {
    if (!is_toolchain_module(name, strcspn(name, ".")))
        return false;
    tl_symbol symbol;
    tl_arena_reset(&pass->scratch);
    const tl_node *module =
        mangled && tl_symbol_read(&pass->scratch, mangled, &symbol) ? tl_symbol_module(&symbol) : NULL;
    return !module || is_toolchain_module(module->text, module->length);
}

/// Left out without a word, because no call is lost: their time goes to the function that they are part of.
static bool is_fragment(uint32_t traits) {
    const uint32_t async_continuation = TL_SYMBOL_ASYNC | TL_SYMBOL_CONTINUATION;
    return (traits & (TL_SYMBOL_OUTLINED | TL_SYMBOL_DISPATCH_THUNK)) ||
           (traits & async_continuation) == async_continuation;
}

static uint8_t flags_of(uint32_t traits) {
    const uint32_t parts =
        TL_SYMBOL_CLOSURE | TL_SYMBOL_PARTIAL_APPLY | TL_SYMBOL_CONTINUATION | TL_SYMBOL_HELPER | TL_SYMBOL_OTHER_THUNK;
    const unsigned async = traits & TL_SYMBOL_ASYNC ? TL_FUNCTION_ASYNC : 0;
    return (uint8_t)(async |
                     (traits & parts ? TL_FUNCTION_PART : (unsigned)tl_stage_of(traits) << TL_FUNCTION_STAGE_SHIFT));
}

/// Totals have one row a name. Events carry the flags in the function's number, so there each combination has one.
static uint64_t key_of(const pass *pass, const char *name, uint8_t flags) {
    const uint64_t key = tl_hash(name, strlen(name)) + (pass->recording->flags & TL_TRACE_TOTALS ? 0 : flags);
    return key ? key : 1;
}

static const char *name_of(pass *pass, const tl_code *code) {
    if (!(code->traits & TL_SYMBOL_MERGED))
        return code->name;
    pass->name.length = 0;
    tl_text_format(&pass->name, "%s [merged]", code->name);
    return tl_text_string(&pass->name);
}

/// Overloads and clones share a name, and would repeat the line. `reason` is a literal.
static void list_once(pass *pass, const char *name, const char *reason) {
    const uint64_t key = (tl_hash(name, strlen(name)) + (uintptr_t)reason) | 1;
    if (tl_map_find(&pass->listed, key))
        return;
    tl_map_put(&pass->listed, key, 1);
    add_untraced(&pass->untraced, name, reason);
}

static talon_status refuse(pass *pass, const char *name, const char *reason, talon_error *error) {
    add_untraced(&pass->untraced, name, reason);
    tl_selection *selection = pass->selection;
    if (!selection->first_refusal)
        selection->first_refusal = tl_arena_format(&selection->arena, "%s: %s", name, reason);
    return selection->first_refusal ? TALON_OK : tl_fail_memory(error);
}

/// With a `port`, `code` stands for that Objective-C method.
static talon_status link_code(pass *pass, const tl_code *code, tl_objc_port *port, talon_error *error) {
    tl_map *numbers = &pass->selection->numbers;
    const char *name = name_of(pass, code);
    const uint8_t flags = flags_of(code->traits);
    const uint64_t key = key_of(pass, name, flags);
    if (!tl_map_reserve(numbers, 1))
        return tl_fail_memory(error);
    const uint64_t *known = tl_map_find(numbers, key);
    const uint64_t number = known ? *known : numbers->count;
    if (number >= TL_TRACED_MOST)
        return refuse(pass, name, "a trace has room for 16,777,216 functions", error);

    const tl_traced function = {
        .number = number & (TL_TRACED_MOST - 1), .flags = flags, .epoch = pass->recording->epoch};
    tl_link_spec spec = {.code = tl_record_link_code(pass->recording, function)};
    memcpy((void *)&spec.data[0], &function, sizeof function);
    spec.data[TL_RECORD_SYMBOL_WORD] = (void *)code->mangled;
    const bool has_values = code->mangled && !port && !(flags & TL_FUNCTION_PART) && !(code->traits & TL_SYMBOL_MERGED);
    if ((pass->recording->flags & TL_TRACE_VALUES) && has_values && !tl_values_expect(pass->recording, code))
        return tl_fail_memory(error);
    spec.data[TL_WRAP_REACH_WORD] = tl_wrap_reach((const void *)code->entry, code->size);
    talon_error why;
    const talon_status status = port
                                    ? tl_hook_add_port(pass->hook, &port->port, &spec, &why)
                                    : tl_hook_add_entry(pass->hook, (const void *)code->entry, code->size, &spec, &why);
    if (status == TALON_ERROR_NO_MEMORY)
        return tl_fail_memory(error);
    if (status != TALON_OK)
        return refuse(pass, name, why.message, error);

    pass->selection->linked++;
    pass->selection->has_async |= flags & TL_FUNCTION_ASYNC;
    if (known)
        return TALON_OK;
    tl_map_put(numbers, key, number);
    tl_table_add_number(&pass->functions, flags);
    tl_table_add_string(&pass->functions, name);
    if (code->traits & TL_SYMBOL_MERGED)
        list_once(pass, code->name,
                  "shares its code with other functions; calls of that code count under its name with [merged]");
    return TALON_OK;
}

static bool fits_any(const tl_query *const *queries, size_t count, const tl_symbol *symbol, bool *matched) {
    bool fits = false;
    for (size_t i = 0; i < count; i++) {
        if (tl_query_fit(queries[i], symbol) == TL_FIT_NONE)
            continue;
        fits = true;
        if (matched)
            matched[i] = true;
    }
    return fits;
}

/// Lists a function that was inlined somewhere. Its copies are of no interest, so the answer is always no.
static bool note_inlined(const char *mangled, void *context) {
    pass *pass = context;
    const tl_code_filter *filter = &pass->selection->filter;
    tl_symbol symbol;
    tl_arena_reset(&pass->scratch);
    if (!tl_symbol_read(&pass->scratch, mangled, &symbol) || !symbol.source ||
        (flags_of(symbol.traits) & TL_FUNCTION_PART))
        return false;
    const tl_node *module = tl_symbol_module(&symbol);
    const bool is_chosen = filter->match_count ? fits_any(filter->match, filter->match_count, &symbol, NULL)
                                               : module && !is_toolchain_module(module->text, module->length);
    if (!is_chosen || fits_any(filter->skip, filter->skip_count, &symbol, NULL))
        return false;
    pass->name.length = 0;
    tl_symbol_name(&pass->name, &symbol, TL_SPELL_NAME);
    list_once(pass, tl_text_string(&pass->name), "inlined into some callers, which get its time; see `talon explain`");
    return false;
}

static bool skip_copy(const tl_inlined_copy *copy, void *context) {
    (void)copy, (void)context;
    return true;
}

/// Says what an image keeps from any tracer.
static void note_blind_spots(pass *pass, const tl_image *image) {
    const char *name = tl_image_short_name(image);
    if (!tl_image_has_local_symbols(image)) {
        add_untraced(&pass->untraced, name,
                     "stripped; only functions that its exports or its metadata name are traced");
        return;
    }
    tl_debug_facts facts = {0};
    talon_error why;
    if (!tl_image_is_system(image)) {
        if (!tl_is_optimised(image, 0))
            return;
        tl_debug_facts_at(image, 0, &facts, NULL);
    }
    const tl_inlined_query query = {.matches = note_inlined, .visit = skip_copy, .context = pass};
    if (facts.level != TL_DEBUG_FULL)
        add_untraced(&pass->untraced, name, "calls that the optimiser inlined; build with -g to have them listed");
    else if (tl_inlined_each(image, &query, &why) != TALON_OK)
        add_untraced(&pass->untraced, name, why.message);
}

static talon_status link_image(pass *pass, const tl_image *image, talon_error *error) {
    const tl_code_filter *filter = &pass->selection->filter;
    const tl_code *list;
    size_t count, chosen = 0;
    TL_TRY(tl_code_list(&pass->arena, image, filter, &list, &count, error));
    if (filter->match_count && !tl_map_reserve(&pass->selection->numbers, count))
        return tl_fail_memory(error);
    for (size_t i = 0; i < count; i++) {
        if (is_fragment(list[i].traits) ||
            (!filter->match_count && is_toolchain_code(pass, list[i].name, list[i].mangled)))
            continue;
        TL_TRY(link_code(pass, &list[i], NULL, error));
        chosen++;
    }
    if (chosen || image->is_executable)
        note_blind_spots(pass, image);
    return TALON_OK;
}

/// `first` is the number that the pass started at.
static talon_status finish_pass(pass *pass, uint32_t first, talon_status status, talon_error *error) {
    // Numbers that were given out are named even after a failure, so that the table has no gap.
    const bool is_written = tl_table_write(pass->recording, TL_CHUNK_FUNCTIONS, first, &pass->functions) &&
                            tl_table_write(pass->recording, TL_CHUNK_UNTRACED, 0, &pass->untraced) &&
                            !pass->name.failed;
    if (status == TALON_OK && !is_written)
        status = tl_fail_memory(error);
    tl_arena_free(&pass->arena);
    tl_arena_free(&pass->scratch);
    tl_text_free(&pass->functions);
    tl_text_free(&pass->untraced);
    tl_text_free(&pass->name);
    tl_map_free(&pass->listed);
    return status;
}

talon_status tl_selection_add(tl_selection *selection, const tl_image *image, tl_recording *recording, talon_hook *hook,
                              talon_error *error) {
    pass pass = {.selection = selection, .recording = recording, .hook = hook};
    const uint32_t first = (uint32_t)selection->numbers.count;
    return finish_pass(&pass, first, link_image(&pass, image, error), error);
}

typedef struct message_pass {
    pass pass;
    const talon_trace_options *options;
} message_pass;

static talon_status link_message(const tl_objc_message *message, void *context, talon_error *error) {
    message_pass *self = context;
    pass *pass = &self->pass;
    pass->name.length = 0;
    tl_objc_print_name(&pass->name, message);
    const char *name = tl_text_string(&pass->name);
    bool is_skipped = tl_map_find(&pass->selection->numbers, key_of(pass, name, flags_of(0)));
    for (size_t i = 0; i < self->options->skip_count; i++)
        is_skipped |= tl_objc_is_name(self->options->skip[i]) && tl_objc_name_fits(self->options->skip[i], name);
    if (is_skipped)
        return TALON_OK;
    tl_objc_port *port;
    TL_TRY(tl_objc_port_of(message, &port, error));
    return link_code(pass, &(tl_code){.name = port->name, .mangled = port->name}, port, error);
}

talon_status tl_selection_add_messages(tl_selection *selection, const talon_trace_options *options,
                                       tl_recording *recording, talon_hook *hook, talon_error *error) {
    message_pass self = {{.selection = selection, .recording = recording, .hook = hook}, options};
    const uint32_t first = (uint32_t)selection->numbers.count;
    talon_status status = TALON_OK;
    for (size_t i = 0; i < options->match_count && status == TALON_OK; i++) {
        if (!tl_objc_is_name(options->match[i]))
            continue;
        status = tl_objc_each_named(options->match[i], link_message, &self, error);
        if (options->match_later && (status == TALON_OK || status == TALON_ERROR_NOT_FOUND)) {
            add_untraced(&self.pass.untraced, options->match[i], "Objective-C classes that are loaded later");
            status = TALON_OK;
        }
    }
    return finish_pass(&self.pass, first, status, error);
}

static talon_status fits_anywhere(const tl_query *query, const tl_image *const *images, size_t count, bool *fits,
                                  talon_error *error) {
    const tl_code_filter filter = {.match = &query, .match_count = 1, .matched = fits};
    talon_status status = TALON_OK;
    for (size_t i = 0; i < count && !*fits && status == TALON_OK; i++) {
        tl_arena arena = {0};
        const tl_code *list;
        size_t length;
        status = tl_code_list(&arena, images[i], &filter, &list, &length, error);
        tl_arena_free(&arena);
    }
    return status;
}

talon_status tl_selection_check(const tl_selection *selection, const tl_image *const *images, size_t count,
                                talon_error *error) {
    const tl_code_filter *filter = &selection->filter;
    for (size_t i = 0; i < filter->match_count + filter->skip_count; i++) {
        bool fits = i < filter->match_count && filter->matched[i];
        if (i >= filter->match_count)
            TL_TRY(fits_anywhere(filter->skip[i - filter->match_count], images, count, &fits, error));
        if (!fits)
            return tl_fail_no_match(selection->patterns[i], images, count, error);
    }
    return TALON_OK;
}
