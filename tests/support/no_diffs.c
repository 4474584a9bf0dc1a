/* Criterion starts libgit2 in every test's process, for diffs that none of our assertions prints.
 * That parses all of the system's certificates, and takes longer than most tests. */
#pragma GCC visibility push(default)
int git_libgit2_init(void) { return 1; }
int git_libgit2_shutdown(void) { return 0; }
#pragma GCC visibility pop
