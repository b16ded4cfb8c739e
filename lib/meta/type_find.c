// Reads a type as Swift source spells it, into the tree that meta/lookup.h makes metadata from.
#include "meta/descriptor.h"
#include "meta/live.h"
#include "meta/lookup.h"
#include "meta/names.h"
#include "meta/runtime.h"

#include <ctype.h>

enum {
    MAX_NESTING = 128,
    MAX_NAME_LENGTH = 1 << 16,
    MAX_PARTS = 1024, ///< Of one tuple, composition or list of arguments.
};

typedef struct parser {
    const char *whole, *at;
    tl_namer namer;
    unsigned nesting;
    talon_error *error;
} parser;

/// The children of a node in the making. They live in the arena.
typedef struct parts {
    const tl_node **items;
    size_t count, capacity;
} parts;

static talon_status read_type(parser *self, const tl_node **type);

// Words

static bool is_letter(char c) {
    return isalnum((unsigned char)c) || c == '_' || c == '$' || c == '#' || (c & 0x80);
}

static void skip_spaces(parser *self) {
    self->at += strspn(self->at, " \t");
}

static bool accept(parser *self, const char *token) {
    skip_spaces(self);
    const size_t length = strlen(token);
    if (strncmp(self->at, token, length) != 0 || (is_letter(token[length - 1]) && is_letter(self->at[length])))
        return false;
    self->at += length;
    return true;
}

static talon_status fail_expected(parser *self, const char *what) {
    return tl_fail(self->error, TALON_ERROR_ARGUMENT, "\"%s\" is not a type: expected %s %s%s%s", self->whole, what,
                   *self->at ? "at \"" : "at the end", self->at, *self->at ? "\"" : "");
}

static talon_status expect(parser *self, const char *token) {
    return accept(self, token) ? TALON_OK : fail_expected(self, token);
}

/// An identifier, which may be in backticks; its length is 0 if there is none.
static const char *read_word(parser *self, size_t *length) {
    skip_spaces(self);
    const char *start = self->at, *close = *start == '`' ? strchr(start + 1, '`') : NULL;
    if (close) {
        self->at = close + 1;
        *length = (size_t)(close - start - 1);
        return start + 1;
    }
    while (is_letter(*self->at))
        self->at++;
    *length = (size_t)(self->at - start);
    return start;
}

// Nodes

static talon_status add_part(parser *self, parts *list, const tl_node *part) {
    if (list->count == MAX_PARTS)
        return tl_fail(self->error, TALON_ERROR_LIMIT, "a type has more than %d parts", MAX_PARTS);
    if (list->count == list->capacity) {
        list->capacity = list->capacity ? 2 * list->capacity : 4;
        const tl_node **items = (const tl_node **)tl_arena_array(self->namer.arena, list->capacity, sizeof *items);
        if (!items)
            return tl_fail_memory(self->error);
        for (size_t i = 0; i < list->count; i++)
            items[i] = list->items[i];
        list->items = items;
    }
    list->items[list->count++] = part;
    return TALON_OK;
}

static talon_status make(parser *self, tl_node_kind kind, size_t count, const tl_node *const *children,
                         tl_node **node) {
    for (size_t i = 0; i < count; i++)
        if (children[i] && children[i]->depth >= TL_NODE_MAX_DEPTH - 1)
            return tl_fail(self->error, TALON_ERROR_LIMIT, "a type is nested too deeply");
    *node = tl_node_make(self->namer.arena, kind, count, children);
    return *node ? TALON_OK : tl_fail_memory(self->error);
}

static talon_status wrap(parser *self, tl_node_kind kind, size_t count, const tl_node *const *children,
                         const tl_node **node) {
    tl_node *made = NULL;
    TL_TRY(make(self, kind, count, children, &made));
    *node = made;
    return TALON_OK;
}

static talon_status find_named(parser *self, const char *name, const tl_node **node) {
    tl_address descriptor = 0;
    TL_TRY(tl_descriptor_named(NULL, name, &descriptor, self->error));
    return tl_context_node(&self->namer, (tl_pointer){.address = descriptor}, node, self->error);
}

static talon_status apply_standard(parser *self, const char *name, const tl_node *first, const tl_node *second,
                                   const tl_node **type) {
    const tl_node *children[] = {NULL, first, second};
    TL_TRY(find_named(self, name, &children[0]));
    return wrap(self, TL_NODE_BOUND, second ? 3 : 2, children, type);
}

// Named types

static bool is_standard_name(const char *name, const char *bare) {
    const size_t prefix = strncmp(name, "Swift.", strlen("Swift.")) == 0 ? strlen("Swift.") : 0;
    return strcmp(name + prefix, bare) == 0;
}

/// The names that have no descriptor, then all the others.
static talon_status resolve_name(parser *self, const char *name, const tl_node **type) {
    static const char *const aliases[][2] = {{"Float32", "Swift.Float"}, {"Float64", "Swift.Double"},
                                             {"CChar", "Swift.Int8"},    {"CInt", "Swift.Int32"},
                                             {"CLong", "Swift.Int"},     {"CDouble", "Swift.Double"}};
    if (is_standard_name(name, "Void"))
        return wrap(self, TL_NODE_TUPLE, 0, NULL, type);
    if (is_standard_name(name, "Any") || is_standard_name(name, "Sendable") || is_standard_name(name, "AnyObject")) {
        tl_node *any = NULL;
        TL_TRY(make(self, TL_NODE_EXISTENTIAL, 1, (const tl_node *[]){NULL}, &any));
        any->flags = is_standard_name(name, "AnyObject") ? TL_NODE_ANY_OBJECT : 0;
        *type = any;
        return TALON_OK;
    }
    for (size_t i = 0; i < TL_COUNT(aliases); i++)
        if (is_standard_name(name, aliases[i][0]))
            return find_named(self, aliases[i][1], type);
    return find_named(self, name, type);
}

static talon_status read_argument(parser *self, const tl_node **argument) {
    skip_spaces(self);
    if (!isdigit((unsigned char)self->at[*self->at == '-']))
        return read_type(self, argument);
    char *end;
    tl_node *integer = NULL;
    TL_TRY(make(self, TL_NODE_INTEGER, 0, NULL, &integer));
    integer->number = (uint64_t)strtoll(self->at, &end, 10);
    self->at = end;
    *argument = integer;
    return TALON_OK;
}

static bool at_metatype(const parser *self) {
    parser ahead = *self;
    return accept(&ahead, ".Type") || accept(&ahead, ".Protocol");
}

/// `Shop.Box<Int>.Item<Bool>`: the name without its arguments, and all the arguments in one list.
static talon_status read_named(parser *self, const tl_node **type) {
    const char *name = "";
    parts bound = {0};
    TL_TRY(add_part(self, &bound, NULL));
    do {
        size_t length;
        const char *word = read_word(self, &length);
        if (length == 0)
            return fail_expected(self, "a name");
        name = tl_arena_format(self->namer.arena, "%s%s%.*s", name, *name ? "." : "", (int)length, word);
        if (!name)
            return tl_fail_memory(self->error);
        if (strlen(name) > TALON_MESSAGE_SIZE)
            return tl_fail(self->error, TALON_ERROR_LIMIT, "a name is longer than %d bytes", TALON_MESSAGE_SIZE);
        if (accept(self, "<")) {
            do {
                const tl_node *argument = NULL;
                TL_TRY(read_argument(self, &argument));
                TL_TRY(add_part(self, &bound, argument));
            } while (accept(self, ","));
            TL_TRY(expect(self, ">"));
        }
    } while (!at_metatype(self) && accept(self, "."));
    TL_TRY(resolve_name(self, name, &bound.items[0]));
    *type = bound.items[0];
    if (bound.count > 1 && !tl_node_is_nominal(*type))
        return tl_fail(self->error, TALON_ERROR_ARGUMENT, "%s takes no generic arguments", name);
    return bound.count > 1 ? wrap(self, TL_NODE_BOUND, bound.count, bound.items, type) : TALON_OK;
}

// Brackets

static talon_status read_collection(parser *self, const tl_node **type) {
    const tl_node *first = NULL, *second = NULL;
    TL_TRY(read_type(self, &first));
    if (accept(self, ":"))
        TL_TRY(read_type(self, &second));
    TL_TRY(expect(self, "]"));
    return apply_standard(self, second ? "Swift.Dictionary" : "Swift.Array", first, second, type);
}

static talon_status read_element(parser *self, const tl_node **element) {
    const char *start = self->at;
    size_t length;
    const char *label = read_word(self, &length);
    if (length == 0 || !accept(self, ":")) {
        self->at = start;
        length = 0;
    }
    const bool is_inout = accept(self, "inout");
    const tl_node *type = NULL;
    tl_node *made = NULL;
    TL_TRY(read_type(self, &type));
    if (is_inout) {
        TL_TRY(make(self, TL_NODE_MODIFIED, 1, &type, &made));
        made->variant = TL_MODIFIER_INOUT;
        type = made;
    }
    TL_TRY(make(self, TL_NODE_ELEMENT, 1, &type, &made));
    if (length > 1 || (length == 1 && *label != '_')) {
        made->text = label;
        made->length = (uint32_t)length;
    }
    *element = made;
    return TALON_OK;
}

/// What follows "(": a tuple, a function, or a type in parentheses. `flags` are those of its attributes.
static talon_status read_parenthesised(parser *self, uint16_t flags, const tl_node **type) {
    parts elements = {0};
    while (!accept(self, ")")) {
        const tl_node *element = NULL;
        if (elements.count > 0)
            TL_TRY(expect(self, ","));
        TL_TRY(read_element(self, &element));
        TL_TRY(add_part(self, &elements, element));
    }
    const tl_node *children[TL_FUNCTION_ACTOR + 1] = {0};
    TL_TRY(wrap(self, TL_NODE_TUPLE, elements.count, elements.items, &children[TL_FUNCTION_PARAMETERS]));
    flags |= accept(self, "async") ? TL_NODE_ASYNC : 0;
    flags |= accept(self, "throws") ? TL_NODE_THROWS : 0;
    if (!accept(self, "->")) {
        for (size_t i = 0; i < elements.count; i++)
            flags |= elements.items[i]->child[0]->kind == TL_NODE_MODIFIED;
        *type = elements.count == 1 ? elements.items[0]->child[0] : children[TL_FUNCTION_PARAMETERS];
        return flags ? fail_expected(self, "->") : TALON_OK;
    }
    tl_node *function = NULL;
    TL_TRY(read_type(self, &children[TL_FUNCTION_RESULT]));
    TL_TRY(make(self, TL_NODE_FUNCTION_TYPE, TL_COUNT(children), children, &function));
    function->flags = flags;
    *type = function;
    return TALON_OK;
}

static bool is_existential(const tl_node *type) {
    return type->kind == TL_NODE_PROTOCOL || type->kind == TL_NODE_EXISTENTIAL ||
           type->kind == TL_NODE_EXISTENTIAL_METATYPE;
}

static talon_status read_postfixed(parser *self, const tl_node **type) {
    const uint16_t flags = accept(self, "@Sendable") ? TL_NODE_SENDABLE : 0;
    if (accept(self, "("))
        TL_TRY(read_parenthesised(self, flags, type));
    else if (flags)
        return fail_expected(self, "(");
    else
        TL_TRY(accept(self, "[") ? read_collection(self, type) : read_named(self, type));
    for (;;) {
        const tl_node *inner = *type;
        if (accept(self, "?") || accept(self, "!"))
            TL_TRY(apply_standard(self, "Swift.Optional", inner, NULL, type));
        else if (accept(self, ".Type"))
            TL_TRY(
                wrap(self, is_existential(inner) ? TL_NODE_EXISTENTIAL_METATYPE : TL_NODE_METATYPE, 1, &inner, type));
        else if (accept(self, ".Protocol"))
            TL_TRY(wrap(self, TL_NODE_METATYPE, 1, &inner, type));
        else
            return TALON_OK;
    }
}

// Compositions

static int compare_text(const tl_node *a, const tl_node *b) {
    const int order = memcmp(a->text, b->text, a->length < b->length ? a->length : b->length);
    return order ? order : (int)a->length - (int)b->length;
}

static const tl_node *leftmost_text(const tl_node *node) {
    while (node->count > 0 && node->child[0])
        node = node->child[0];
    return node;
}

/// The compiler's order, by module and then by name. The runtime takes another order for another type.
static int compare_protocols(const void *left, const void *right) {
    const tl_node *a = *(const tl_node *const *)left, *b = *(const tl_node *const *)right;
    const int order = compare_text(leftmost_text(a), leftmost_text(b));
    return order ? order : compare_text(leftmost_text(a->child[1]), leftmost_text(b->child[1]));
}

static talon_status read_composition(parser *self, const tl_node **type) {
    accept(self, "any");
    TL_TRY(read_postfixed(self, type));
    if (!accept(self, "&"))
        return TALON_OK;
    parts members = {0};
    uint16_t flags = 0;
    TL_TRY(add_part(self, &members, NULL));
    for (bool more = true;; more = accept(self, "&")) {
        const tl_node *member = *type;
        if (member->kind == TL_NODE_PROTOCOL)
            TL_TRY(add_part(self, &members, member));
        else if (member->kind == TL_NODE_EXISTENTIAL && member->count == 1)
            flags |= member->flags;
        else if (tl_node_unbound(member)->kind == TL_NODE_CLASS && !members.items[0])
            members.items[0] = member;
        else
            return fail_expected(self, "only protocols and one class to be joined by &");
        if (!more)
            break;
        TL_TRY(read_postfixed(self, type));
    }
    qsort((void *)(members.items + 1), members.count - 1, sizeof *members.items, compare_protocols);
    tl_node *existential = NULL;
    TL_TRY(make(self, TL_NODE_EXISTENTIAL, members.count, members.items, &existential));
    existential->flags = flags;
    *type = existential;
    return TALON_OK;
}

static talon_status read_type(parser *self, const tl_node **type) {
    if (self->nesting == MAX_NESTING)
        return tl_fail(self->error, TALON_ERROR_LIMIT, "a type is nested more than %d deep", MAX_NESTING);
    self->nesting++;
    const talon_status status = read_composition(self, type);
    self->nesting--;
    return status;
}

/// The type in a symbol such as `$s4Shop4TillCN`, or in a bare mangling. Null if `name` is neither.
static const tl_node *read_mangled(tl_arena *arena, const char *name) {
    const tl_node *node = NULL;
    if (tl_is_swift_symbol(name) || strncmp(name, "_Tt", strlen("_Tt")) == 0)
        node = tl_demangle_symbol(arena, name, strlen(name));
    else if (isdigit((unsigned char)*name))
        node = tl_demangle_type(arena, name, strlen(name), NULL, NULL);
    while (node && node->kind == TL_NODE_DERIVED && node->count > 0)
        node = node->child[0];
    return node && tl_node_is_type(node) ? node : NULL;
}

static talon_status find(parser *self, const talon_type **type) {
    const tl_node *node = read_mangled(self->namer.arena, self->whole);
    if (!node) {
        TL_TRY(read_type(self, &node));
        skip_spaces(self);
        if (*self->at)
            return fail_expected(self, "the end");
    }
    return tl_type_from_node(node, NULL, type, self->error);
}

talon_status talon_type_find(const char *name, const talon_type **type, talon_error *error) {
    if (!tl_runtime_get(error))
        return TALON_ERROR_NOT_FOUND;
    if (strnlen(name, MAX_NAME_LENGTH + 1) > MAX_NAME_LENGTH)
        return tl_fail(error, TALON_ERROR_LIMIT, "the name of a type is longer than %d bytes", MAX_NAME_LENGTH);
    tl_arena arena = {0};
    parser self = {.whole = name, .at = name, .namer = {.memory = &tl_live_memory, .arena = &arena}, .error = error};
    const talon_status status = find(&self, type);
    tl_namer_free(&self.namer);
    tl_arena_free(&arena);
    return status;
}

static talon_status give_class(const talon_type *found, const talon_class **type, talon_error *error) {
    if (!talon_type_is_class(found))
        return tl_fail(error, TALON_ERROR_MISMATCH, "%s is not a class", talon_type_name(found));
    *type = found;
    return TALON_OK;
}

talon_status talon_class_find(const char *name, const talon_class **type, talon_error *error) {
    const talon_type *found = NULL;
    TL_TRY(talon_type_find(name, &found, error));
    return give_class(found, type, error);
}

talon_status talon_class_find_in(const char *library, const char *name, const talon_class **type, talon_error *error) {
    const tl_image *image = NULL;
    const talon_type *found = NULL;
    tl_address descriptor = 0;
    TL_TRY(tl_image_of_library(library, &image, error));
    TL_TRY(tl_descriptor_named(image, name, &descriptor, error));
    TL_TRY(tl_type_from_descriptor((const void *)(uintptr_t)descriptor, NULL, 0, &found, error));
    return give_class(found, type, error);
}
