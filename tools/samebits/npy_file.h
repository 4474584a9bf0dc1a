/* Reads .npy files, a box at a time. A function that returns false has reported why, with the
 * file's name. */
#ifndef SAMEBITS_TOOL_NPY_FILE_H
#define SAMEBITS_TOOL_NPY_FILE_H

#include "box.h"
#include "buffer.h"

#include <signal.h>

/* Starts as zeros, and must not move while it is open. */
typedef struct NpyFile {
    const char *path; /* NULL unless it is open */
    Array array;      /* without `data` */
    size_t data_offset;
    int descriptor;
    bool big_endian;

    /* The latest box is in one of these. */
    Buffer copy;
    char *window;
    size_t window_bytes;
    volatile sig_atomic_t window_has_failed;
    struct NpyFile *next_open;
} NpyFile;

/* Reads the header, and never changes the file. `named_dtype`, or NULL, is the type of any raw
 * bytes. The file needs npy_close whatever the result. */
bool npy_open(const char *path, const DLDataType *named_dtype, NpyFile *file);
void npy_close(NpyFile *file);

/* Makes `part` the elements in the box, until the next read. It is dense, unless `may_scatter`:
 * that saves a copy. Unless its runs are long, the file between them may then become resident. */
bool npy_read(NpyFile *file, const Box *box, bool may_scatter, Array *part);

/* Whether such runs are mapped more quickly than copied, and without what lies between them. */
bool npy_runs_are_long(Runs runs);

/* Call after using a part. False if the file has shrunk or failed, so that the part had zeros. */
bool npy_confirm(const NpyFile *file);

/* Reads `size` bytes of any file, and reports nothing. Returns 0, an errno, or EOF. */
int file_read(int descriptor, unsigned char *target, size_t offset, size_t size);

#endif
