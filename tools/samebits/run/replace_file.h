/* Replaces files once all have been written in full.
 *
 * A failure, or a signal that can be caught, leaves the old files and no other. A symbolic link is
 * followed and an old file's permissions are kept. A pipe or device gets its bytes at the end. A
 * function that returns false has reported why. */
#ifndef SAMEBITS_TOOL_RUN_REPLACE_FILE_H
#define SAMEBITS_TOOL_RUN_REPLACE_FILE_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

enum { MAX_NEW_FILES = 2 };

typedef struct NewFile {
    const char *path;
    char target[PATH_MAX]; /* the path without links; empty for a pipe, device or stdout */
    bool is_stdout;
    int descriptor; /* of the temporary file, or -1 */
} NewFile;

/* Starts as zeros, and needs replacement_end. A process has one at a time. */
typedef struct Replacement {
    int count;
    NewFile files[MAX_NEW_FILES];
} Replacement;

/* Whether the path is "-". Stdout is treated as a pipe, whatever it leads to. */
bool names_stdout(const char *path);

/* TMPDIR, or else the system's. */
const char *temporary_folder(void);

/* Adds a file that will have `size` bytes. */
bool replacement_add(Replacement *replacement, const char *path, size_t size);

/* The pieces of a file may come in any order. */
bool replacement_write(const NewFile *file, size_t offset, const void *bytes, size_t size);

bool replacement_commit(Replacement *replacement);

/* Removes whatever was not committed. */
void replacement_end(Replacement *replacement);

#endif
