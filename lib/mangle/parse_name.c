// Identifiers, operators and the discriminators of private and local names.
#include "mangle/parser.h"
#include "mangle/punycode.h"

enum {
    INLINE_PIECES = 32
};

/// A word starts at anything but a digit or underscore, and ends at an underscore or where a run of capitals begins.
static void split_words(tl_parser *p, tl_slice *literal, size_t wanted) {
    const char *at = literal->text, *end = at + literal->length;
    while (at < end && p->word_count < wanted) {
        const char *word = at++;
        if (is_digit(*word) || *word == '_')
            continue;
        if (is_upper(*word))
            while (at < end && is_upper(*at))
                at++;
        while (at < end && !is_upper(*at) && *at != '_')
            at++;
        if (at - word >= 2)
            p->words[p->word_count++] = (tl_slice){word, (size_t)(at - word)};
    }
    *literal = (tl_slice){at, (size_t)(end - at)};
}

/// Takes words from the pending literals until there are `wanted`.
static void split_literals(tl_parser *p, size_t wanted) {
    for (size_t i = 0; i < p->literal_count && p->word_count < wanted; i++)
        split_words(p, &p->literals[i], wanted);
}

static inline bool read_literal(tl_parser *p, tl_slice *literal) {
    const int length = read_natural(p);
    if (length <= 0 || length > p->end - p->at)
        return false;
    *literal = (tl_slice){p->at, (size_t)length};
    p->at += length;
    if (p->literal_count == TL_PENDING_LITERALS) {
        split_literals(p, TL_MAX_WORDS);
        p->literal_count = 0;
    }
    p->literals[p->literal_count++] = *literal;
    return true;
}

static bool read_word(tl_parser *p, tl_slice *word) {
    const int letter = next(p);
    const size_t index = (size_t)(letter - (is_upper(letter) ? 'A' : 'a'));
    if (index >= p->word_count)
        split_literals(p, index + 1);
    if (index >= p->word_count)
        return false;
    *word = p->words[index];
    return true;
}

static bool join(tl_parser *p, const tl_slice *pieces, size_t count, tl_slice *whole) {
    size_t length = 0;
    for (size_t i = 0; i < count; i++)
        length += pieces[i].length;
    char *text = length && spend(p, length) ? tl_arena_alloc(p->arena, length) : NULL;
    if (!text)
        return false;
    char *at = text;
    for (size_t i = 0; i < count; i++) {
        memcpy(at, pieces[i].text, pieces[i].length);
        at += pieces[i].length;
    }
    *whole = (tl_slice){text, length};
    return true;
}

/// Literals and earlier words. The last word is a capital, and a literal or "0" follows it.
static bool read_composed(tl_parser *p, tl_slice *whole) {
    tl_slice pieces[INLINE_PIECES];
    size_t count = 0;
    for (bool last_word = false, done = false; !done && !take(p, '0'); count++) {
        if (count == INLINE_PIECES) {
            if (!join(p, pieces, count, &pieces[0]))
                return false;
            count = 1;
        }
        const int letter = peek(p);
        done = last_word;
        const bool is_word = !last_word && (is_upper(letter) || is_lower(letter));
        if (!(is_word ? read_word(p, &pieces[count]) : read_literal(p, &pieces[count])))
            return false;
        last_word = is_upper(letter);
    }
    return join(p, pieces, count, whole);
}

static bool read_punycode(tl_parser *p, tl_slice *name) {
    const int length = read_natural(p);
    take(p, '_');
    if (length <= 0 || length > p->end - p->at)
        return false;
    name->length = (size_t)length;
    name->text = tl_punycode_decode(p->arena, p->at, &name->length);
    p->at += length;
    return name->text && name->length;
}

const tl_node *tl_parse_identifier(tl_parser *p) {
    tl_slice name;
    if (!(!take(p, '0') ? read_literal(p, &name) : take(p, '0') ? read_punycode(p, &name) : read_composed(p, &name)))
        return NULL;
    return remember(p, with_text(leaf(p, TL_NODE_IDENTIFIER), name.text, name.length));
}

const tl_node *tl_parse_operator_name(tl_parser *p) {
    static const char characters[] = "& @/= >    <*!|+?%-~   ^ .";
    const tl_node *name = pop(p, TL_NODE_IDENTIFIER);
    const int fixity = next(p);
    char *text = name && spend(p, name->length) ? tl_arena_copy(p->arena, name->text, name->length) : NULL;
    if (!text || (fixity != 'i' && fixity != 'p' && fixity != 'P'))
        return NULL;
    for (size_t i = 0; i < name->length; i++) {
        if ((unsigned char)text[i] >= 0x80)
            continue;
        if (!is_lower(text[i]) || characters[text[i] - 'a'] == ' ')
            return NULL;
        text[i] = characters[text[i] - 'a'];
    }
    return with_variant(with_text(leaf(p, TL_NODE_OPERATOR), text, name->length), fixity == 'i'   ? TL_FIXITY_INFIX
                                                                                  : fixity == 'p' ? TL_FIXITY_PREFIX
                                                                                                  : TL_FIXITY_POSTFIX);
}

const tl_node *tl_parse_discriminator(tl_parser *p) {
    const int letter = peek(p);
    if (take(p, 'L') || take(p, 'l')) {
        const tl_node *file = pop(p, TL_NODE_IDENTIFIER);
        const bool named = letter == 'L';
        tl_node *name = BUILD(p, TL_NODE_PRIVATE_NAME, named, named ? pop_name(p) : NULL);
        return file ? with_text(name, file->text, file->length) : NULL;
    }
    if ((letter >= 'a' && letter <= 'j') || (letter >= 'A' && letter <= 'J'))
        return with_variant(wrap(p, TL_NODE_RELATED_NAME, pop_name(p)), next(p));
    return with_number(wrap(p, TL_NODE_LOCAL_NAME, pop_name(p)), read_index(p));
}
