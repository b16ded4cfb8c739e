#include "hook/stub_library.h"

#ifdef __ELF__

#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef __x86_64__
#define OWN_MACHINE EM_X86_64
#else
#define OWN_MACHINE EM_AARCH64
#endif

enum {
    SEGMENT_COUNT = 3,
    DYNAMIC_COUNT = 7,
    HASH_HEADER_WORDS = 2
};

/// The file is one segment: this, the symbols, the hash table, and the strings.
typedef struct stub_start {
    Elf64_Ehdr header;
    Elf64_Phdr segments[SEGMENT_COUNT];
    Elf64_Dyn dynamic[DYNAMIC_COUNT];
} stub_start;

typedef struct stub_layout {
    size_t symbol_count; ///< With the null symbol. It is also the number of buckets.
    size_t symbols, hash, strings, size;
} stub_layout;

/// The hash of DT_HASH tables, as the System V ABI defines it.
static uint32_t elf_hash(const char *name) {
    uint32_t hash = 0;
    for (; *name; name++) {
        hash = (hash << 4) + (unsigned char)*name;
        hash = (hash ^ ((hash >> 24) & 0xf0)) & 0x0fffffff;
    }
    return hash;
}

static stub_layout lay_out(const char *soname, const tl_definition *definitions, size_t count) {
    stub_layout layout = {.symbol_count = count + 1, .symbols = sizeof(stub_start)};
    layout.hash = layout.symbols + layout.symbol_count * sizeof(Elf64_Sym);
    layout.strings = layout.hash + (HASH_HEADER_WORDS + 2 * layout.symbol_count) * sizeof(uint32_t);
    layout.size = layout.strings + 1 + strlen(soname) + 1;
    for (size_t i = 0; i < count; i++)
        layout.size += strlen(definitions[i].name) + 1;
    return layout;
}

static stub_start make_start(const stub_layout *layout, bool has_soname) {
    const size_t dynamic = offsetof(stub_start, dynamic), dynamic_size = DYNAMIC_COUNT * sizeof(Elf64_Dyn);
    return (stub_start){
        .header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                   .e_type = ET_DYN,
                   .e_machine = OWN_MACHINE,
                   .e_version = EV_CURRENT,
                   .e_phoff = offsetof(stub_start, segments),
                   .e_ehsize = sizeof(Elf64_Ehdr),
                   .e_phentsize = sizeof(Elf64_Phdr),
                   .e_phnum = SEGMENT_COUNT},
        .segments = {{PT_LOAD, PF_R | PF_W, 0, 0, 0, layout->size, layout->size, (uint64_t)getpagesize()},
                     {PT_DYNAMIC, PF_R | PF_W, dynamic, dynamic, dynamic, dynamic_size, dynamic_size, sizeof(uint64_t)},
                     // Without this the loader would make every stack executable.
                     {.p_type = PT_GNU_STACK, .p_flags = PF_R | PF_W}},
        .dynamic = {{DT_SYMTAB, {layout->symbols}},
                    {DT_SYMENT, {sizeof(Elf64_Sym)}},
                    {DT_HASH, {layout->hash}},
                    {DT_STRTAB, {layout->strings}},
                    {DT_STRSZ, {layout->size - layout->strings}},
                    {has_soname ? DT_SONAME : DT_NULL, {1}}},
    };
}

static void fill(char *file, const stub_layout *layout, const char *soname, const tl_definition *definitions) {
    *(stub_start *)file = make_start(layout, *soname);
    Elf64_Sym *symbols = (Elf64_Sym *)(file + layout->symbols);
    const uint32_t count = (uint32_t)layout->symbol_count;
    uint32_t *hash = (uint32_t *)(file + layout->hash), *buckets = hash + HASH_HEADER_WORDS, *chain = buckets + count;
    hash[0] = hash[1] = count;
    char *const strings = file + layout->strings, *next = stpcpy(strings + 1, soname) + 1;
    for (uint32_t i = 1; i < count; i++) {
        const tl_definition *definition = &definitions[i - 1];
        symbols[i] = (Elf64_Sym){.st_name = (uint32_t)(next - strings),
                                 .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_NOTYPE),
                                 .st_shndx = SHN_ABS,
                                 .st_value = definition->address};
        next = stpcpy(next, definition->name) + 1;
        uint32_t *bucket = &buckets[elf_hash(definition->name) % count];
        chain[i] = *bucket;
        *bucket = i;
    }
}

static talon_status load_bytes(const char *bytes, size_t size, talon_error *error) {
    const char *chosen = getenv("TMPDIR"), *folder = chosen && *chosen ? chosen : "/tmp";
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/talon-names-XXXXXX", folder);
    const int file = mkostemp(path, O_CLOEXEC);
    if (file < 0)
        return tl_fail_errno(error, "cannot make a file in %s (TMPDIR chooses the folder)", folder);
    talon_status status = TALON_OK;
    for (size_t done = 0; done < size && status == TALON_OK;) {
        const ssize_t written = write(file, bytes + done, size - done);
        if (written < 0)
            status = tl_fail_errno(error, "cannot write %s", path);
        done += (size_t)written;
    }
    close(file);
    if (status == TALON_OK && !dlopen(path, RTLD_NOW | RTLD_GLOBAL | RTLD_NODELETE))
        status = tl_fail(error, TALON_ERROR_SYSTEM, "%s", dlerror());
    unlink(path);
    return status;
}

talon_status tl_stub_library_load(const char *soname, const tl_definition *definitions, size_t count,
                                  talon_error *error) {
    const stub_layout layout = lay_out(soname, definitions, count);
    char *file = calloc(1, layout.size);
    if (!file)
        return tl_fail_memory(error);
    fill(file, &layout, soname, definitions);
    const talon_status status = load_bytes(file, layout.size, error);
    free(file);
    return status;
}

#else

talon_status tl_stub_library_load(const char *soname, const tl_definition *definitions, size_t count,
                                  talon_error *error) {
    (void)soname, (void)definitions, (void)count;
    return tl_fail(error, TALON_ERROR_UNSUPPORTED,
                   "dyld binds only to names that the program exports; build the program with -enable-testing");
}

#endif
