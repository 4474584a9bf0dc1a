/* As much of Criterion as the tests with threads use, for plain_runner.c. Criterion's own runner
 * maps memory at addresses that TSan keeps for itself. */
#ifndef TESTS_SUPPORT_PROGRAMS_CRITERION_H
#define TESTS_SUPPORT_PROGRAMS_CRITERION_H

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Without a `run`, it gives its `init` and `fini` to the tests of its suite. */
typedef struct PlainTest {
    const char *suite, *name;
    void (*run)(void), (*init)(void), (*fini)(void);
    int timeout, exit_code;
    struct PlainTest *next;
} PlainTest;

void plain_add(PlainTest *test);
_Noreturn void plain_fail(const char *file, int line, const char *condition);
_Noreturn void plain_skip(const char *format, ...) __attribute__((format(printf, 1, 2)));

#define PLAIN_ADD(function, ...)                                                                   \
    __attribute__((constructor)) static void function(void) {                                      \
        static PlainTest test = {__VA_ARGS__};                                                     \
        plain_add(&test);                                                                          \
    }

#define TestSuite(group, ...) PLAIN_ADD(add_##group, .suite = #group, __VA_ARGS__)
#define Test(group, test, ...)                                                                     \
    static void group##_##test(void);                                                              \
    PLAIN_ADD(add_##group##_##test, .suite = #group, .name = #test, .run = group##_##test,         \
              __VA_ARGS__)                                                                         \
    static void group##_##test(void)

/* Messages are left out: the same test gives them under Criterion. */
#define cr_assert(condition, ...)                                                                  \
    ((condition) ? (void)0 : plain_fail(__FILE__, __LINE__, #condition))
#define cr_assert_fail(...) cr_assert(false)
#define cr_assert_eq(a, b, ...) cr_assert((a) == (b))
#define cr_assert_neq(a, b, ...) cr_assert((a) != (b))
#define cr_assert_lt(a, b, ...) cr_assert((a) < (b))
#define cr_assert_gt(a, b, ...) cr_assert((a) > (b))
#define cr_assert_null(pointer, ...) cr_assert(!(pointer))
#define cr_assert_not_null(pointer, ...) cr_assert(pointer)
#define cr_assert_str_eq(a, b) cr_assert(strcmp(a, b) == 0)
#define cr_assert_arr_eq(a, b, bytes) cr_assert(memcmp(a, b, bytes) == 0)
#define cr_skip_test(...) plain_skip(__VA_ARGS__)

#endif
