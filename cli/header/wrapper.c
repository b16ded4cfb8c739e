// One inline function: C parameters into the places that the lowering gives, the call, and the result back.
#include "dump/dump.h"
#include "header/header.h"

#include <inttypes.h>
#include <string.h>

enum {
    WORD = 8,
    BYTE_BITS = 8
};

typedef struct function {
    header *header;
    const wrapper *wrapper;
    const talon_lowering *lowering;
    shape shape;
    table names;
    draft parameters, before, after, notes;
    size_t parameter_count;
    const char *result_type;
} function;

// What C cannot express

static const char *refuse_value(const talon_lowered_value *value) {
    if (value->passing == TALON_PASSING_MIXED)
        return header_format("the elements of %s go partly by address", value->type);
    for (size_t i = 0; i < value->piece_count; i++)
        if (value->pieces[i].size > WORD || value->pieces[i].place.kind == TALON_PLACE_X87)
            return header_format("%s needs a vector or x87 register", value->type);
    return NULL;
}

static const char *refuse(const talon_lowering *lowering) {
    const char *reason =
        lowering->is_async ? "it is async, and needs a task to run in" : refuse_value(&lowering->result);
    if (lowering->stack_size > SEQUENCE_STACK_WORDS * WORD)
        return "it has too many arguments";
    for (size_t i = 0; !reason && i < lowering->parameter_count; i++)
        reason = refuse_value(&lowering->parameters[i]);
    if (!reason && lowering->self_kind == TALON_SELF_KIND_VALUE)
        reason = refuse_value(&lowering->self);
    return !reason && lowering->has_typed_error ? refuse_value(&lowering->typed_error) : reason;
}

// Arguments

static const char *add_parameter(function *function, const char *type, const char *wanted) {
    const char *name = header_claim(&function->names, wanted);
    fprintf(function->parameters.stream, "%s%s", function->parameter_count++ ? ", " : "",
            header_declarator(type, name));
    return name;
}

static uint32_t larger(uint32_t a, uint32_t b) {
    return a > b ? a : b;
}

/// The word that stands for a place, which the call now uses.
static const char *argument_word(shape *shape, talon_place place) {
    switch (place.kind) {
    case TALON_PLACE_GENERAL:
        shape->general = larger(shape->general, place.index + 1);
        return place.index < SEQUENCE_GENERAL_OPERANDS
                   ? header_format("r.general[%u]", place.index)
                   : header_format("rest[%u]", REST_GENERAL + place.index - SEQUENCE_GENERAL_OPERANDS);
    case TALON_PLACE_VECTOR:
        shape->floating = larger(shape->floating, place.index + 1);
        return place.index < SEQUENCE_FLOAT_OPERANDS ? header_format("r.floating[%u]", place.index)
                                                     : header_format("rest[%u]", place.index - SEQUENCE_FLOAT_OPERANDS);
    case TALON_PLACE_STACK:
        shape->stack_words = larger(shape->stack_words, place.index / WORD + 1);
        return header_format("rest[%u]", REST_STACK + place.index / WORD);
    case TALON_PLACE_INDIRECT: shape->has_indirect = true; return "r.indirect";
    default: shape->has_self = true; return "r.self";
    }
}

static void pass_pointer(function *function, talon_place place, const char *pointer) {
    fprintf(function->before.stream, "    %s = (uintptr_t)%s;\n", argument_word(&function->shape, place), pointer);
}

/// `address` is an expression for where the value is.
static void pass_value(function *function, const talon_lowered_value *value, const char *address) {
    if (value->passing == TALON_PASSING_INDIRECT)
        pass_pointer(function, value->address, address);
    for (const talon_piece *piece = value->pieces; piece && piece < value->pieces + value->piece_count; piece++) {
        const uint32_t shift =
            piece->place_offset + (piece->place.kind == TALON_PLACE_STACK ? piece->place.index % WORD : 0);
        fprintf(function->before.stream, "    %s %s talon_swift_word(%s, %u, %u)%s;\n",
                argument_word(&function->shape, piece->place), shift ? "|=" : "=", address, piece->offset, piece->size,
                shift ? header_format(" << %u", shift * BYTE_BITS) : "");
    }
}

static bool is_empty(const talon_lowered_value *value) {
    return value->has_size && value->size == 0;
}

/// A value that Swift passes by address stays where it is, unless a copy of its bytes is as good.
static bool is_by_pointer(const talon_lowered_value *value) {
    return value->ownership == TALON_OWNERSHIP_INOUT || !value->has_size ||
           (value->passing == TALON_PASSING_INDIRECT && !value->is_trivial);
}

static const char *pointer_to(function *function, const talon_lowered_value *value, bool is_constant) {
    const char *type = value->has_size && value->size ? header_value_type(function->header, value) : "void";
    if (type[strlen(type) - 1] == '*')
        return header_format("%s%s*", type, is_constant ? "const " : "");
    return header_format("%s%s *", is_constant ? "const " : "", type);
}

static void note_ownership(function *function, const talon_lowered_value *value, const char *name) {
    if (value->ownership == TALON_OWNERSHIP_OWNED && !value->is_trivial)
        fprintf(function->notes.stream, " Consumes %s.", name);
}

static void add_argument(function *function, const talon_lowered_value *value, size_t index) {
    const bool is_new_value = index == 0 && function->wrapper->method->kind == TALON_METHOD_SETTER;
    const char *wanted = is_new_value   ? "value"
                         : value->label ? header_identifier(value->label)
                                        : header_format("argument%zu", index + 1);
    if (is_empty(value)) {
        pass_value(function, value, "&r");
        return;
    }
    const bool by_pointer = is_by_pointer(value);
    const char *name =
        add_parameter(function,
                      by_pointer ? pointer_to(function, value, value->ownership == TALON_OWNERSHIP_GUARANTEED)
                                 : header_value_type(function->header, value),
                      wanted);
    pass_value(function, value, by_pointer ? name : header_format("&%s", name));
    note_ownership(function, value, name);
}

static void add_self(function *function) {
    const talon_lowering *lowering = function->lowering;
    const wrapper *wrapper = function->wrapper;
    const talon_place place = {.kind = TALON_PLACE_SELF};
    if (lowering->self_kind == TALON_SELF_KIND_OBJECT) {
        pass_pointer(function, place,
                     add_parameter(function, wrapper->self_type ? wrapper->self_type : "void *", "self"));
        note_ownership(function, &lowering->self, "self");
    } else if (lowering->self_kind == TALON_SELF_KIND_METATYPE) {
        pass_pointer(function, place,
                     wrapper->metatype ? wrapper->metatype : add_parameter(function, "const void *", "type"));
    } else if (lowering->self_kind == TALON_SELF_KIND_VALUE) {
        // A method that takes self by address anyway does not show whether it is mutating.
        const bool may_mutate = lowering->self_may_be_inout || (lowering->self.passing != TALON_PASSING_DIRECT &&
                                                                wrapper->method->kind == TALON_METHOD_FUNCTION);
        const bool is_constant = !may_mutate && lowering->self.ownership == TALON_OWNERSHIP_GUARANTEED;
        pass_value(function, &lowering->self,
                   add_parameter(function, pointer_to(function, &lowering->self, is_constant), "self"));
        if (lowering->self_may_be_inout)
            pass_pointer(function, place, "self");
        else if (lowering->self.passing == TALON_PASSING_DIRECT && lowering->self.piece_count == 0)
            fputs("    (void)self;\n", function->before.stream);
        note_ownership(function, &lowering->self, "self");
    }
}

static void add_generics(function *function) {
    for (size_t i = 0; i < function->lowering->generic_count; i++) {
        const talon_lowered_generic *generic = &function->lowering->generics[i];
        const char *name =
            header_identifier(header_format("%s %s", generic->type, generic->protocol ? generic->protocol : "type"));
        pass_pointer(function, generic->place, add_parameter(function, "const void *", name));
    }
}

// Results

static void take_pieces(FILE *out, const talon_lowered_value *value, const char *address, const char *indent) {
    for (const talon_piece *piece = value->pieces; piece && piece < value->pieces + value->piece_count; piece++)
        fprintf(out, "%stalon_swift_store(%s, %u, %u, r.%s[%u]%s%s);\n", indent, address, piece->offset, piece->size,
                piece->place.kind == TALON_PLACE_VECTOR ? "floating" : "general", piece->place.index,
                piece->place_offset ? header_format(" >> %u", piece->place_offset * BYTE_BITS) : "",
                piece->scalar == TALON_SCALAR_BOOL ? " & 1" : "");
}

static void add_result(function *function) {
    const talon_lowered_value *result = &function->lowering->result;
    const char *address = "&r";
    if (!is_empty(result) && is_by_pointer(result)) {
        address = add_parameter(function, pointer_to(function, result, false), "result");
    } else if (!is_empty(result)) {
        function->result_type = header_value_type(function->header, result);
        fprintf(function->before.stream, "    %s;\n    __builtin_memset(&result, 0, sizeof result);\n",
                header_declarator(function->result_type, "result"));
        header_claim(&function->names, "result");
        address = "&result";
    }
    if (result->passing == TALON_PASSING_INDIRECT)
        pass_pointer(function, result->address, address);
    if (!is_empty(result) && !result->is_trivial)
        fputs(" The caller owns the result.", function->notes.stream);
}

static void add_typed_error(function *function) {
    const talon_lowered_value *thrown = &function->lowering->typed_error;
    const char *address =
        is_empty(thrown) ? "&r" : add_parameter(function, pointer_to(function, thrown, false), "error");
    if (thrown->passing == TALON_PASSING_INDIRECT)
        pass_pointer(function, thrown->address, address);
    add_parameter(function, "bool *", "did_throw");
    fputs("    *did_throw = r.error != 0;\n    if (r.error) {\n", function->after.stream);
    take_pieces(function->after.stream, thrown, address, "        ");
    fprintf(function->after.stream, "        return%s;\n    }\n", function->result_type ? " result" : "");
}

static void add_error(function *function) {
    const talon_lowering *lowering = function->lowering;
    function->shape.throws = lowering->throws || (lowering->may_throw && function->wrapper->getter != GETTER_RETURNS);
    if (lowering->has_typed_error) {
        add_typed_error(function);
    } else if (lowering->throws || function->wrapper->getter == GETTER_REPORTS) {
        add_parameter(function, "void **", "error");
        fprintf(function->after.stream, "    *error = (void *)r.error;\n    if (r.error)\n        return%s;\n",
                function->result_type ? " result" : "");
    } else if (function->shape.throws) {
        fputs("    if (r.error)\n        __builtin_trap();\n", function->after.stream);
    }
}

// The whole

static void put_function(function *function, const char *sequence, FILE *out) {
    const wrapper *wrapper = function->wrapper;
    const bool has_rest = shape_has_rest(function->shape);
    fputs("\n// ", out);
    dump_declaration(wrapper->method, header_put_comment, out);
    fprintf(out, "\n// Dispatch: %s.", wrapper->dispatch);
    draft_close(&function->notes, out);
    fprintf(out, "\nstatic inline %s(%s",
            header_declarator(function->result_type ? function->result_type : "void", wrapper->name),
            function->parameter_count ? "" : "void");
    draft_close(&function->parameters, out);
    fputs(") {\n    talon_swift_registers r = {.self = 0};\n", out);
    if (has_rest)
        fprintf(out, "    uint64_t rest[%u] = {0};\n", REST_STACK + function->shape.stack_words);
    draft_close(&function->before, out);
    fprintf(out, "    %s(%s, &r%s);\n", sequence, wrapper->code, has_rest ? ", rest" : "");
    draft_close(&function->after, out);
    take_pieces(out, &function->lowering->result, function->result_type ? "&result" : "result", "    ");
    fputs(function->result_type ? "    return result;\n}\n" : "}\n", out);
}

/// The names that the body uses stay free until their turn, by standing in for them meanwhile.
static void add_arguments(function *function) {
    static const char *const ours[] = {"r", "rest", "self", "type", "result", "error", "did_throw", "offsetof"};
    void **held[sizeof ours / sizeof *ours];
    add_self(function);
    for (size_t i = 0; i < sizeof ours / sizeof *ours; i++)
        *(held[i] = table_entry(&function->names, ours[i])) = (void *)1;
    if (function->wrapper->metatype)
        header_claim(&function->names, header_format("%.*s", (int)strcspn(function->wrapper->metatype, "("),
                                                     function->wrapper->metatype));
    for (size_t i = 0; i < function->lowering->parameter_count; i++)
        add_argument(function, &function->lowering->parameters[i], i);
    add_generics(function);
    for (size_t i = 0; i < sizeof ours / sizeof *ours; i++)
        *held[i] = NULL;
}

static void write_function(function *function) {
    draft *const drafts[] = {&function->parameters, &function->before, &function->after, &function->notes};
    for (size_t i = 0; i < sizeof drafts / sizeof *drafts; i++)
        draft_open(drafts[i]);
    add_arguments(function);
    add_result(function);
    add_error(function);
    table_clear(&function->names);
    put_function(function, header_sequence(function->header, function->shape), function->header->functions.stream);
}

const char *header_put_wrapper(header *header, const wrapper *wrapper) {
    talon_lowering *lowering = NULL;
    talon_error error;
    if (talon_lowering_create(header->lowerer, wrapper->symbol, &lowering, &error) != TALON_OK)
        return header_format("%s", error.message);
    const char *reason = refuse(lowering);
    if (!reason)
        write_function(&(function){.header = header, .wrapper = wrapper, .lowering = lowering});
    talon_lowering_release(lowering);
    return reason;
}
