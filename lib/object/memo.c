#include "object/memo.h"

#include "base/map.h"

#include <stdlib.h>
#include <string.h>

enum {
    CHAIN_COUNT = 4096
};

typedef struct memo {
    struct memo *next;
    tl_memo_search *search;
    const talon_type *type;
    const char *name; ///< It follows the meaning.
    uint64_t meaning[];
} memo;

static memo *chains[CHAIN_COUNT];

talon_status tl_memo_get(tl_memo_search *search, size_t size, const talon_type *type, const char *name,
                         const void **meaning, talon_error *error) {
    const size_t length = strlen(name);
    memo **chain = &chains[(tl_hash(name, length) + (uintptr_t)type / sizeof(void *)) % CHAIN_COUNT];
    memo *known = __atomic_load_n(chain, __ATOMIC_ACQUIRE);
    while (known && (known->type != type || known->search != search || strcmp(known->name, name) != 0))
        known = known->next;
    if (!known) {
        known = malloc(sizeof *known + size + length + 1);
        if (!known)
            return tl_fail_memory(error);
        const talon_status status = search(type, name, known->meaning, error);
        if (status != TALON_OK) {
            free(known);
            return status;
        }
        known->search = search;
        known->type = type;
        known->name = memcpy((char *)known->meaning + size, name, length + 1);
        known->next = __atomic_load_n(chain, __ATOMIC_RELAXED);
        while (!__atomic_compare_exchange_n(chain, &known->next, known, true, __ATOMIC_RELEASE, __ATOMIC_RELAXED))
            continue;
    }
    *meaning = known->meaning;
    return TALON_OK;
}
