#include "agent.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    /// High enough that the program's own descriptors are numbered as they would be without Talon, and low enough to
    /// keep the kernel's table small.
    FIRST_OWN_FILE = 200
};

const char *agent_find(const agent_request *request, const char *key) {
    for (size_t i = request->count; i-- > 0;)
        if (strcmp(request->settings[i].key, key) == 0)
            return request->settings[i].value;
    return NULL;
}

int agent_adopt_file(int file) {
    const int moved = fcntl(file, F_DUPFD_CLOEXEC, FIRST_OWN_FILE);
    if (moved < 0) {
        fcntl(file, F_SETFD, FD_CLOEXEC);
        return file;
    }
    close(file);
    return moved;
}

int agent_take_file(const char *value) {
    return agent_adopt_file((int)strtol(value, NULL, 10));
}

talon_status agent_fail(talon_error *error, talon_status status, const char *format, ...) {
    char message[TALON_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    error->status = status;
    memcpy(error->message, message, sizeof message);
    return status;
}

void agent_say(const char *format, ...) {
    char message[2 * TALON_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    const size_t length = strlen(message);
    for (size_t i = 0; (i += talon_printable_length(message + i, length - i)) < length; i++)
        if (message[i] != '\n')
            message[i] = '?';
    dprintf(STDERR_FILENO, "talon: %s\n", message);
}
