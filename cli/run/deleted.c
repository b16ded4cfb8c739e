#include "deleted.h"

#include <talon/demangle.h>
#include <talon/file.h>

#include <stdlib.h>
#include <string.h>

#define DESCRIPTOR_SUFFIX "Tq"

/// A walk over the program's method descriptors.
typedef struct search {
    const talon_file *program;
    talon_demangler *demangler;
    const char *member; ///< As SIL names it, with no module or labels: "Till.total.getter". Null stands for any.
    bool is_deleted, is_present;
} search;

static bool is_member(const search *state, const char *symbol, size_t length) {
    const char *name;
    if (talon_demangle(state->demangler, symbol, length, TALON_DEMANGLE_NAME, &name, NULL) != TALON_OK)
        return false;
    const char *wanted = state->member;
    for (name += strcspn(name, ".") + 1; *name; name++) {
        if (*name == '(')
            name += strcspn(name, ")");
        else if (*name != *wanted++)
            return false;
        if (!*name)
            break;
    }
    return !*wanted;
}

static bool visit(const talon_file_symbol *symbol, void *context) {
    search *state = context;
    const size_t whole = strlen(symbol->name), length = whole - strlen(DESCRIPTOR_SUFFIX);
    if (length >= whole || strcmp(symbol->name + length, DESCRIPTOR_SUFFIX) != 0 ||
        (state->member && !is_member(state, symbol->name, length)))
        return true;
    char *body = strndup(symbol->name, length);
    talon_file_symbol found;
    if (body && !talon_file_find_symbol(state->program, TALON_SYMBOLS_DEFINED, body, &found))
        state->is_deleted = true;
    else
        state->is_present = true;
    free(body);
    return state->member || !state->is_deleted;
}

bool run_may_have_deleted(const char *program) {
    talon_file *file;
    if (talon_file_open(program, NULL, &file, NULL) != TALON_OK)
        return false;
    search state = {.program = file};
    talon_file_each_symbol(file, TALON_SYMBOLS_DEFINED, visit, &state);
    talon_file_close(file);
    return state.is_deleted;
}

/// Cuts "Till.total.getter" out of "%2 = class_method %1, #Till.total!getter : ...". Null for other instructions.
static char *called_member(char *line) {
    char *call = strstr(line, " = class_method %");
    if (!call)
        call = strstr(line, " = super_method %");
    char *member = call ? strstr(call, ", #") : NULL;
    if (!member)
        return NULL;
    member += strlen(", #");
    member[strcspn(member, " ")] = '\0';
    char *accessor = strchr(member, '!');
    if (accessor)
        *accessor = strcmp(accessor, "!allocator") == 0 ? '\0' : '.';
    return member;
}

bool run_avoids_deleted(const char *program, const char *source, FILE *sil) {
    talon_file *file;
    talon_error error;
    if (talon_file_open(program, NULL, &file, &error) != TALON_OK)
        return cli_fail(false, "%s", error.message);
    talon_demangler *demangler = talon_demangler_create();
    bool avoids = demangler ? true : cli_fail(false, "out of memory");
    char *line = NULL;
    for (size_t size = 0; avoids && getline(&line, &size, sil) >= 0;) {
        search state = {.program = file, .demangler = demangler, .member = called_member(line)};
        if (state.member)
            talon_file_each_symbol(file, TALON_SYMBOLS_DEFINED, visit, &state);
        // SIL does not tell overloads apart by name, so one that is present has the benefit of the doubt.
        if (state.is_deleted && !state.is_present)
            avoids = cli_fail(false,
                              "%s uses %s, which the optimiser removed from %s; do without it, or build the program "
                              "with -enable-testing",
                              source, state.member, program);
    }
    free(line);
    talon_demangler_destroy(demangler);
    talon_file_close(file);
    return avoids;
}
