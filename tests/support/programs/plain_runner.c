/* Runs each test in a process of its own: all, or those whose suite/name matches the argument. */
#include "tests/support/programs/criterion/criterion.h"

#include <fnmatch.h>
#include <stdarg.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SKIPPED = 77 }; /* an exit status */

static PlainTest *tests;
static const PlainTest *running;

void plain_add(PlainTest *test) {
    test->next = tests;
    tests = test;
}

void plain_fail(const char *file, int line, const char *condition) {
    (void)fprintf(stderr, "%s:%d: not so: %s\n", file, line, condition);
    abort();
}

/* The line is the one that report.c prints under Criterion. CI reads the reason. */
void plain_skip(const char *format, ...) {
    char reason[256];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    (void)fprintf(stderr, "[SKIP] %s::%s: %s\n", running->suite, running->name, reason);
    _Exit(SKIPPED);
}

/* Returns its exit status, or -1 if it has none. */
static int run_in_child(const PlainTest *test) {
    const PlainTest *suite = test;
    for (const PlainTest *each = tests; each; each = each->next)
        if (!each->run && strcmp(each->suite, test->suite) == 0)
            suite = each;
    pid_t child = fork();
    if (child == 0) {
        running = test;
        alarm((unsigned)test->timeout);
        if (suite->init)
            suite->init();
        test->run();
        if (suite->fini)
            suite->fini();
        exit(0);
    }
    int status;
    bool has_exited = child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status);
    return has_exited ? WEXITSTATUS(status) : -1;
}

int main(int count, char **arguments) {
    int passed = 0, failed = 0, skipped = 0;
    for (const PlainTest *test = tests; test; test = test->next) {
        if (!test->run)
            continue;
        char name[256];
        (void)snprintf(name, sizeof name, "%s/%s", test->suite, test->name);
        if (count > 1 && fnmatch(arguments[1], name, 0) != 0)
            continue;
        int status = run_in_child(test);
        if (status == test->exit_code) {
            passed++;
        } else if (status == SKIPPED) {
            skipped++;
        } else {
            failed++;
            (void)fprintf(stderr, "[FAIL] %s\n", name);
        }
    }
    (void)fprintf(stderr, "%d passed, %d failed, %d skipped\n", passed, failed, skipped);
    return failed > 0 || passed == 0;
}
