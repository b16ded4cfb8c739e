// Swift's calling convention as inline assembly, since gcc has no attribute for it. Each sequence binds just the
// registers that its calls use, so that after inlining a call costs what it does in Swift.
#include "header/header.h"

#include <string.h>

enum {
    MAX_REGISTERS = 24,
    RESULT_REGISTERS = 4,
    WORD = 8,
    RED_ZONE = 128,
};

typedef struct cpu {
    const char *arguments[9], *results[RESULT_REGISTERS]; ///< Null ends the arguments.
    const char *floating;                                 ///< The prefix of a vector register.
    const char *self, *error, *indirect, *code, *rest;
    const char *scratch[16]; ///< All else that a call changes, but vector registers.
} cpu;

static const cpu cpus[] = {
    [TALON_CPU_X86_64] = {{"rdi", "rsi", "rdx", "rcx", "r8", "r9"},
                          {"rax", "rdx", "rcx", "r8"},
                          "xmm",
                          "r13",
                          "r12",
                          "rax",
                          "r11",
                          "r10",
                          {"r10", "r15"}},
    [TALON_CPU_ARM64] = {{"x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7"},
                         {"x0", "x1", "x2", "x3"},
                         "v",
                         "x20",
                         "x21",
                         "x8",
                         "x9",
                         "x10",
                         {"x8", "x10", "x11", "x12", "x13", "x14", "x15", "x16", "x17", "x30"}},
};

typedef struct operand {
    const char *name;   ///< Of the register, and of its variable.
    const char *input;  ///< What it is loaded from, or null.
    const char *output; ///< Where it is stored, or null.
    bool is_float, is_preserved;
} operand;

typedef struct operands {
    operand items[MAX_REGISTERS];
    size_t count;
} operands;

static operand *find(operands *operands, const char *name) {
    for (size_t i = 0; i < operands->count; i++)
        if (strcmp(operands->items[i].name, name) == 0)
            return &operands->items[i];
    return NULL;
}

static operand *use(operands *operands, const char *name) {
    operand *found = find(operands, name);
    if (!found)
        *(found = &operands->items[operands->count++]) = (operand){.name = name};
    return found;
}

static void use_all(operands *operands, const cpu *cpu, shape shape) {
    for (uint32_t i = 0; i < shape.general && i < SEQUENCE_GENERAL_OPERANDS; i++)
        use(operands, cpu->arguments[i])->input = header_format("r->general[%u]", i);
    for (uint32_t i = 0; i < RESULT_REGISTERS; i++) {
        use(operands, cpu->results[i])->output = header_format("r->general[%u]", i);
        operand *vector = use(operands, header_format("%s%u", cpu->floating, i));
        vector->is_float = true;
        vector->output = header_format("r->floating[%u]", i);
        vector->input = i < shape.floating ? vector->output : NULL;
    }
    use(operands, cpu->code)->input = "code";
    if (shape.has_self)
        *use(operands, cpu->self) = (operand){.name = cpu->self, .input = "r->self", .is_preserved = true};
    if (shape.has_indirect)
        use(operands, cpu->indirect)->input = "r->indirect";
    if (shape.throws)
        *use(operands, cpu->error) = (operand){.name = cpu->error, .input = "0", .output = "r->error"};
    if (shape_has_rest(shape))
        use(operands, cpu->rest)->input = "(uintptr_t)rest";
}

/// The compiler does not know that this is a call, so the stack may be misaligned, with live data just below it.
static void put_x86_64_call(FILE *out, shape shape) {
    fprintf(out, "        \"movq %%%%rsp, %%%%r15\\n\\tsubq $%u, %%%%rsp\\n\\tandq $-16, %%%%rsp\\n\\t\"\n",
            RED_ZONE + shape.stack_words * WORD);
    for (uint32_t i = 0; i < shape.stack_words; i++)
        fprintf(out, "        \"movq %u(%%%%r10), %%%%xmm8\\n\\tmovq %%%%xmm8, %u(%%%%rsp)\\n\\t\"\n",
                (REST_STACK + i) * WORD, i * WORD);
    for (uint32_t i = SEQUENCE_FLOAT_OPERANDS; i < shape.floating; i++)
        fprintf(out, "        \"movq %u(%%%%r10), %%%%xmm%u\\n\\t\"\n", (i - SEQUENCE_FLOAT_OPERANDS) * WORD, i);
    fputs("        \"callq *%%r11\\n\\tmovq %%r15, %%rsp\"\n", out);
}

static void put_arm64_call(FILE *out, shape shape) {
    const uint32_t stack_size = (shape.stack_words + 1) / 2 * 2 * WORD;
    if (stack_size)
        fprintf(out, "        \"sub sp, sp, #%u\\n\\t\"\n", stack_size);
    for (uint32_t i = 0; i < shape.stack_words; i++)
        fprintf(out, "        \"ldr x11, [x10, #%u]\\n\\tstr x11, [sp, #%u]\\n\\t\"\n", (REST_STACK + i) * WORD,
                i * WORD);
    for (uint32_t i = SEQUENCE_FLOAT_OPERANDS; i < shape.floating; i++)
        fprintf(out, "        \"ldr d%u, [x10, #%u]\\n\\t\"\n", i, (i - SEQUENCE_FLOAT_OPERANDS) * WORD);
    for (uint32_t i = SEQUENCE_GENERAL_OPERANDS; i < shape.general; i++)
        fprintf(out, "        \"ldr x%u, [x10, #%u]\\n\\t\"\n", i,
                (REST_GENERAL + i - SEQUENCE_GENERAL_OPERANDS) * WORD);
    fputs("        \"blr x9", out);
    if (stack_size)
        fprintf(out, "\\n\\tadd sp, sp, #%u", stack_size);
    fputs("\"\n", out);
}

static void put_constraints(FILE *out, const operands *operands, bool preserved) {
    const char *separator = "";
    fputs("        :", out);
    for (size_t i = 0; i < operands->count; i++) {
        const operand *each = &operands->items[i];
        if (each->is_preserved != preserved)
            continue;
        const char *access = preserved ? "" : each->input ? "+" : "=";
        if (each->is_float)
            fprintf(out, "%s \"%s\" TALON_SWIFT_FLOAT(%s)", separator, access, each->name);
        else
            fprintf(out, "%s \"%sr\"(%s)", separator, access, each->name);
        separator = ",";
    }
    fputc('\n', out);
}

static void put_clobbers(FILE *out, operands *operands, const cpu *cpu) {
    fputs("        : ", out);
    for (const char *const *name = cpu->arguments; *name; name++)
        if (!find(operands, *name))
            fprintf(out, "\"%s\", ", *name);
    for (const char *const *name = cpu->scratch; *name; name++)
        if (!find(operands, *name))
            fprintf(out, "\"%s\", ", *name);
    fputs("TALON_SWIFT_CLOBBERS);\n", out);
}

static void put_sequence(FILE *out, const char *name, talon_cpu kind, shape shape, operands *operands) {
    fprintf(out, "\n#ifndef TALON_SWIFT_HAS_%s\n#define TALON_SWIFT_HAS_%s\n", name, name);
    fprintf(out, "TALON_SWIFT_ALWAYS_INLINE void talon_swift_%s(uintptr_t code, talon_swift_registers *r%s) {\n", name,
            shape_has_rest(shape) ? ", const uint64_t *rest" : "");
    // Nothing that could be a call may come between filling a register and using it, so all is loaded first.
    for (size_t i = 0; i < operands->count; i++) {
        const operand *each = &operands->items[i];
        if (each->input)
            fprintf(out,
                    each->is_float ? "    const double in_%s = talon_swift_double(%s);\n"
                                   : "    const uint64_t in_%s = %s;\n",
                    each->name, each->input);
    }
    fputs("    TALON_SWIFT_KEEP_FRAME;\n", out);
    for (size_t i = 0; i < operands->count; i++) {
        const operand *each = &operands->items[i];
        fprintf(out, "    register %s %s __asm__(\"%s\")%s%s;\n", each->is_float ? "double" : "uint64_t", each->name,
                each->name, each->input ? " = in_" : "", each->input ? each->name : "");
    }
    fputs("    __asm__ volatile(\n", out);
    (kind == TALON_CPU_X86_64 ? put_x86_64_call : put_arm64_call)(out, shape);
    put_constraints(out, operands, false);
    put_constraints(out, operands, true);
    put_clobbers(out, operands, &cpus[kind]);
    for (int stores = 0; stores < 2; stores++) {
        for (const operand *each = operands->items; each < operands->items + operands->count; each++) {
            if (each->output && !stores)
                fprintf(out, "    const %s out_%s = %s;\n", each->is_float ? "double" : "uint64_t", each->name,
                        each->name);
            else if (each->output)
                fprintf(out, each->is_float ? "    %s = talon_swift_word(&out_%s, 0, 8);\n" : "    %s = out_%s;\n",
                        each->output, each->name);
        }
    }
    fputs("}\n#endif\n", out);
}

const char *header_sequence(header *header, shape shape) {
    const char *name =
        header_format("call_%u_%u%s%s%s%s", shape.general, shape.floating,
                      shape.stack_words ? header_format("_%u", shape.stack_words) : "", shape.has_self ? "_self" : "",
                      shape.has_indirect ? "_indirect" : "", shape.throws ? "_throws" : "");
    void **known = table_entry(&header->shapes, name);
    if (!*known) {
        operands operands = {.count = 0};
        use_all(&operands, &cpus[header->info->cpu], shape);
        put_sequence(header->sequences.stream, name, header->info->cpu, shape, &operands);
        *known = (void *)header_format("talon_swift_%s", name);
    }
    return *known;
}
