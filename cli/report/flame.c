// The stacks as a flame graph: one SVG file, which is whole as a picture and zooms and searches where scripts run.
#include "report/report.h"

#include "flame_script.h"

#include <stdlib.h>
#include <string.h>

// In the picture's own units.
enum {
    WIDTH = 1200,
    MARGIN = 10,
    HEADER_HEIGHT = 64,
    ROW_HEIGHT = 18,
    LABEL_PADDING = 3,
    SEARCH_WIDTH = 240,
    SHORTEST_LABEL = 4,
};

static const double character_width = 7.25; // of a 12-unit monospace font

enum {
    USUAL_FRAMES = 20000,
    MOST_ROWS = 250,
};

/// U+FFFE and U+FFFF are valid UTF-8, but XML has no way to hold them.
static bool is_barred_from_xml(const char *text) {
    return strncmp(text, "\xef\xbf\xbe", 3) == 0 || strncmp(text, "\xef\xbf\xbf", 3) == 0;
}

static bool starts_character(char byte) {
    return (byte & 0xc0) != 0x80;
}

/// Writes the first `most` characters.
static void put_text(FILE *out, const char *text, size_t most) {
    for (; *text && (!starts_character(*text) || most-- > 0); text++) {
        const char *escape = *text == '<' ? "&lt;" : *text == '>' ? "&gt;" : *text == '&' ? "&amp;" : NULL;
        if (is_barred_from_xml(text)) {
            escape = "&#xfffd;";
            text += 2;
        }
        if (escape)
            fputs(escape, out);
        else
            fputc(*text, out);
    }
}

static size_t count_characters(const char *text) {
    size_t count = 0;
    for (; *text; text++)
        count += starts_character(*text);
    return count;
}

/// A name that is too long loses its module, then its types, and only then its end. flame.js does the same on a zoom.
static void put_label(FILE *out, const char *name, size_t room) {
    while (count_characters(name) > room) {
        const size_t part = strcspn(name, ".( ");
        const char *rest = name + part + 1;
        const bool is_accessor = name[part] == '.' && !strpbrk(rest, ".(") && *rest >= 'a';
        if (name[part] != '.' || !part || is_accessor)
            break;
        name = rest;
    }
    const bool fits = count_characters(name) <= room;
    put_text(out, name, fits ? room : room - 1);
    fputs(fits ? "" : "…", out);
}

static const unsigned hues[] = {32, 200, 140, 6, 250, 56, 172, 90, 222, 18};

/// The modules in the order that they are first drawn, each by the name of one of its functions. Those past the last
/// hue share it.
typedef struct palette {
    const char *modules[sizeof hues / sizeof *hues];
} palette;

/// A module has a hue, and each of its functions a shade.
static void put_colour(FILE *out, palette *p, const char *name, uint32_t function) {
    const size_t length = strcspn(name, ".") + 1;
    size_t i = 0;
    while (i + 1 < sizeof hues / sizeof *hues && p->modules[i] && strncmp(p->modules[i], name, length) != 0)
        i++;
    p->modules[i] = name;
    fprintf(out, "hsl(%u,75%%,%u%%)", hues[i], 72 + function * 5 % 13);
}

static void put_frame(const report *r, palette *p, const talon_trace_stack *stack, uint64_t start_ns,
                      uint64_t whole_ns) {
    const char *name = stack->depth ? report_name(r, stack) : "all";
    const double scale = (double)(WIDTH - 2 * MARGIN) / (double)whole_ns;
    const double x = (double)MARGIN + scale * (double)start_ns,
                 width = scale * (double)(stack->depth ? stack->total_ns : whole_ns);
    const unsigned y = HEADER_HEIGHT + stack->depth * ROW_HEIGHT;
    fprintf(r->out, "<g data-at=\"%llu %llu %u\"><title>", (unsigned long long)start_ns,
            (unsigned long long)stack->total_ns, stack->depth);
    put_text(r->out, name, SIZE_MAX);
    fprintf(r->out, "\n%s (%.2f%%)", report_duration(stack->total_ns).text,
            100.0 * (double)stack->total_ns / (double)whole_ns);
    if (stack->depth)
        fprintf(r->out, ", self %s, %s %s", report_duration(stack->self_ns).text,
                stack->calls ? report_count(stack->calls).text : "in",
                !stack->calls       ? "closures"
                : stack->calls == 1 ? "call"
                                    : "calls");
    fprintf(r->out, "</title><rect x=\"%.2f\" y=\"%u\" width=\"%.2f\" height=\"%d\" fill=\"", x, y, width,
            ROW_HEIGHT - 1);
    if (stack->depth)
        put_colour(r->out, p, name, stack->function);
    fputs(stack->depth ? "\"/>" : "#d8d8d8\"/>", r->out);
    const double room = (width - 2 * LABEL_PADDING) / character_width;
    if (room >= (double)SHORTEST_LABEL) {
        fprintf(r->out, "<text x=\"%.2f\" y=\"%u\">", x + (double)LABEL_PADDING, y + ROW_HEIGHT - 5);
        put_label(r->out, name, (size_t)room);
        fputs("</text>", r->out);
    }
    fputs("</g>\n", r->out);
}

static void put_header(const report *r, uint32_t rows) {
    const unsigned height = HEADER_HEIGHT + rows * ROW_HEIGHT + MARGIN;
    const char *program = r->profile->program, *slash = strrchr(program, '/');
    fprintf(r->out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 %d %u\" preserveAspectRatio=\"xMidYMin meet\" "
            "width=\"%d\" height=\"%u\" data-layout=\"%d %d %d %g %d\">\n"
            "<style>text,input{font:12px ui-monospace,Menlo,Consolas,monospace}text{fill:#1a1a1a;pointer-events:none}"
            "#title{font-size:16px;font-weight:bold}#detail{fill:#555}#matched{text-anchor:end}"
            "#frames g{cursor:pointer}#frames rect{stroke:#fff;stroke-width:.25}#frames g:hover "
            "rect{stroke:#1a1a1a;stroke-width:1}"
            ".outer{opacity:.5}.hidden{display:none}.found rect{fill:#f060e0}</style>\n"
            "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n<text id=\"title\" x=\"%d\" y=\"26\">",
            WIDTH, height, WIDTH, height, WIDTH, MARGIN, LABEL_PADDING, character_width, SHORTEST_LABEL, MARGIN);
    put_text(r->out, slash ? slash + 1 : program, 40);
    fprintf(r->out, ": %s in traced functions</text>\n<text id=\"detail\" x=\"%d\" y=\"52\">",
            report_duration(r->profile->stacks[0].total_ns).text, MARGIN);
    if (r->profile->incomplete)
        fprintf(r->out, "Not the whole run: %s. ", r->profile->incomplete);
    fprintf(r->out,
            "Width is time. Each function lies under its caller.</text>\n<text id=\"matched\" x=\"%d\" y=\"25\"/>\n"
            "<foreignObject id=\"search\" x=\"%d\" y=\"8\" width=\"%d\" height=\"28\"/>\n",
            WIDTH - 2 * MARGIN - SEARCH_WIDTH, WIDTH - MARGIN - SEARCH_WIDTH, SEARCH_WIDTH);
}

/// The least total time of a frame that is drawn, so that a browser can cope with their number.
static uint64_t choose_least_ns(const talon_trace_profile *profile, size_t most) {
    for (uint64_t least_ns = 1;; least_ns += least_ns / 4 + 1) {
        size_t count = 0;
        for (size_t i = 1; i < profile->stack_count && count <= most; i++)
            count += profile->stacks[i].total_ns >= least_ns && profile->stacks[i].depth < MOST_ROWS;
        if (count <= most)
            return least_ns;
    }
}

int report_flame(const report *r) {
    if (report_read(r, NULL, NULL) != CLI_OK)
        return CLI_BAD_INPUT;
    const talon_trace_stack *root = r->profile->stacks;
    const uint64_t whole_ns = root->total_ns ? root->total_ns : 1;
    size_t count;
    const uint64_t least_ns = choose_least_ns(r->profile, r->limit == SIZE_MAX ? USUAL_FRAMES : r->limit);
    const talon_trace_stack **stacks = report_stacks(r, r->order, least_ns, &count);
    uint32_t rows = 1;
    for (size_t i = 0; i < count; i++)
        if (stacks[i]->depth >= rows && stacks[i]->depth < MOST_ROWS)
            rows = stacks[i]->depth + 1;
    put_header(r, rows);
    fputs("<g id=\"frames\">\n", r->out);
    palette p = {{0}};
    put_frame(r, &p, root, 0, whole_ns);
    uint64_t next_ns[MOST_ROWS + 1] = {0}; // where the next frame of each row starts
    for (size_t i = 0; i < count; i++) {
        const uint32_t depth = stacks[i]->depth;
        if (depth >= MOST_ROWS)
            continue;
        put_frame(r, &p, stacks[i], next_ns[depth], whole_ns);
        next_ns[depth + 1] = next_ns[depth];
        next_ns[depth] += stacks[i]->total_ns;
    }
    fprintf(r->out, "</g>\n<script><![CDATA[\n%s]]></script>\n</svg>\n", flame_script);
    free((void *)stacks);
    return CLI_OK;
}
