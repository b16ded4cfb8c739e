// Calls each function that signatures.py wrote, and compares what it saw and gave with what was meant.
//
// Usage: driver LIBRARY CALLS. Each function is called as compiled, and then through a C handler that swaps every
// argument and the outcome. Its lowering from the file must equal the live one.
#include "base/text.h"
#include "call/call.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <talon/talon.h>

enum {
    MOST_ARGUMENTS = 16,
    /// The handler adds this to every seed.
    SWAP = 1000000,
};

static void (*seeds_fill)(const talon_type *type, intptr_t seed, void *place);
static void (*seeds_begin)(intptr_t seed, bool throwing);
static void (*seeds_log)(char *buffer, intptr_t size);
static intptr_t (*seeds_live_objects)(void);

static talon_error error;

typedef struct trial {
    const char *name, *kind;
    talon_call_options options;
    const talon_type *thrown_type;
    talon_call *call;
    intptr_t seed;
    bool is_throwing, is_hooked, is_done;
    unsigned handled;
} trial;

static void require(const trial *t, bool holds, const char *what, const char *detail) {
    if (holds)
        return;
    printf("FAILED %s%s%s: %s: %s\n", t->name, t->is_hooked ? ", hooked" : "", t->is_throwing ? ", throwing" : "", what,
           detail);
    exit(1);
}

#define REQUIRE_OK(t, call) require(t, (call) == TALON_OK, #call, error.message)

static talon_value create(const talon_type *type, intptr_t seed) {
    const talon_value value = {type, malloc(talon_type_get_size(type) + 1)};
    seeds_fill(type, seed, value.data);
    return value;
}

static void discard(talon_value value) {
    talon_value_destroy(value);
    free(value.data);
}

static void add_description(const trial *t, tl_text *text, talon_value value) {
    char *description;
    REQUIRE_OK(t, talon_value_copy_description(value, TALON_DESCRIPTION_DEBUG, &description, &error));
    tl_text_format(text, "%s\n", description);
    free(description);
}

static void add_seeded(const trial *t, tl_text *text, const talon_type *type, intptr_t seed) {
    const talon_value value = create(type, seed);
    add_description(t, text, value);
    discard(value);
}

static void require_text(const trial *t, const char *what, const char *actual, tl_text *expected) {
    if (strcmp(actual, tl_text_string(expected)) != 0)
        printf("expected:\n%sbut got:\n%s", tl_text_string(expected), actual);
    require(t, strcmp(actual, tl_text_string(expected)) == 0, what, "differs");
    tl_text_free(expected);
}

static void require_seeded(const trial *t, const char *what, talon_value value, const talon_type *type, intptr_t seed) {
    tl_text actual = {0}, expected = {0};
    require(t, value.type == type, what, "has another type");
    add_description(t, &actual, value);
    add_seeded(t, &expected, type, seed);
    require_text(t, what, tl_text_string(&actual), &expected);
    tl_text_free(&actual);
}

static bool has_self(const trial *t) {
    const talon_call_info *info = talon_call_get_info(t->call);
    return info->self_type != NULL && !info->is_static;
}

// Seeds: `seed` for what comes back, the next for self, and those after it for the arguments.

static void check_outcome(const trial *t, talon_value result, const talon_thrown *thrown, intptr_t seed) {
    require(t, (thrown != NULL) == t->is_throwing, "whether it threw", "differs");
    if (thrown != NULL)
        require_seeded(t, "the error", talon_thrown_get_value(thrown), t->thrown_type, seed);
    else
        require_seeded(t, "the result", result, talon_call_get_info(t->call)->result_type, seed);
}

static void swap_outcome(talon_invocation *invocation, void *context) {
    trial *t = context;
    const talon_value result = talon_invocation_get_result(invocation);
    check_outcome(t, result, talon_invocation_get_thrown(invocation), t->seed);
    const talon_value other = create(t->is_throwing ? t->thrown_type : result.type, t->seed + SWAP);
    REQUIRE_OK(t, (t->is_throwing ? talon_invocation_throw : talon_invocation_set_result)(invocation, other, &error));
    discard(other);
    t->handled++;
}

static void swap_arguments(talon_invocation *invocation, void *context) {
    trial *t = context;
    const talon_call_info *info = talon_call_get_info(t->call);
    const talon_value self = talon_invocation_get_self(invocation);
    if (has_self(t) && self.type != NULL)
        require_seeded(t, "self in the handler", talon_value_get_concrete(self), info->self_type, t->seed + 1);
    require(t, talon_invocation_get_argument_count(invocation) == info->argument_count, "the count", "differs");
    for (size_t i = 0; i < info->argument_count; i++) {
        const intptr_t seed = t->seed + 2 + (intptr_t)i;
        require_seeded(t, "an argument in the handler", talon_invocation_get_argument(invocation, i),
                       info->argument_types[i], seed);
        const talon_value other = create(info->argument_types[i], seed + SWAP);
        REQUIRE_OK(t, talon_invocation_set_argument(invocation, i, other, &error));
        discard(other);
    }
    if (info->is_async) {
        REQUIRE_OK(t, talon_invocation_await_next(invocation, swap_outcome, t, &error));
        return;
    }
    talon_invocation_call_next(invocation, NULL);
    swap_outcome(invocation, t);
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t finished = PTHREAD_COND_INITIALIZER;

static void complete(talon_value result, const talon_thrown *thrown, void *context) {
    trial *t = context;
    check_outcome(t, result, thrown, t->seed + (t->is_hooked ? SWAP : 0));
    pthread_mutex_lock(&mutex);
    t->is_done = true;
    pthread_cond_signal(&finished);
    pthread_mutex_unlock(&mutex);
}

static void make_call(trial *t, talon_value self, const talon_value *arguments) {
    const talon_call_info *info = talon_call_get_info(t->call);
    t->is_done = false;
    if (info->is_async) {
        REQUIRE_OK(t, talon_call_start(t->call, self, arguments, info->argument_count, complete, t, &error));
        pthread_mutex_lock(&mutex);
        while (!t->is_done)
            pthread_cond_wait(&finished, &mutex);
        pthread_mutex_unlock(&mutex);
        // The task destroys the result after the completion, and lets go of the call last.
        while (__atomic_load_n(&t->call->references, __ATOMIC_ACQUIRE) > 1)
            sched_yield();
        return;
    }
    const talon_value result = {info->result_type, malloc(talon_type_get_size(info->result_type) + 1)};
    talon_thrown *thrown = NULL;
    const talon_status status =
        talon_call_invoke(t->call, self, arguments, info->argument_count, result, &thrown, &error);
    require(t, status == TALON_OK || status == TALON_ERROR_THROWN, "the call", error.message);
    complete(result, thrown, t);
    if (thrown == NULL)
        talon_value_destroy(result);
    free(result.data);
    talon_thrown_release(thrown);
}

static void run_trial(trial *t) {
    static char log[1 << 20];
    const talon_call_info *info = talon_call_get_info(t->call);
    talon_value self = TALON_NO_VALUE, arguments[MOST_ARGUMENTS];
    tl_text expected = {0};
    if (has_self(t))
        add_description(t, &expected, self = create(info->self_type, t->seed + 1));
    for (size_t i = 0; i < info->argument_count; i++) {
        arguments[i] = create(info->argument_types[i], t->seed + 2 + (intptr_t)i);
        add_seeded(t, &expected, arguments[i].type, t->seed + 2 + (intptr_t)i + (t->is_hooked ? SWAP : 0));
    }
    seeds_begin(t->seed, t->is_throwing);
    t->handled = 0;
    make_call(t, self, arguments);
    require(t, t->handled == t->is_hooked, "how often the handler ran", "differs");
    seeds_log(log, sizeof log);
    require_text(t, "what the function saw", log, &expected);
    if (has_self(t))
        require_seeded(t, "self afterwards", self, self.type, t->seed + (strcmp(t->kind, "mutating") != 0));
    discard(self);
    for (size_t i = 0; i < info->argument_count; i++) {
        const bool is_inout = t->call->typed.parameters[i].is_inout;
        require_seeded(t, "an argument afterwards", arguments[i], arguments[i].type,
                       is_inout ? t->seed : t->seed + 2 + (intptr_t)i);
        discard(arguments[i]);
    }
    require(t, seeds_live_objects() == 0, "the count of live objects", "is not zero");
}

static void run_trials(trial *t) {
    for (int throwing = 0; throwing <= (t->thrown_type != NULL); throwing++) {
        t->is_throwing = throwing;
        run_trial(t);
    }
}

static bool same_values(const tl_lowered *a, const tl_lowered *b) {
    bool same = a->leaf_count == b->leaf_count && a->ownership == b->ownership;
    for (size_t i = 0; same && i < a->leaf_count; i++) {
        const tl_leaf *x = &a->leaves[i], *y = &b->leaves[i];
        same = x->kind == y->kind && x->address == y->address && x->piece_count == y->piece_count &&
               (!x->has_size || x->size == y->size) && memcmp(x->pieces, y->pieces, sizeof x->pieces) == 0;
    }
    return same;
}

/// False if the file alone does not describe the function's types.
static bool compare_with_file(trial *t, tl_scope *file) {
    tl_function function;
    tl_plan plan;
    const tl_plan *live = &t->call->plan;
    REQUIRE_OK(t, tl_function_find(file->namer.arena, file->image, t->name, &function, &error));
    const tl_lower_hints hints = {.entry = function.code.entry, .self_convention = t->options.self_convention};
    tl_symbol symbol;
    tl_symbol_classify(function.symbol->entity, &symbol);
    if (tl_lower(file, &symbol, &hints, &plan, &error) != TALON_OK) {
        require(t,
                strstr(error.message, "is not described in this file") || strstr(error.message, "only the run time") ||
                    strstr(error.message, "its file does not say"),
                "lowering the file", error.message);
        return false;
    }
    bool same = same_values(&plan.self, &live->self) && same_values(&plan.result, &live->result) &&
                same_values(&plan.error, &live->error) && plan.hidden_count == live->hidden_count;
    for (size_t i = 0; i < plan.parameter_count; i++)
        same &= same_values(&plan.parameters[i], &live->parameters[i]);
    require(t, same, "the lowering from the file", "differs");
    return true;
}

static const talon_type *next_type(const trial *t) {
    const char *name = strtok(NULL, "\t\n");
    const talon_type *type = NULL;
    if (name != NULL && strcmp(name, "-") != 0)
        REQUIRE_OK(t, talon_type_find(name, &type, &error));
    return type;
}

/// Says how a value's method takes self only where Talon asks, or could not know that it matters.
static talon_status prepare(trial *t) {
    if (strcmp(t->kind, "consuming") == 0)
        t->options.self_convention = TALON_SELF_CONSUMING;
    const talon_status status = talon_call_prepare(t->name, &t->options, &t->call, &error);
    if (status != TALON_ERROR_AMBIGUOUS)
        return status;
    t->options.self_convention = strcmp(t->kind, "mutating") == 0 ? TALON_SELF_MUTATING : TALON_SELF_BORROWING;
    return talon_call_prepare(t->name, &t->options, &t->call, &error);
}

static bool run_hooked(trial *t) {
    talon_handler_options options = {
        .size = sizeof options, .partial = true, .self_convention = t->options.self_convention};
    talon_hook *hook;
    if (strcmp(t->kind, "requirement") == 0)
        return false;
    talon_status status = talon_replace_with_handler(t->name, swap_arguments, t, &options, &hook, &error);
    if (status == TALON_ERROR_AMBIGUOUS) {
        options.self_convention = strcmp(t->kind, "mutating") == 0 ? TALON_SELF_MUTATING : TALON_SELF_BORROWING;
        status = talon_replace_with_handler(t->name, swap_arguments, t, &options, &hook, &error);
    }
    REQUIRE_OK(t, status);
    t->is_hooked = true;
    run_trials(t);
    REQUIRE_OK(t, talon_hook_remove(hook, &error));
    return true;
}

int main(int argc, char **argv) {
    trial t = {.name = "starting"};
    setvbuf(stdout, NULL, _IONBF, 0);
    require(&t, argc == 3, "usage", "driver LIBRARY CALLS");
    void *library = dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL);
    require(&t, library != NULL, "dlopen", library ? "" : dlerror());
    *(void **)&seeds_fill = dlsym(library, "seeds_fill");
    *(void **)&seeds_begin = dlsym(library, "seeds_begin");
    *(void **)&seeds_log = dlsym(library, "seeds_log");
    *(void **)&seeds_live_objects = dlsym(library, "seeds_live_objects");
    talon_file *file;
    REQUIRE_OK(&t, talon_file_open(argv[1], NULL, &file, &error));
    tl_arena arena = {0};
    tl_scope scope = tl_scope_make(tl_file_image(file), &arena);
    FILE *calls = fopen(argv[2], "r");
    require(&t, calls != NULL, argv[2], strerror(errno));

    char line[1024];
    for (intptr_t seed = 0; fgets(line, sizeof line, calls) != NULL; seed += 100) {
        const talon_type *generics[MOST_ARGUMENTS];
        t = (trial){.name = strtok(line, "\t"),
                    .seed = seed,
                    .options = {.size = sizeof t.options, .generic_arguments = generics}};
        t.kind = strtok(NULL, "\t");
        printf("calling %s\n", t.name);
        t.options.self_type = next_type(&t);
        t.thrown_type = next_type(&t);
        while ((generics[t.options.generic_argument_count] = next_type(&t)) != NULL)
            t.options.generic_argument_count++;
        const talon_status status = prepare(&t);
        if (status == TALON_ERROR_UNSUPPORTED) {
            printf("refused %s\n", error.message);
            continue;
        }
        REQUIRE_OK(&t, status);
        run_trials(&t);
        printf("called\n%s", compare_with_file(&t, &scope) ? "same in the file\n" : "");
        printf("%s", run_hooked(&t) ? "hooked\n" : "");
        talon_call_release(t.call);
    }
    fclose(calls);
    tl_scope_free(&scope);
    tl_arena_free(&arena);
    talon_file_close(file);
    return 0;
}
