#include "hook/chain.h"

#include "base/arena.h"
#include "base/map.h"
#include "hook/dispatch.h"
#include "os/threads.h"
#include "patch/thunk.h"

#include <time.h>

// A call can be held up between reading a node and using it. So a retired node rests before it is used again, unless
// so many are resting that memory would grow.
enum {
    REST_MILLISECONDS = 200,
    MOST_RESTING = 2048,
};

/// The retired nodes of one chain that run the same code, oldest first.
struct tl_node_pool {
    const void *code;
    tl_hook_node *oldest, *newest;
    size_t count;
    struct tl_node_pool *next;
};

_Static_assert(sizeof(tl_gate) <= TL_THUNK_RECORD_SIZE && sizeof(tl_link) <= TL_THUNK_RECORD_SIZE, "records fit");

static tl_arena kept;
static tl_map chains;

void *tl_hook_keep(size_t size) {
    return tl_arena_array(&kept, 1, size);
}

static void make_async(tl_gate *gate, uint32_t context_size) {
    gate->async = (tl_async_pointer){(int32_t)((intptr_t)gate->code - (intptr_t)&gate->async), context_size};
    gate->value = &gate->async;
}

talon_status tl_gate_create(tl_chain *chain, const void *near, const void *(*decide)(const tl_detour *, tl_frame *),
                            tl_gate **gate, talon_error *error) {
    tl_thunk thunk;
    TL_TRY(tl_thunk_allocate(near, &thunk, error));
    *gate = thunk.record;
    **gate = (tl_gate){.detour = {chain->original, decide}, .code = thunk.code, .value = thunk.code};
    if (chain->context_size)
        make_async(*gate, chain->context_size);
    TL_PUBLISH((*gate)->chain, chain);
    return TALON_OK;
}

void tl_chain_set_async(tl_chain *chain, uint32_t context_size) {
    if (chain->context_size)
        return;
    make_async(chain->head, context_size);
    TL_PUBLISH(chain->context_size, context_size);
}

static talon_status create(uint64_t key, const tl_chain *model, const void *near, tl_chain **chain,
                           talon_error *error) {
    *chain = tl_map_reserve(&chains, 1) ? tl_hook_keep(sizeof **chain) : NULL;
    if (!*chain)
        return tl_fail_memory(error);
    **chain = *model;
    TL_TRY(tl_gate_create(*chain, near, tl_dispatch_head, &(*chain)->head, error));
    tl_map_put(&chains, key, (uintptr_t)*chain);
    return TALON_OK;
}

talon_status tl_chain_of_entry(const void *function, size_t size, tl_chain **chain, talon_error *error) {
    tl_entry *entry;
    TL_TRY(tl_entry_prepare(function, size, &entry, error));
    *chain = tl_map_get(&chains, (uintptr_t)entry);
    if (*chain)
        return TALON_OK;
    const tl_chain model = {.function = (uintptr_t)function, .original = tl_entry_original(entry), .entry = entry};
    return create((uintptr_t)entry, &model, function, chain, error);
}

talon_status tl_chain_of_slots(const void *function, const tl_slots *slots, tl_chain **chain, talon_error *error) {
    const uint64_t identity[] = {slots->owner, slots->method};
    const uint64_t key = tl_hash(identity, sizeof identity);
    *chain = tl_map_get(&chains, key);
    return *chain ? TALON_OK : create(key, &(tl_chain){.original = function, .slots = *slots}, NULL, chain, error);
}

talon_status tl_chain_of_port(tl_port *port, tl_chain **chain, talon_error *error) {
    const tl_chain model = {.original = port->original, .port = port, .receiver = TL_RECEIVER_FIRST_ARGUMENT};
    *chain = tl_map_get(&chains, (uintptr_t)port);
    return *chain ? TALON_OK : create((uintptr_t)port, &model, NULL, chain, error);
}

void tl_chains_each_armed(void (*visit)(tl_address function, void *context), void *context) {
    tl_lock();
    for (size_t i = 0; i < chains.capacity; i++) {
        const tl_chain *chain = (const tl_chain *)chains.entries[i].value;
        if (chains.entries[i].key && chain->armed_for)
            visit(chain->function, context);
    }
    tl_unlock();
}

static uint64_t milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

static struct tl_node_pool *pool_for(tl_chain *chain, const void *code) {
    struct tl_node_pool *pool = chain->pools;
    while (pool && pool->code != code)
        pool = pool->next;
    if (!pool && (pool = tl_hook_keep(sizeof *pool))) {
        *pool = (struct tl_node_pool){.code = code, .next = chain->pools};
        chain->pools = pool;
    }
    return pool;
}

static tl_hook_node *take_rested(struct tl_node_pool *pool) {
    tl_hook_node *node = pool->oldest;
    if (!node || (pool->count < MOST_RESTING && milliseconds() - node->retired_at < REST_MILLISECONDS))
        return NULL;
    pool->oldest = node->next_retired;
    pool->count--;
    TL_PUBLISH(node->chain->version, node->chain->version + 1);
    return node;
}

void tl_hook_node_retire(tl_hook_node *node) {
    struct tl_node_pool *pool = pool_for(node->chain, node->link ? node->link->code : node->replacement);
    tl_lifetime_end(&node->only_object);
    node->is_leaving = false;
    node->retired_at = milliseconds();
    node->next_retired = NULL;
    *(pool->oldest ? &pool->newest->next_retired : &pool->oldest) = node;
    pool->newest = node;
    pool->count++;
}

static talon_status make_node(tl_chain *chain, tl_replacement *replacement, const void *code, tl_hook_node **node,
                              talon_error *error) {
    *node = tl_hook_keep(sizeof **node);
    if (!*node)
        return tl_fail_memory(error);
    **node = (tl_hook_node){.chain = chain, .replacement = replacement};
    if (replacement)
        return TALON_OK;
    tl_thunk thunk;
    TL_TRY(tl_thunk_allocate(NULL, &thunk, error));
    (*node)->link = thunk.record;
    (*node)->link_code = thunk.code;
    *(*node)->link = (tl_link){.code = code, .next = chain->original};
    return TALON_OK;
}

talon_status tl_hook_node_create(tl_chain *chain, tl_replacement *replacement, const tl_link_spec *spec,
                                 tl_hook_node **created, talon_error *error) {
    const void *code = replacement ? (const void *)replacement : tl_pointer_strip(spec->code);
    struct tl_node_pool *pool = pool_for(chain, code);
    if (!pool)
        return tl_fail_memory(error);
    tl_hook_node *node = take_rested(pool);
    if (!node)
        TL_TRY(make_node(chain, replacement, code, &node, error));
    if (!node->gate && (replacement || spec->only_class || spec->only_object)) {
        const talon_status status = tl_gate_create(chain, NULL, tl_dispatch_node, &node->gate, error);
        if (status != TALON_OK) {
            tl_hook_node_retire(node);
            return status;
        }
        TL_PUBLISH(node->gate->user, node);
        node->gate->detour.code = TL_CODE(tl_detour_enter);
    }
    for (size_t i = 0; node->link && i < TL_LINK_DATA_WORDS; i++)
        TL_PUBLISH(node->link->data[i], spec->data[i]);
    TL_PUBLISH(node->only_class, spec->only_class);
    tl_lifetime_begin(&node->only_object, spec->only_object, !chain->port);
    *created = node;
    return TALON_OK;
}

static bool is_plain_link(const tl_hook_node *node) {
    return node->link && !node->only_class && !node->only_object.object;
}

/// Where a link goes on to when `node` is the next in the chain.
static const void *way_into(const tl_chain *chain, const tl_hook_node *node) {
    return !node ? chain->original : is_plain_link(node) ? node->link_code : node->gate->code;
}

void tl_chain_insert(tl_hook_node *node) {
    tl_hook_node **place = &node->chain->top;
    while (*place && (*place)->order > node->order)
        place = &(*place)->below;
    const bool swaps = *place && (*place)->order == node->order && (*place)->is_leaving;
    TL_PUBLISH(node->below, swaps ? (*place)->below : *place);
    if (node->link)
        TL_PUBLISH(node->link->next, way_into(node->chain, node->below));
    TL_PUBLISH(*place, node);
}

const void *tl_hook_node_shortcut(const tl_hook_node *alone) {
    if (!alone || alone->only_class || alone->only_object.object)
        return NULL;
    const tl_replacement *replacement = alone->replacement;
    const bool is_simple = replacement && !replacement->needs_gate && !replacement->calls_virtually &&
                           replacement->context_size <= alone->chain->context_size;
    return is_simple ? replacement->body : NULL;
}

static const void *head_destination(const tl_chain *chain) {
    const tl_hook_node *top = chain->top;
    if (!top)
        return chain->original;
    for (const tl_hook_node *node = top; node; node = node->below)
        if (node->replacement && node->replacement->calls_virtually)
            return TL_CODE(tl_detour_enter);
    if (is_plain_link(top))
        return top->link_code;
    const void *shortcut = tl_hook_node_shortcut(top->below ? NULL : top);
    return shortcut ? shortcut : TL_CODE(tl_detour_enter);
}

void tl_chain_rewire(tl_chain *chain) {
    chain->count = 0;
    for (tl_hook_node **place = &chain->top; *place;) {
        if ((*place)->is_leaving) {
            TL_PUBLISH(*place, (*place)->below);
            continue;
        }
        chain->count++;
        place = &(*place)->below;
    }
    for (const tl_hook_node *node = chain->top; node; node = node->below)
        if (node->link)
            TL_PUBLISH(node->link->next, way_into(chain, node->below));
    for (tl_exit *exit = chain->exits; exit; exit = exit->next)
        TL_PUBLISH(exit->gate->detour.code, tl_exit_destination(exit));
    TL_PUBLISH(chain->head->detour.code, head_destination(chain));
    if (chain->port)
        chain->port->redirect(chain->port, chain->top ? chain->head->code : NULL);
}
