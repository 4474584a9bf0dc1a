#include "replace_file.h"

#include "../report.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* The signal handler reads these. Outside a replacement they name no file. */
static char temporaries[MAX_NEW_FILES][PATH_MAX];

static void remove_temporaries(void) {
    for (int i = 0; i < MAX_NEW_FILES; i++)
        if (*temporaries[i])
            unlink(temporaries[i]);
}

static pthread_t writer;

/* A driver's or a plugin's thread may take a signal that the writer is holding back. */
static void remove_temporaries_and_die(int signal_number) {
    if (pthread_equal(pthread_self(), writer)) {
        remove_temporaries();
        (void)signal(signal_number, SIG_DFL);
    }
    pthread_kill(writer, signal_number);
}

static void remove_temporaries_on_signals(void) {
    static const int signals[] = {SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM, SIGXCPU, SIGXFSZ};
    const struct sigaction action = {.sa_handler = remove_temporaries_and_die};
    writer = pthread_self();
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++) {
        struct sigaction old;
        if (sigaction(signals[i], NULL, &old) == 0 && old.sa_handler != SIG_IGN)
            sigaction(signals[i], &action, NULL);
    }
}

static bool give_up(const NewFile *file, const char *cause) {
    report_error("cannot write %s: %s", file->is_stdout ? "to standard output" : file->path, cause);
    return false;
}

/* Static functions that return an int give 0 or an errno. */

static int folder_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash + 1 - path) : 0;
}

static int find_new_target(NewFile *file, mode_t *mode) {
    const mode_t mask = umask(0);
    umask(mask);
    *mode = 0666 & ~mask;
    const int length = folder_length(file->path);
    char folder[PATH_MAX];
    if (snprintf(file->target, PATH_MAX, "%.*s.", length, file->path) >= PATH_MAX)
        return ENAMETOOLONG;
    if (!realpath(file->target, folder))
        return errno;
    return snprintf(file->target, PATH_MAX, "%s/%s", folder, file->path + length) < PATH_MAX
               ? 0
               : ENAMETOOLONG;
}

static int find_target(NewFile *file, mode_t *mode) {
    struct stat old;
    if (stat(file->path, &old) != 0)
        return errno == ENOENT && *file->path ? find_new_target(file, mode) : errno;
    *mode = old.st_mode & 0777;
    if (!S_ISREG(old.st_mode))
        return S_ISDIR(old.st_mode) ? EISDIR : 0;
    return access(file->path, W_OK) == 0 && realpath(file->path, file->target) ? 0 : errno;
}

static int open_temporary(NewFile *file, const char *folder, int length, size_t size,
                          char temporary[PATH_MAX]) {
    const bool fits =
        snprintf(temporary, PATH_MAX, "%.*s/.samebits-XXXXXX", length, folder) < PATH_MAX;
    file->descriptor = fits ? mkstemp(temporary) : -1;
    if (file->descriptor < 0) {
        *temporary = '\0';
        return fits ? errno : ENAMETOOLONG;
    }
    /* Say so now, and not after filling the disk. Some file systems give no sizes. */
    struct statvfs disk;
    const bool is_known = fstatvfs(file->descriptor, &disk) == 0 && disk.f_blocks && disk.f_frsize;
    return is_known && size / disk.f_frsize > disk.f_bfree ? ENOSPC : 0;
}

static bool open_beside_target(NewFile *file, size_t size, mode_t mode, char temporary[PATH_MAX]) {
    const int error =
        open_temporary(file, file->target, folder_length(file->target) - 1, size, temporary);
    if (error)
        return give_up(file, strerror(error));
    (void)fchmod(file->descriptor, mode); /* a file system without permissions may refuse */
    return true;
}

const char *temporary_folder(void) {
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : P_tmpdir;
}

/* A pipe takes bytes only in order, so they wait in memory, or in a file if they are many. */
static bool open_spool(NewFile *file, size_t size, char temporary[PATH_MAX]) {
    enum { MOST_IN_MEMORY = 16 << 20 };
    if (size <= MOST_IN_MEMORY) {
        file->descriptor = memfd_create("samebits", MFD_CLOEXEC);
        return file->descriptor >= 0 || give_up(file, strerror(errno));
    }
    const char *folder = temporary_folder();
    const int error = open_temporary(file, folder, (int)strlen(folder), size, temporary);
    if (error)
        report_error("cannot write %s by way of %s (TMPDIR): %s", file->path, folder,
                     strerror(error));
    return !error;
}

bool names_stdout(const char *path) { return strcmp(path, "-") == 0; }

/* If it were closed, the spool could take its number and be copied onto itself. */
static bool check_stdout(const NewFile *file) {
    if (isatty(STDOUT_FILENO))
        return give_up(file, "it is a terminal, and .npy is binary; leave out -o to print");
    return errno != EBADF || give_up(file, strerror(errno));
}

bool replacement_add(Replacement *replacement, const char *path, size_t size) {
    assert(replacement->count < MAX_NEW_FILES);
    const int index = replacement->count++;
    NewFile *file = &replacement->files[index];
    *file = (NewFile){.path = path, .is_stdout = names_stdout(path), .descriptor = -1};
    remove_temporaries_on_signals();
    if (file->is_stdout)
        return check_stdout(file) && open_spool(file, size, temporaries[index]);
    mode_t mode = 0;
    const int error = find_target(file, &mode);
    if (error)
        return give_up(file, strerror(error));
    if (!*file->target)
        return open_spool(file, size, temporaries[index]);
    for (int earlier = 0; earlier < index; earlier++)
        if (strcmp(file->target, replacement->files[earlier].target) == 0)
            return give_up(file, "another output goes to the same file");
    return open_beside_target(file, size, mode, temporaries[index]);
}

bool replacement_write(const NewFile *file, size_t offset, const void *bytes, size_t size) {
    /* A caught signal waits for a write to a file, so keep each one short. */
    const size_t most = (size_t)8 << 20;
    for (size_t done = 0; done < size;) {
        const ssize_t written =
            pwrite(file->descriptor, (const char *)bytes + done,
                   size - done < most ? size - done : most, (off_t)(offset + done));
        if (written < 0)
            return give_up(file, strerror(errno));
        done += (size_t)written;
    }
    return true;
}

static int copy_all(int source, int target) {
    char bytes[1 << 16];
    for (off_t done = 0;;) {
        const ssize_t count = pread(source, bytes, sizeof bytes, done);
        if (count == 0)
            return 0;
        const ssize_t written = count < 0 ? -1 : write(target, bytes, (size_t)count);
        if (written < 0)
            return errno;
        done += written;
    }
}

static int send_spool(const NewFile *file) {
    if (file->is_stdout)
        return copy_all(file->descriptor, STDOUT_FILENO);
    const int descriptor = open(file->path, O_WRONLY | O_CLOEXEC);
    if (descriptor < 0)
        return errno;
    const int error = copy_all(file->descriptor, descriptor);
    return close(descriptor) != 0 && !error ? errno : error;
}

static int sync_and_close(NewFile *file) {
    const int descriptor = file->descriptor;
    file->descriptor = -1;
    const int error = fsync(descriptor) == 0 ? 0 : errno;
    return close(descriptor) != 0 && !error ? errno : error;
}

static int exchange(const char *one, const char *other) {
    return renameat2(AT_FDCWD, one, AT_FDCWD, other, RENAME_EXCHANGE) == 0 ? 0 : errno;
}

typedef enum OldFile { OLD_IS_GONE, OLD_IS_TEMPORARY, OLD_NEVER_WAS } OldFile;

/* Keeps the old file under the temporary's name, where the file system can exchange two names. */
static int put_in_place(const char *temporary, const char *target, OldFile *old) {
    const int error = exchange(temporary, target);
    *old = !error ? OLD_IS_TEMPORARY : error == ENOENT ? OLD_NEVER_WAS : OLD_IS_GONE;
    return !error || rename(temporary, target) == 0 ? 0 : errno;
}

static bool take_back(const char *temporary, const char *target, OldFile old) {
    if (old == OLD_NEVER_WAS)
        return unlink(target) == 0;
    return old == OLD_IS_TEMPORARY && exchange(temporary, target) == 0;
}

/* A rename too can fail for want of space, after earlier ones were done. */
static bool rename_temporaries(const Replacement *replacement) {
    const NewFile *files = replacement->files;
    OldFile old[MAX_NEW_FILES] = {0};
    for (int i = 0; i < replacement->count; i++) {
        const int error =
            *files[i].target ? put_in_place(temporaries[i], files[i].target, &old[i]) : 0;
        if (!error)
            continue;
        give_up(&files[i], strerror(error));
        while (i-- > 0)
            if (*files[i].target && !take_back(temporaries[i], files[i].target, old[i]))
                report_error("%s already holds the new result", files[i].path);
        return false;
    }
    return true;
}

bool replacement_commit(Replacement *replacement) {
    for (int i = 0; i < replacement->count; i++) {
        NewFile *file = &replacement->files[i];
        const int error = *file->target ? sync_and_close(file) : send_spool(file);
        if (error)
            return give_up(file, strerror(error));
    }
    /* A signal between two renames would leave one new file beside one old. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    const bool is_renamed = rename_temporaries(replacement);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return is_renamed;
}

void replacement_end(Replacement *replacement) {
    remove_temporaries();
    for (int i = 0; i < replacement->count; i++) {
        *temporaries[i] = '\0';
        if (replacement->files[i].descriptor >= 0)
            close(replacement->files[i].descriptor);
    }
    replacement->count = 0;
}
