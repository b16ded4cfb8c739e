// What every other header needs: errors, the handles of Swift things, and annotations.
#ifndef TALON_BASE_H
#define TALON_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TALON_VERSION "0.1.0"

#define TALON_API __attribute__((visibility("default")))

// Between TALON_BEGIN and TALON_END a pointer is never null unless it is marked TALON_NULLABLE.
#ifdef __clang__
#define TALON_NULLABLE _Nullable
#define TALON_NONNULL _Nonnull
#define TALON_BEGIN                                                                                                    \
    _Pragma("clang diagnostic push") _Pragma("clang diagnostic ignored \"-Wnullability-extension\"")                   \
        _Pragma("clang diagnostic ignored \"-Wnullability-completeness\"") _Pragma("clang assume_nonnull begin")       \
            TALON_LINKAGE_BEGIN
#define TALON_END TALON_LINKAGE_END _Pragma("clang assume_nonnull end") _Pragma("clang diagnostic pop")
#else
#define TALON_NULLABLE
#define TALON_NONNULL
#define TALON_BEGIN TALON_LINKAGE_BEGIN
#define TALON_END TALON_LINKAGE_END
#endif

#ifdef __cplusplus
#define TALON_LINKAGE_BEGIN extern "C" {
#define TALON_LINKAGE_END }
#else
#define TALON_LINKAGE_BEGIN
#define TALON_LINKAGE_END
#endif

TALON_BEGIN

/// What kind of thing went wrong. The message of a talon_error gives the particulars.
typedef enum talon_status {
    TALON_OK = 0,
    TALON_ERROR_NO_MEMORY,   ///< An allocation failed.
    TALON_ERROR_ARGUMENT,    ///< The caller passed something that the function does not take.
    TALON_ERROR_NOT_FOUND,   ///< A name fits nothing.
    TALON_ERROR_AMBIGUOUS,   ///< A name fits several things.
    TALON_ERROR_MALFORMED,   ///< A file or record is damaged, cut short or of another kind.
    TALON_ERROR_UNSUPPORTED, ///< The input is valid, but Talon cannot handle it here.
    TALON_ERROR_LIMIT,       ///< The input is past a stated limit.
    TALON_ERROR_SYSTEM,      ///< The operating system refused.
    TALON_ERROR_MISMATCH,    ///< Two signatures or types differ.
    TALON_ERROR_BAD_HOOK,    ///< A class cannot serve as a hook.
    TALON_ERROR_DELETED,     ///< The optimiser removed the method.
    TALON_ERROR_UNREACHABLE, ///< Some calls would miss the hook.
    TALON_ERROR_UNPATCHABLE, ///< Code cannot be changed safely.
    TALON_ERROR_THROWN,      ///< Swift code threw an error.
    TALON_ERROR_ESCAPED,     ///< A reference outlived the memory of its object.
} talon_status;

enum {
    TALON_MESSAGE_SIZE = 2048
};

/// Why a call failed. The caller owns it and may pass null instead; it is written only on failure.
typedef struct talon_error {
    talon_status status;
    /// Names the thing, the cause and the way out. Valid UTF-8 with no control character but newline.
    char message[TALON_MESSAGE_SIZE];
} talon_error;

/// The run-time metadata of any Swift type: what `Any.Type` points to. It lives for ever.
typedef struct talon_type talon_type;

/// The metadata of a class: what `AnyClass` points to.
typedef talon_type talon_class;

/// A Swift object: what `AnyObject` points to.
typedef struct talon_object talon_object;

/// The version of the library that is running, such as "0.1.0".
TALON_API const char *talon_version(void);

/// The length of the longest prefix of `text` that is safe on a terminal: valid UTF-8 with no control character.
/// Show the byte after it as an escape, and go on from there.
TALON_API size_t talon_printable_length(const char *text, size_t length);

TALON_END

#endif
