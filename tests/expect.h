// Assertions on calls that take a talon_error.
#ifndef TESTS_EXPECT_H
#define TESTS_EXPECT_H

#include "test.h"

#include <string.h>
#include <talon/base.h>

/// What the calls inside these assertions pass as their last argument.
static talon_error error;

#define assert_ok(call)                                                                                                \
    do {                                                                                                               \
        if ((call) != TALON_OK)                                                                                        \
            fail_msg("%s: %s", #call, error.message);                                                                  \
    } while (0)

#define assert_says(words)                                                                                             \
    do {                                                                                                               \
        if (!strstr(error.message, words))                                                                             \
            fail_msg("\"%s\" is not in: %s", words, error.message);                                                    \
    } while (0)

/// The call fails with `expected`, and its message has `words` in it.
#define assert_refused(call, expected, words)                                                                          \
    do {                                                                                                               \
        error.message[0] = '\0';                                                                                       \
        const talon_status actual_status = (call);                                                                     \
        if (actual_status != (expected))                                                                               \
            fail_msg("%s gave %d, not %s: %s", #call, actual_status, #expected, error.message);                        \
        assert_says(words);                                                                                            \
    } while (0)

#endif
