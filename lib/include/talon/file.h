// Executables and libraries on disk: 64-bit ELF and Mach-O, for x86-64 and arm64. Nothing in a file is ever run.

#ifndef TALON_FILE_H
#define TALON_FILE_H

#include "base.h"

TALON_BEGIN

typedef struct talon_file talon_file;

typedef enum talon_cpu {
    TALON_CPU_X86_64,
    TALON_CPU_ARM64
} talon_cpu;
typedef enum talon_format {
    TALON_FORMAT_ELF,
    TALON_FORMAT_MACHO
} talon_format;

/// Opens the binary at `path`. A .app, .framework or other bundle folder stands for its binary.
///
/// `arch` is "x86_64", "arm64" or "arm64e". NULL takes the only architecture, or else this machine's, or else the
/// first. The error says whether the file is no binary, 32-bit, encrypted, cut short or without that architecture. Any
/// thread may use the file until talon_file_close().
TALON_API talon_status talon_file_open(const char *path, const char *TALON_NULLABLE arch,
                                       talon_file *TALON_NULLABLE *TALON_NONNULL file,
                                       talon_error *TALON_NULLABLE error);

TALON_API void talon_file_close(talon_file *TALON_NULLABLE file);

/// Facts about an open file. Later versions may add members at the end.
typedef struct talon_file_info {
    const char *path; ///< Of the binary itself, also when a bundle was opened.
    const char *arch; ///< "x86_64", "arm64" or "arm64e".
    talon_cpu cpu;
    talon_format format;
    bool is_executable;           ///< A program, as opposed to a library.
    bool is_static;               ///< A program that no dynamic loader starts, so nothing can be loaded into it.
    bool is_position_independent; ///< Otherwise its symbols' addresses are the ones that it runs at.
    bool has_swift;               ///< It holds compiled Swift code.
    bool links_swift;             ///< It names a Swift runtime library among those that it needs.
    bool has_objc;                ///< It holds Apple's Objective-C metadata.
    /// Why dyld would ignore DYLD_INSERT_LIBRARIES for this program, as a phrase that starts with "it", or null.
    const char *TALON_NULLABLE refuses_libraries;
} talon_file_info;

/// The result lives as long as the file.
TALON_API const talon_file_info *talon_file_get_info(const talon_file *file);

/// Fails, with a message that says so, unless the file holds compiled Swift code.
TALON_API talon_status talon_file_require_swift(const talon_file *file, talon_error *TALON_NULLABLE error);

typedef enum talon_symbol_set {
    TALON_SYMBOLS_DEFINED,  ///< All that the file defines and still has a name for, exported or not.
    TALON_SYMBOLS_EXPORTED, ///< Those that the loader lets other images bind to.
    TALON_SYMBOLS_IMPORTED, ///< Those that the loader must find elsewhere.
} talon_symbol_set;

typedef struct talon_file_symbol {
    const char *name; ///< Without Mach-O's leading underscore. Lives as long as the file.
    uint64_t address; ///< As linked; 0 for an import.
    uint64_t size;    ///< 0 when the file does not say.
    bool is_function;
    bool is_weak;
} talon_file_symbol;

/// Calls `visit` for each symbol of a set, until it returns false.
TALON_API void talon_file_each_symbol(const talon_file *file, talon_symbol_set set,
                                      bool (*visit)(const talon_file_symbol *symbol, void *TALON_NULLABLE context),
                                      void *TALON_NULLABLE context);

/// Finds a symbol of a set by its exact name. Many lookups in one file take constant time each.
TALON_API bool talon_file_find_symbol(const talon_file *file, talon_symbol_set set, const char *name,
                                      talon_file_symbol *symbol);

TALON_END

#endif
