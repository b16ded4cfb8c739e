#include "cli.h"

#include <stdarg.h>
#include <string.h>

const cli_setting *cli_find(const cli_arguments *arguments, size_t option) {
    for (size_t i = arguments->setting_count; i-- > 0;)
        if (arguments->settings[i].option == option)
            return &arguments->settings[i];
    return NULL;
}

static void put_escaped(FILE *stream, const char *text, bool keep_newlines) {
    for (size_t left = strlen(text); left > 0;) {
        size_t length = talon_printable_length(text, left);
        if (length == 0 && keep_newlines && *text == '\n')
            length = 1;
        if (length > 0) {
            fwrite(text, 1, length, stream);
        } else {
            fprintf(stream, "\\x%02x", (unsigned char)*text);
            length = 1;
        }
        text += length;
        left -= length;
    }
}

void cli_put_text(FILE *stream, const char *text) {
    put_escaped(stream, text, false);
}

int cli_fail(int status, const char *format, ...) {
    char message[4 * TALON_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    fputs("talon: ", stderr);
    put_escaped(stderr, message, true);
    fputc('\n', stderr);
    return status;
}
