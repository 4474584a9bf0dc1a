#include "npy_file.h"

#include "dtype.h"
#include "npy_format.h"
#include "report.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* Below these, a mapping or another thread costs more than it saves. */
enum { LEAST_MAPPED_BYTES = 64 << 10, LEAST_MAPPED_RUN = 256 << 10, LEAST_SHARE_BYTES = 1 << 20 };
enum { MAX_SHARES = 16 };
/* The system allows a process about 65,000 mappings, and each run of each file takes two. */
enum { MOST_MAPPED_RUNS = 4096 };

static const char shrunk[] = "was truncated while it was being read";

static bool refuse(const NpyFile *file, const char *cause) {
    report_error("%s: %s", file->path, cause);
    return false;
}

/* ---- Windows: mappings of a part of a file ---- */

static NpyFile *open_files;

/* A page that cannot be read faults in the middle of a kernel, on any thread. Zeros in its place
 * let the call return, and npy_confirm then reports it. */
static void replace_failed_window(int signal_number, siginfo_t *fault, void *context) {
    (void)context;
    for (NpyFile *file = open_files; file; file = file->next_open) {
        if ((uintptr_t)fault->si_addr - (uintptr_t)file->window >= file->window_bytes)
            continue;
        file->window_has_failed = true;
        if (mmap(file->window, file->window_bytes, PROT_READ,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED)
            return;
    }
    (void)signal(signal_number, SIG_DFL);
    (void)raise(signal_number);
}

static void close_window(NpyFile *file) {
    if (file->window)
        munmap(file->window, file->window_bytes);
    file->window = NULL;
    file->window_bytes = 0;
}

/* Returns the address of the file's byte `start`, or NULL and sets errno. */
static char *open_window(NpyFile *file, size_t start, size_t end) {
    const size_t lead = start % (size_t)sysconf(_SC_PAGESIZE);
    char *window = mmap(NULL, lead + end - start, PROT_READ, MAP_PRIVATE, file->descriptor,
                        (off_t)(start - lead));
    if (window == MAP_FAILED)
        return NULL;
    file->window = window;
    file->window_bytes = lead + end - start;
    return window + lead;
}

/* ---- Opening ---- */

static bool read_header(NpyFile *file, const DLDataType *named_dtype) {
    struct stat status;
    if (fstat(file->descriptor, &status) != 0)
        return refuse(file, strerror(errno));
    if (S_ISDIR(status.st_mode))
        return refuse(file, "is a directory, not a .npy file");
    if (!S_ISREG(status.st_mode))
        return refuse(file,
                      "is a pipe or device, which cannot be mapped; save the array to a file");
    const size_t size = (size_t)status.st_size;
    if (size > 0 &&
        !open_window(file, 0, size < NPY_MAX_HEADER_BYTES ? size : NPY_MAX_HEADER_BYTES))
        return refuse(file, strerror(errno));
    NpyContents contents;
    if (!npy_parse(file->window, size, named_dtype, &contents))
        return refuse(file, contents.error);
    file->array = contents.array;
    file->data_offset = contents.data_offset;
    file->big_endian = contents.big_endian;
    /* numpy.save can append arrays to one file, and numpy.load reads the first. */
    const size_t unread = size - file->data_offset - file->array.bytes;
    if (unread)
        report_error("%s: warning: ignoring %zu bytes after the first array", file->path, unread);
    return true;
}

bool npy_open(const char *path, const DLDataType *named_dtype, NpyFile *file) {
    /* Without O_NONBLOCK, opening a named pipe waits for a writer. */
    const int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0) {
        report_error("%s: %s", path, strerror(errno));
        return false;
    }
    *file = (NpyFile){.path = path, .descriptor = descriptor, .next_open = open_files};
    open_files = file;
    sigaction(SIGBUS,
              &(struct sigaction){.sa_sigaction = replace_failed_window, .sa_flags = SA_SIGINFO},
              NULL);
    return read_header(file, named_dtype);
}

void npy_close(NpyFile *file) {
    if (!file->path)
        return;
    NpyFile **link = &open_files;
    while (*link != file)
        link = &(*link)->next_open;
    *link = file->next_open;
    close_window(file);
    (void)buffer_release(&file->copy);
    close(file->descriptor);
    file->path = NULL;
}

/* ---- Reading ---- */

/* DLPack has no byte order. The elements are aligned. */
static void swap_bytes(void *elements, size_t bytes, size_t size) {
    uint16_t *halves = elements;
    uint32_t *words = elements;
    uint64_t *doubles = elements;
    for (size_t i = 0; size == 2 && i < bytes / 2; i++)
        halves[i] = __builtin_bswap16(halves[i]);
    for (size_t i = 0; size == 4 && i < bytes / 4; i++)
        words[i] = __builtin_bswap32(words[i]);
    for (size_t i = 0; size == 8 && i < bytes / 8; i++)
        doubles[i] = __builtin_bswap64(doubles[i]);
}

/* What one thread copies of a box: whole elements, from byte `start` to `end` of the copy. */
typedef struct Share {
    const NpyFile *file;
    const Box *box;
    size_t start, end;
    pthread_t thread;
    int error; /* 0, an errno, or EOF */
    bool has_thread;
} Share;

int file_read(int descriptor, unsigned char *target, size_t offset, size_t size) {
    for (size_t done = 0; done < size;) {
        const ssize_t count = pread(descriptor, target + done, size - done, (off_t)(offset + done));
        if (count <= 0)
            return count == 0 ? EOF : errno;
        done += (size_t)count;
    }
    return 0;
}

static void *copy_share(void *closure) {
    Share *share = closure;
    const NpyFile *file = share->file;
    const size_t run = box_runs(share->box, &file->array).bytes_each;
    for (size_t at = share->start, next; at < share->end && !share->error; at = next) {
        next = (at / run + 1) * run;
        if (next > share->end)
            next = share->end;
        share->error =
            file_read(file->descriptor, file->copy.memory + at,
                      file->data_offset + box_offset(share->box, &file->array, at), next - at);
        if (file->big_endian && !share->error)
            swap_bytes(file->copy.memory + at, next - at, dtype_size(file->array.dtype));
    }
    return NULL;
}

/* One thread copies far more slowly than the kernels read, so a large box gets as many as they do.
 */
static size_t count_shares(size_t bytes) {
    const size_t most =
        bytes / LEAST_SHARE_BYTES < MAX_SHARES ? bytes / LEAST_SHARE_BYTES : MAX_SHARES;
    if (most <= 1)
        return 1;
    const size_t threads = (size_t)samebits_backend_at(0)->threads;
    return threads < most ? threads : most;
}

static bool copy_box(NpyFile *file, const Box *box, Array *part) {
    if (!buffer_reserve(&file->copy, kDLCPU, part->bytes))
        return refuse(file, "too little memory for a block of it");
    part->data = file->copy.memory;
    Share shares[MAX_SHARES];
    const size_t count = count_shares(part->bytes), each = part->bytes / count / 64 * 64;
    for (size_t i = 0; i < count; i++) {
        Share *share = &shares[i];
        *share = (Share){.file = file,
                         .box = box,
                         .start = i * each,
                         .end = i + 1 < count ? (i + 1) * each : part->bytes};
        share->has_thread =
            i + 1 < count && pthread_create(&share->thread, NULL, copy_share, share) == 0;
        if (!share->has_thread)
            copy_share(share);
    }
    int error = 0;
    for (size_t i = 0; i < count; i++) {
        if (shares[i].has_thread)
            pthread_join(shares[i].thread, NULL);
        error = error ? error : shares[i].error;
    }
    return !error || refuse(file, error == EOF ? shrunk : strerror(error));
}

bool npy_runs_are_long(Runs runs) {
    return runs.count > 1 && runs.count <= MOST_MAPPED_RUNS && runs.bytes_each >= LEAST_MAPPED_RUN;
}

/* A page fault also maps the cached pages around it, up to 2 MiB, but only those that share its
 * advice. So other advice on the gaps keeps them from becoming resident. */
static void fence_runs(const NpyFile *file, const Box *box, char *first) {
    const Runs runs = box_runs(box, &file->array);
    const size_t page = (size_t)sysconf(_SC_PAGESIZE), lead = (size_t)(first - file->window);
    const size_t origin = box_offset(box, &file->array, 0);
    for (size_t run = 1, end = lead + runs.bytes_each; run < runs.count; run++) {
        const size_t start = lead + box_offset(box, &file->array, run * runs.bytes_each) - origin;
        const size_t gap_start = (end + page - 1) / page * page, gap_end = start / page * page;
        if (gap_start < gap_end)
            (void)madvise(file->window + gap_start, gap_end - gap_start, MADV_RANDOM);
        end = start + runs.bytes_each;
    }
}

bool npy_read(NpyFile *file, const Box *box, bool may_scatter, Array *part) {
    close_window(file);
    *part = box_array(box, &file->array);
    const Runs runs = box_runs(box, &file->array);
    if (file->big_endian || part->bytes < LEAST_MAPPED_BYTES || (runs.count > 1 && !may_scatter))
        return copy_box(file, box, part);
    (void)buffer_release(&file->copy);
    const size_t size = dtype_size(part->dtype);
    part->data =
        open_window(file, file->data_offset + box_offset(box, &file->array, 0),
                    file->data_offset + box_offset(box, &file->array, part->bytes - size) + size);
    /* The gaps take addresses too, of which `ulimit -v` may leave too few. */
    if (!part->data)
        return npy_runs_are_long(runs) ? copy_box(file, box, part) : refuse(file, strerror(errno));
    if (npy_runs_are_long(runs))
        fence_runs(file, box, part->data);
    memcpy(part->strides, file->array.strides, sizeof part->strides);
    return true;
}

/* The page in which a truncated file ends does not fault. */
bool npy_confirm(const NpyFile *file) {
    struct stat status;
    if (!file->window)
        return true;
    if (fstat(file->descriptor, &status) != 0)
        return refuse(file, strerror(errno));
    if ((size_t)status.st_size < file->data_offset + file->array.bytes)
        return refuse(file, shrunk);
    return !file->window_has_failed ||
           refuse(file, "was rewritten, or its disk failed, while it was being read");
}
