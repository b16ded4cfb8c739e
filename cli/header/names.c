// Strings, tables of them, and C identifiers.
#include "header/header.h"

#include <search.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

typedef struct block {
    struct block *older;
    max_align_t bytes[];
} block;

static block *blocks;

static void *must(void *result) {
    if (!result)
        exit(cli_fail(CLI_BAD_INPUT, "out of memory"));
    return result;
}

void *header_alloc(size_t size) {
    block *made = must(calloc(1, sizeof *made + size));
    made->older = blocks;
    blocks = made;
    return made->bytes;
}

const char *header_format(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = header_alloc(size + 1);
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

void header_free_memory(void) {
    for (block *older; blocks; blocks = older) {
        older = blocks->older;
        free(blocks);
    }
}

void draft_open(draft *draft) {
    draft->stream = must(open_memstream(&draft->text, &draft->length));
}

void draft_close(draft *draft, FILE *out) {
    const bool has_failed = ferror(draft->stream);
    must(fclose(draft->stream) || has_failed ? NULL : draft->text);
    fwrite(draft->text, 1, draft->length, out);
    free(draft->text);
}

// Tables

typedef struct pair {
    const char *key;
    void *value;
} pair;

static int compare_entries(const void *a, const void *b) {
    return strcmp(((const pair *)a)->key, ((const pair *)b)->key);
}

void *table_get(const table *table, const char *key) {
    pair *const *found = tfind(&(pair){.key = key}, &table->root, compare_entries);
    return found ? (*found)->value : NULL;
}

void **table_entry(table *table, const char *key) {
    pair *made = header_alloc(sizeof *made);
    made->key = key;
    return &(*(pair **)must(tsearch(made, &table->root, compare_entries)))->value;
}

void table_clear(table *table) {
    while (table->root)
        tdelete(*(pair **)table->root, &table->root, compare_entries);
}

const char *header_claim(table *scope, const char *identifier) {
    for (const char *candidate = identifier;;) {
        void **entry = table_entry(scope, candidate);
        if (!*entry) {
            *entry = (void *)1;
            return candidate;
        }
        void **count = table_entry(scope, identifier);
        *count = (void *)((uintptr_t)*count + 1);
        candidate = header_format(identifier[strlen(identifier) - 1] == '_' ? "%s%zu" : "%s_%zu", identifier,
                                  (size_t)(uintptr_t)*count);
    }
}

// Identifiers

static bool is_reserved(const char *name) {
    static const char words[] =
        " alignas alignof asm auto bool break case char const constexpr continue default do double else enum extern"
        " false float for goto if inline int long nullptr register restrict return short signed sizeof static"
        " static_assert struct switch thread_local true typedef typeof typeof_unqual union unsigned void volatile while"
        " NULL EOF complex errno i386 linux noreturn stderr stdin stdout unix ";
    static const char *const limits[] = {"INT",         "UINT",   "SIZE_", "PTRDIFF_",
                                         "SIG_ATOMIC_", "WCHAR_", "WINT_", "TALON_"};
    const size_t length = strlen(name);
    for (const char *at = words; (at = strstr(at + 1, name));)
        if (at[-1] == ' ' && at[length] == ' ')
            return true;
    for (size_t i = 0; i < sizeof limits / sizeof *limits; i++)
        if (strncmp(name, limits[i], strlen(limits[i])) == 0 && strchr(name, '_'))
            return true;
    return (length > 2 && strcmp(name + length - 2, "_t") == 0) ||
           strncmp(name, "talon_swift", strlen("talon_swift")) == 0;
}

static const char *punctuation_word(char character) {
    static const char marks[] = "=+-*/%<>!&|^~?";
    static const char *const words[] = {"equal",   "plus", "minus", "times", "slash", "percent", "less",
                                        "greater", "not",  "and",   "or",    "caret", "tilde",   "opt"};
    const char *mark = strchr(marks, character);
    return mark ? words[mark - marks] : NULL;
}

static bool is_word_character(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

/// Reads the character at `*at`, which is not ASCII. A byte that starts none stands for itself.
static uint32_t take_scalar(const char **at) {
    const uint8_t first = (uint8_t) * (*at)++;
    const int more = first >= 0xf0 ? 3 : first >= 0xe0 ? 2 : first >= 0xc0;
    uint32_t scalar = more ? first & (0x3fU >> more) : first;
    for (int i = 0; i < more && ((uint8_t) * *at & 0xc0) == 0x80; i++)
        scalar = scalar << 6 | ((uint8_t) * (*at)++ & 0x3fU);
    return scalar;
}

const char *header_identifier(const char *text) {
    enum {
        MOST_PER_BYTE = 9
    };
    char *name = header_alloc(strlen(text) * MOST_PER_BYTE + 1), *end = name;
    bool needs_gap = false;
    for (const char *at = text; *at;) {
        char piece[MOST_PER_BYTE + 1] = {*at};
        const bool is_plain = is_word_character(*at);
        if ((uint8_t)*at >= 0x80) {
            snprintf(piece, sizeof piece, "u%04X", take_scalar(&at));
        } else {
            if (!is_plain)
                snprintf(piece, sizeof piece, "%s", punctuation_word(*at) ? punctuation_word(*at) : "");
            at++;
        }
        if (*piece && (needs_gap || !is_plain) && end > name && end[-1] != '_' && *piece != '_')
            *end++ = '_';
        end = stpcpy(end, piece);
        needs_gap = !is_plain;
    }
    const bool is_the_compilers = name[0] == '_' && (name[1] == '_' || (name[1] >= 'A' && name[1] <= 'Z'));
    if (!*name || is_the_compilers || (name[0] >= '0' && name[0] <= '9'))
        return header_format("swift%s%s", name[0] == '_' ? "" : "_", name);
    return is_reserved(name) ? header_format("%s_", name) : name;
}

void header_put_comment(void *stream, const char *text) {
    for (const char *at = text; *at;) {
        const size_t plain = talon_printable_length(at, strcspn(at, "\\?\n"));
        fwrite(at, 1, plain, stream);
        at += plain;
        // "??/" is a backslash to a compiler that reads trigraphs.
        if (*at == '?' && at[1] != '/')
            fputc(*at++, stream);
        else if (*at)
            fprintf(stream, "<%02x>", (uint8_t)*at++);
    }
}
