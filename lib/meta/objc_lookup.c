// Finds the methods of live Objective-C classes by name and by pattern.
#include "meta/objc_runtime.h"

#include "base/map.h"
#include "mangle/query.h"

#include <stdlib.h>
#include <talon/objc.h>

const talon_class *talon_objc_class_find(const char *name) {
    const tl_objc_runtime *objc = tl_objc_get(NULL);
    return objc ? (const talon_class *)objc->find_class(name) : NULL;
}

bool tl_objc_name_fits(const char *pattern, const char *text) {
    const char *after_star = NULL, *resume = NULL;
    while (*text) {
        if (*pattern == '*') {
            after_star = ++pattern;
            resume = text;
        } else if (*pattern == *text) {
            pattern++;
            text++;
        } else if (after_star) {
            pattern = after_star;
            text = ++resume;
        } else {
            return false;
        }
    }
    return pattern[strspn(pattern, "*")] == '\0';
}

void tl_objc_print_name(tl_text *out, const tl_objc_message *message) {
    const tl_objc_runtime *objc = tl_objc_get(NULL);
    tl_text_format(out, "%c[%s %s]", message->is_class_method ? '+' : '-', objc->class_name(message->cls),
                   objc->selector_name(message->selector));
}

// A category's method comes before the one that it hides.
talon_status tl_objc_each_own(tl_objc_class *cls, bool is_class_method, tl_objc_visitor *visit, void *context,
                              talon_error *error) {
    const tl_objc_runtime *objc = tl_objc_get(NULL);
    unsigned count = 0;
    tl_objc_live_method **methods = objc->copy_methods(tl_objc_holder(cls, is_class_method), &count);
    tl_map seen = {0};
    talon_status status = tl_map_reserve(&seen, count) ? TALON_OK : tl_fail_memory(error);
    for (unsigned i = 0; i < count && status == TALON_OK; i++) {
        const tl_objc_message message = {cls, is_class_method, objc->method_selector(methods[i]), methods[i]};
        const char *name = objc->selector_name(message.selector);
        const uint64_t key = tl_hash(name, strlen(name));
        if (!tl_map_find(&seen, key) && tl_map_put(&seen, key, 0))
            status = visit(&message, context, error);
    }
    tl_map_free(&seen);
    free((void *)methods);
    return status;
}

static talon_status offer_selector(const tl_objc_message *message, void *suggestions, talon_error *error) {
    (void)error;
    tl_suggestions_offer(suggestions, tl_objc_get(NULL)->selector_name(message->selector));
    return TALON_OK;
}

static talon_status fail_suggesting(talon_error *error, tl_text *text, const tl_suggestions *suggestions) {
    tl_suggestions_print(text, suggestions);
    tl_fail(error, TALON_ERROR_NOT_FOUND, "%s", tl_text_string(text));
    tl_text_free(text);
    return TALON_ERROR_NOT_FOUND;
}

talon_status tl_objc_find_selector(tl_objc_class *cls, bool is_class_method, const char *selector,
                                   tl_objc_message *message, talon_error *error) {
    const tl_objc_runtime *objc = tl_objc_get(NULL);
    *message = (tl_objc_message){.cls = cls, .is_class_method = is_class_method, .selector = objc->selector(selector)};
    tl_objc_live_method *method =
        (is_class_method ? objc->class_method : objc->instance_method)(cls, message->selector);
    if (method) {
        message->method = method;
        return TALON_OK;
    }
    tl_text text = {0};
    tl_text_format(&text, "%s has no %s method %s", objc->class_name(cls), is_class_method ? "class" : "instance",
                   selector);
    tl_suggestions suggestions;
    tl_suggestions_init(&suggestions, selector);
    if ((is_class_method ? objc->instance_method : objc->class_method)(cls, message->selector))
        tl_text_format(&text, ", but it has %c[%s %s]", is_class_method ? '-' : '+', objc->class_name(cls), selector);
    else
        for (tl_objc_class *each = cls; each; each = objc->superclass(each))
            tl_objc_each_own(each, is_class_method, offer_selector, &suggestions, NULL);
    return fail_suggesting(error, &text, &suggestions);
}

typedef struct search {
    bool is_class_method;
    const char *class_name, *selector;
    tl_objc_visitor *visit;
    void *context;
    size_t found;
} search;

static talon_status visit_if_fits(const tl_objc_message *message, void *context, talon_error *error) {
    search *self = context;
    if (!tl_objc_name_fits(self->selector, tl_objc_get(NULL)->selector_name(message->selector)))
        return TALON_OK;
    self->found++;
    return self->visit(message, self->context, error);
}

static talon_status search_classes(search *self, const char *pattern, talon_error *error) {
    const tl_objc_runtime *objc = tl_objc_get(NULL);
    const int capacity = objc->list_classes(NULL, 0);
    tl_objc_class **classes = (tl_objc_class **)calloc((size_t)capacity + 1, sizeof *classes);
    if (!classes)
        return tl_fail_memory(error);
    objc->list_classes(classes, capacity);
    tl_suggestions suggestions;
    tl_suggestions_init(&suggestions, self->class_name);
    bool has_class = false;
    talon_status status = TALON_OK;
    for (tl_objc_class **cls = classes; *cls && status == TALON_OK; cls++) {
        const char *name = objc->class_name(*cls);
        if (strstr(name, TL_OBJC_OWN_CLASS_SUFFIX))
            continue;
        if (tl_objc_name_fits(self->class_name, name)) {
            has_class = true;
            status = tl_objc_each_own(*cls, self->is_class_method, visit_if_fits, self, error);
        } else if (!has_class) {
            tl_suggestions_offer(&suggestions, name);
        }
    }
    free((void *)classes);
    if (status != TALON_OK || self->found > 0)
        return status;
    if (has_class)
        return tl_fail(error, TALON_ERROR_NOT_FOUND,
                       "%s fits no method; a pattern covers what a class itself has, and not what it inherits",
                       pattern);
    tl_text text = {0};
    tl_text_format(&text, "no Objective-C class is named %s", self->class_name);
    return fail_suggesting(error, &text, &suggestions);
}

static talon_status run_search(search *self, const char *pattern, talon_error *error) {
    tl_objc_class *cls = strchr(self->class_name, '*') ? NULL : tl_objc_get(NULL)->find_class(self->class_name);
    if (cls && !strchr(self->selector, '*')) {
        tl_objc_message message;
        TL_TRY(tl_objc_find_selector(cls, self->is_class_method, self->selector, &message, error));
        return self->visit(&message, self->context, error);
    }
    // A Swift class is found as "Shop.Till" and listed under its mangled name.
    if (cls)
        self->class_name = tl_objc_get(NULL)->class_name(cls);
    return search_classes(self, pattern, error);
}

talon_status tl_objc_each_named(const char *pattern, tl_objc_visitor *visit, void *context, talon_error *error) {
    const size_t length = strlen(pattern);
    const char *space = strchr(pattern, ' ');
    if (!tl_objc_is_name(pattern) || !space || space == pattern + 2 || pattern[length - 1] != ']' ||
        space == pattern + length - 2 || strchr(space + 1, ' '))
        return tl_fail(error, TALON_ERROR_ARGUMENT,
                       "%s is not the name of an Objective-C method; write -[Till price:] or +[Till shared]", pattern);
    if (!tl_objc_get(error))
        return TALON_ERROR_NOT_FOUND;
    char *parts = malloc(length);
    if (!parts)
        return tl_fail_memory(error);
    memcpy(parts, pattern, length);
    parts[length - 1] = parts[space - pattern] = '\0';
    search self = {pattern[0] == '+', parts + 2, parts + (space - pattern) + 1, visit, context, 0};
    const talon_status status = run_search(&self, pattern, error);
    free(parts);
    return status;
}
