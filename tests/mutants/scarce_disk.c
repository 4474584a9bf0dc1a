/* Fails, as on a full disk, one of the calls that make a temporary file or put it in place. With
 * the MUTATION no_exchange, the file system cannot exchange two names. With signal, another thread
 * takes SIGTERM after each exchange. */
#include "scarce.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/statvfs.h>
#include <unistd.h>

static bool is_temporary[1024];

static bool fails_on(int descriptor) { return is_temporary[descriptor] && refuses_with(ENOSPC); }

int mkstemp(char *template) {
    const int descriptor = refuses_with(ENOSPC) ? -1 : REAL(mkstemp)(template);
    if (descriptor >= 0)
        is_temporary[descriptor] = true;
    return descriptor;
}

int fstatvfs(int fildes, struct statvfs *buf) {
    if (!fails_on(fildes))
        return REAL(fstatvfs)(fildes, buf);
    *buf = (struct statvfs){.f_frsize = 1, .f_blocks = 1};
    return 0;
}

/* A disk takes what fits, and refuses the next write. */
ssize_t pwrite(int fd, const void *buf, size_t n, off_t offset) {
    enum { MOST_BYTES = 5000 };
    return fails_on(fd) ? -1 : REAL(pwrite)(fd, buf, n < MOST_BYTES ? n : MOST_BYTES, offset);
}

int fsync(int fd) { return fails_on(fd) ? -1 : REAL(fsync)(fd); }

/* Linux frees the descriptor even when this fails. */
int close(int fd) {
    const int result = REAL(close)(fd);
    if (result != 0 || !is_temporary[fd])
        return result;
    is_temporary[fd] = false;
    return refuses_with(ENOSPC) ? -1 : 0;
}

int rename(const char *old, const char *new) {
    return refuses_with(ENOSPC) ? -1 : REAL(rename)(old, new);
}

static void *take_signal(void *unused) {
    sigset_t none;
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, NULL);
    (void)raise(SIGTERM);
    return unused;
}

int renameat2(int oldfd, const char *old, int newfd, const char *new, unsigned int flags) {
    if (mutation_is("no_exchange")) {
        errno = EINVAL;
        return -1;
    }
    const int result = refuses_with(ENOSPC) ? -1 : REAL(renameat2)(oldfd, old, newfd, new, flags);
    pthread_t other;
    if (mutation_is("signal") && pthread_create(&other, NULL, take_signal, NULL) == 0)
        pthread_join(other, NULL);
    return result;
}
