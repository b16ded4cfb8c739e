// The names nearest to one that was not found.
#include "base/array.h"
#include "mangle/query.h"

enum {
    LONGEST = sizeof((tl_suggestions *)0)->best[0].name - 1,
    FAR = 1000,
    SPREAD = 2, // how much further than the nearest a suggestion may be
};

static char folded(char c) {
    return c >= 'A' && c <= 'Z' ? (char)(c - 'A' + 'a') : c;
}

static unsigned least(unsigned a, unsigned b) {
    return a < b ? a : b;
}

/// The edits that turn `wanted` into `name`, or FAR if that is more than `limit`. Case is free, and so is all that a
/// `*` covers.
static unsigned distance(const char *wanted, size_t wanted_length, const char *name, size_t length, unsigned limit) {
    unsigned row[LONGEST + 1];
    for (size_t j = 0; j <= length; j++)
        row[j] = (unsigned)j;
    for (size_t i = 0; i < wanted_length; i++) {
        const bool wild = wanted[i] == '*';
        const char letter = folded(wanted[i]);
        unsigned diagonal = row[0], nearest = row[0] += !wild;
        for (size_t j = 1; j <= length; j++) {
            const unsigned above = row[j];
            row[j] = wild ? least(above, row[j - 1])
                          : least(least(above, row[j - 1]) + 1, diagonal + (letter != folded(name[j - 1])));
            diagonal = above;
            nearest = least(nearest, row[j]);
        }
        if (nearest > limit)
            return FAR;
    }
    return row[length] <= limit ? row[length] : FAR;
}

/// Base names are compared first, with or without the module; labels only choose among those that are near.
static unsigned score(const char *wanted, const char *name, unsigned worst) {
    const size_t wanted_base = strcspn(wanted, "("), base = strcspn(name, "("), module = strcspn(name, ".(");
    const unsigned limit = least(worst / 2, (unsigned)wanted_base / 4 + 1);
    unsigned edits = distance(wanted, wanted_base, name, base, limit);
    if (edits && name[module] == '.' && limit)
        edits = least(edits, 1 + distance(wanted, wanted_base, name + module + 1, base - module - 1, limit - 1));
    // The name of a type, or of a property without its accessor.
    if (edits > 1 && wanted_base < base && name[wanted_base] == '.' && strncmp(wanted, name, wanted_base) == 0)
        edits = 1;
    const size_t last_dot = name[base] ? 0 : (size_t)((strrchr(name, '.') ? strrchr(name, '.') : name) - name);
    if (edits > 1 && last_dot > module && limit)
        edits = least(edits, 1 + distance(wanted, wanted_base, name, last_dot, limit - 1));
    return edits >= FAR ? FAR : 2 * edits + (wanted[wanted_base] && strcmp(wanted + wanted_base, name + base) != 0);
}

void tl_suggestions_init(tl_suggestions *suggestions, const char *wanted) {
    suggestions->wanted = wanted;
    suggestions->count = 0;
}

void tl_suggestions_offer(tl_suggestions *s, const char *name) {
    const size_t length = strlen(name);
    if (length > LONGEST || strnlen(s->wanted, 4 * LONGEST) == 4 * LONGEST)
        return;
    const unsigned worst = s->count ? s->best[0].distance + SPREAD : FAR;
    const unsigned nearness = score(s->wanted, name, worst);
    if (nearness >= FAR || nearness > worst)
        return;
    // Ties go by spelling, so that the order of offers does not matter.
    size_t place = 0;
    for (; place < s->count && s->best[place].distance <= nearness; place++) {
        const int order = s->best[place].distance < nearness ? -1 : strcmp(s->best[place].name, name);
        if (order == 0)
            return;
        if (order > 0)
            break;
    }
    if (place == TL_COUNT(s->best))
        return;
    s->count += s->count < TL_COUNT(s->best);
    memmove(s->best + place + 1, s->best + place, (s->count - 1 - place) * sizeof *s->best);
    s->best[place].distance = nearness;
    memcpy(s->best[place].name, name, length + 1);
    while (s->best[s->count - 1].distance > s->best[0].distance + SPREAD)
        s->count--;
}

void tl_suggestions_offer_symbol(tl_suggestions *suggestions, const char *mangled) {
    uint64_t space[TL_USUAL_TREE_WORDS];
    tl_arena arena = tl_arena_over(space, sizeof space);
    tl_symbol symbol;
    if (tl_symbol_read(&arena, mangled, &symbol) && symbol.source && symbol.traits & TL_SYMBOL_CODE &&
        symbol.kind != TL_DECLARATION_STORAGE) {
        tl_text name = {0};
        tl_symbol_name(&name, &symbol, TL_SPELL_NAME);
        if (!name.failed)
            tl_suggestions_offer(suggestions, tl_text_string(&name));
        tl_text_free(&name);
    }
    tl_arena_free(&arena);
}

void tl_suggestions_print(tl_text *out, const tl_suggestions *suggestions) {
    for (size_t i = 0; i < suggestions->count; i++) {
        tl_text_add(out, i == 0 ? "; did you mean " : i + 1 < suggestions->count ? ", " : " or ");
        tl_text_add(out, suggestions->best[i].name);
    }
    if (suggestions->count)
        tl_text_put(out, '?');
}
