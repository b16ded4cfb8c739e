// A library to preload. It sends every function of one image through a thunk that passes the call on, before the
// program starts, and says how that went.
//
//     PATCH_IMAGE     part of the image's path; the executable if unset
//     PATCH_MODULE    also count the functions whose symbols have this in them
//     PATCH_THREADS   have another thread meanwhile
//     PATCH_VERBOSE   list the refusals
#include "image/live.h"
#include "patch/thunk.h"
#include "patch/transaction.h"

#include <pthread.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

typedef struct function {
    tl_image_symbol symbol;
    tl_entry *entry;
} function;

static TL_ARRAY(function) functions;
static talon_error error;

static void require(bool holds) {
    if (!holds) {
        fprintf(stderr, "%s\n", error.message);
        _exit(1);
    }
}

static int compare_addresses(const void *left, const void *right) {
    const function *a = left, *b = right;
    return (a->symbol.address > b->symbol.address) - (a->symbol.address < b->symbol.address);
}

static void list_functions(const tl_image *image) {
    tl_image_symbol symbol;
    for (tl_symbol_iterator at = tl_symbols_begin(image, TALON_SYMBOLS_DEFINED); tl_symbols_next(&at, &symbol);)
        if (symbol.is_function && symbol.size)
            require(TL_PUSH(&functions, (function){symbol, NULL}));
    qsort(functions.items, functions.count, sizeof *functions.items, compare_addresses);
    size_t kept = 0;
    for (size_t i = 0; i < functions.count; i++)
        if (!kept || functions.items[kept - 1].symbol.address != functions.items[i].symbol.address)
            functions.items[kept++] = functions.items[i];
    functions.count = kept;
}

static void queue(tl_transaction *transaction, function *f) {
    const void *address = (const void *)f->symbol.address;
    if (tl_entry_prepare(address, f->symbol.size, &f->entry, &error) != TALON_OK) {
        require(error.status == TALON_ERROR_UNPATCHABLE);
        if (getenv("PATCH_VERBOSE"))
            fprintf(stderr, "%s: %s\n", f->symbol.name, error.message);
        return;
    }
    tl_thunk thunk;
    require(tl_thunk_allocate(address, &thunk, &error) == TALON_OK);
    *(const void **)thunk.record = tl_entry_original(f->entry);
    tl_transaction_arm(transaction, f->entry, thunk.code);
}

/// What this thread has had of a core, in nanoseconds.
static uint64_t own_time(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static void *rest(void *unused) {
    pause();
    return unused;
}

static void report(const uint8_t *before, tl_range text, uint64_t prepare_ns, uint64_t commit_ns) {
    const char *module = getenv("PATCH_MODULE");
    size_t patched = 0, own = 0, own_patched = 0;
    for (const function *f = functions.items; f < functions.items + functions.count; f++) {
        // It counts only if its bytes are seen to have changed.
        const bool changed =
            f->entry && (!tl_range_contains(text, f->symbol.address) ||
                         memcmp(before + (f->symbol.address - text.start), (const void *)f->symbol.address, 16) != 0);
        const bool is_own = module && strstr(f->symbol.name, module);
        patched += changed;
        own += is_own;
        own_patched += is_own && changed;
    }
    fprintf(stderr, "functions=%zu patched=%zu own=%zu own_patched=%zu prepare_ns=%zu commit_ns=%zu\n", functions.count,
            patched, own, own_patched, (size_t)prepare_ns, (size_t)commit_ns);
}

static void set_all(bool armed) {
    tl_transaction transaction = {0};
    for (function *f = functions.items; f < functions.items + functions.count; f++) {
        if (armed)
            queue(&transaction, f);
        else if (f->entry)
            tl_transaction_disarm(&transaction, f->entry);
    }
    require(tl_transaction_commit(&transaction, &error) == TALON_OK);
}

__attribute__((constructor)) static void patch_everything(void) {
    require(tl_images_refresh(&error) == TALON_OK);
    const tl_image *image = tl_images_next(NULL);
    for (const char *name = getenv("PATCH_IMAGE"); name && image && !strstr(image->path, name);)
        image = tl_images_next(image);
    require(image);
    list_functions(image);
    const tl_range text = tl_image_section(image, TL_SECTION_TEXT);
    uint8_t *before = malloc(text.size + 16);
    require(before);
    memcpy(before, (const void *)text.start, text.size + 16);
    pthread_t thread;
    require(!getenv("PATCH_THREADS") || pthread_create(&thread, NULL, rest, NULL) == 0);

    tl_transaction transaction = {0};
    const uint64_t start = own_time();
    for (size_t i = 0; i < functions.count; i++)
        queue(&transaction, &functions.items[i]);
    const uint64_t prepared = own_time();
    require(tl_transaction_commit(&transaction, &error) == TALON_OK);
    report(before, text, prepared - start, own_time() - prepared);

    set_all(false);
    strcpy(error.message, "removal did not restore every byte");
    require(memcmp(before, (const void *)text.start, text.size) == 0);
    free(before);
    set_all(true);
}
