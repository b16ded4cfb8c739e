// What every generated header begins with. Guards let a program include several.
#include "header/header.h"

void header_put_type_prelude(FILE *out) {
    fputs("#include <stdbool.h>\n"
          "#include <stddef.h>\n"
          "#include <stdint.h>\n"
          "\n"
          "#ifndef TALON_SWIFT_TYPES\n"
          "#define TALON_SWIFT_TYPES\n"
          "// A String. As a String?, all zeros is nil.\n"
          "typedef struct talon_swift_string {\n"
          "    uint64_t words[2];\n"
          "} talon_swift_string;\n"
          "#endif\n\n",
          out);
}

static void put_x86_64(FILE *out, const char *prefix) {
    fprintf(out,
            "#define TALON_SWIFT_LOAD(name) \"movq \\\"%s\" name \"\\\"@GOTPCREL(%%%%rip), %%0\"\n"
            "#define TALON_SWIFT_FLOAT \"x\"\n"
            "#ifdef __AVX512F__\n"
            "#define TALON_SWIFT_MORE_CLOBBERS \\\n"
            "    \"xmm16\", \"xmm17\", \"xmm18\", \"xmm19\", \"xmm20\", \"xmm21\", \"xmm22\", \"xmm23\", \"xmm24\", "
            "\"xmm25\", \\\n"
            "    \"xmm26\", \"xmm27\", \"xmm28\", \"xmm29\", \"xmm30\", \"xmm31\", \"k0\", \"k1\", \"k2\", \"k3\", "
            "\"k4\", \"k5\", \"k6\", \"k7\",\n"
            "#else\n"
            "#define TALON_SWIFT_MORE_CLOBBERS\n"
            "#endif\n"
            "#define TALON_SWIFT_CLOBBERS \\\n"
            "    \"xmm4\", \"xmm5\", \"xmm6\", \"xmm7\", \"xmm8\", \"xmm9\", \"xmm10\", \"xmm11\", \"xmm12\", "
            "\"xmm13\", \"xmm14\", \"xmm15\", \\\n"
            "    \"st\", \"st(1)\", \"st(2)\", \"st(3)\", \"st(4)\", \"st(5)\", \"st(6)\", \"st(7)\", "
            "TALON_SWIFT_MORE_CLOBBERS \"cc\", \"memory\"\n",
            prefix);
}

/// Apple reserves x18. A call keeps only the low halves of v8 to v15, which a compiler cannot be told.
static void put_arm64(FILE *out, bool is_apple) {
    fputs(is_apple
              ? "#define TALON_SWIFT_LOAD(name) \"adrp %0, \\\"_\" name \"\\\"@GOTPAGE\\n\\tldr %0, [%0, \\\"_\" name "
                "\"\\\"@GOTPAGEOFF]\"\n"
              : "#define TALON_SWIFT_LOAD(name) \"adrp %0, :got:\" name \"\\n\\tldr %0, [%0, :got_lo12:\" name \"]\"\n",
          out);
    fputs("#define TALON_SWIFT_FLOAT \"w\"\n#define TALON_SWIFT_CLOBBERS", out);
    for (int i = SEQUENCE_FLOAT_OPERANDS; i < 32; i++)
        fprintf(out, "%s\"v%d\",", i % 14 == SEQUENCE_FLOAT_OPERANDS ? " \\\n    " : " ", i);
    fprintf(out, " \\\n    %s\"cc\", \"memory\"\n", is_apple ? "" : "\"x18\", ");
}

static const char calls[] =
    "#define TALON_SWIFT_ALWAYS_INLINE static inline __attribute__((always_inline))\n"
    "// With a frame pointer, backtraces stay right while a call has the stack pointer moved.\n"
    "#define TALON_SWIFT_KEEP_FRAME __asm__ volatile(\"\" : : \"r\"(__builtin_frame_address(0)))\n"
    "// The address of a symbol. Only a function that the program uses needs its symbols at link time.\n"
    "#define TALON_SWIFT_SYMBOL(name) \\\n"
    "    __extension__({ uintptr_t talon_swift_address; __asm__(TALON_SWIFT_LOAD(name) : \"=r\"(talon_swift_address)); "
    "talon_swift_address; })\n"
    "#define TALON_SWIFT_C(result, name, ...) ((result (*)(__VA_ARGS__))TALON_SWIFT_SYMBOL(name))\n"
    "\n"
    "typedef struct talon_swift_registers {\n"
    "    uint64_t general[6], floating[4], self, indirect, error;\n"
    "} talon_swift_registers;\n"
    "\n"
    "TALON_SWIFT_ALWAYS_INLINE uint64_t talon_swift_word(const void *value, size_t offset, size_t size) {\n"
    "    uint64_t word = 0;\n"
    "    __builtin_memcpy(&word, (const char *)value + offset, size);\n"
    "    return word;\n"
    "}\n"
    "\n"
    "TALON_SWIFT_ALWAYS_INLINE void talon_swift_store(void *value, size_t offset, size_t size, uint64_t word) {\n"
    "    __builtin_memcpy((char *)value + offset, &word, size);\n"
    "}\n"
    "\n"
    "TALON_SWIFT_ALWAYS_INLINE double talon_swift_double(uint64_t word) {\n"
    "    double value;\n"
    "    __builtin_memcpy(&value, &word, sizeof value);\n"
    "    return value;\n"
    "}\n"
    "\n"
    "TALON_SWIFT_ALWAYS_INLINE uintptr_t talon_swift_slot(const void *type, uint64_t offset) {\n"
    "    return talon_swift_word(type, offset, 8);\n"
    "}\n"
    "\n"
    "// The room that a value of a type needs. Give it 16-byte alignment.\n"
    "static inline size_t talon_swift_size_of(const void *type) {\n"
    "    return talon_swift_word(((const void *const *)type)[-1], 64, 8);\n"
    "}\n"
    "\n"
    "// Releases what a value of a type holds.\n"
    "static inline void talon_swift_destroy(const void *type, void *value) {\n"
    "    ((void (*)(void *, const void *))talon_swift_slot(((const void *const *)type)[-1], 8))(value, type);\n"
    "}\n";

static const char runtime[] =
    "\n// The functions from here to the next #endif need libswiftCore at link time.\n"
    "\n"
    "// For an object, and for the array, dictionary or set in a result.\n"
    "static inline void talon_swift_retain(const void *object) {\n"
    "    TALON_SWIFT_C(void *, TALON_SWIFT_RETAIN, const void *)(object);\n"
    "}\n"
    "\n"
    "static inline void talon_swift_release(const void *object) {\n"
    "    TALON_SWIFT_C(void, TALON_SWIFT_RELEASE, const void *)(object);\n"
    "}\n"
    "\n"
    "static inline void talon_swift_error_release(void *error) {\n"
    "    TALON_SWIFT_C(void, \"swift_errorRelease\", void *)(error);\n"
    "}\n"
    "\n"
    "// The metadata of a type, by its mangled name: \"Si\" for Int, \"SS\" for String. Null if there is none.\n"
    "static inline const void *talon_swift_type_named(const char *name) {\n"
    "    return TALON_SWIFT_C(const void *, \"swift_getTypeByMangledNameInContext\", const char *, size_t, void *, "
    "void *)(\n"
    "        name, __builtin_strlen(name), NULL, NULL);\n"
    "}\n"
    "\n"
    "// A String with a copy of some UTF-8. Release it, unless a function consumes it.\n"
    "static inline talon_swift_string talon_swift_string_make(const char *text) {\n"
    "    return TALON_SWIFT_C(talon_swift_string, \"$sSS7cStringSSSPys4Int8VG_tcfC\", const char *)(text);\n"
    "}\n"
    "\n"
    "static inline void talon_swift_string_release(talon_swift_string string) {\n"
    "    TALON_SWIFT_C(void, \"swift_bridgeObjectRelease\", uint64_t)(string.words[1]);\n"
    "}\n"
    "\n"
    "// Copies a String's UTF-8 as snprintf() would, and returns its whole length.\n"
    "static inline size_t talon_swift_string_copy(talon_swift_string string, char *buffer, size_t size) {\n"
    "    const char *array = TALON_SWIFT_C(const char *, \"$sSS11utf8CStrings15ContiguousArrayVys4Int8VGvg\", "
    "talon_swift_string)(string);\n"
    "    const size_t length = talon_swift_word(array, 16, 8) - 1, kept = length < size ? length : size - 1;\n"
    "    if (size) {\n"
    "        __builtin_memcpy(buffer, array + 32, kept);\n"
    "        buffer[kept] = 0;\n"
    "    }\n"
    "    talon_swift_release(array);\n"
    "    return length;\n"
    "}\n";

void header_put_call_prelude(FILE *out, const talon_file_info *file) {
    const bool is_apple = file->format == TALON_FORMAT_MACHO;
    fputs("#ifndef TALON_SWIFT_CALLS\n#define TALON_SWIFT_CALLS\n", out);
    if (file->cpu == TALON_CPU_X86_64)
        put_x86_64(out, is_apple ? "_" : "");
    else
        put_arm64(out, is_apple);
    fprintf(out, "#define TALON_SWIFT_RETAIN \"swift_%s\"\n#define TALON_SWIFT_RELEASE \"swift_%s\"\n",
            is_apple ? "unknownObjectRetain" : "retain", is_apple ? "unknownObjectRelease" : "release");
    fputs(calls, out);
    fprintf(out,
            "\n// The metadata of an object's class.\n"
            "TALON_SWIFT_ALWAYS_INLINE const void *talon_swift_class_of(const void *object) {\n"
            "    return (const void *)(talon_swift_word(object, 0, 8)%s);\n"
            "}\n",
            is_apple ? " & *(const uintptr_t *)TALON_SWIFT_SYMBOL(\"swift_isaMask\")" : "");
    fputs(runtime, out);
    fputs("#endif\n", out);
}
