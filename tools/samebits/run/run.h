/* `samebits run`: one op on .npy files. */
#ifndef SAMEBITS_TOOL_RUN_H
#define SAMEBITS_TOOL_RUN_H

/* argv[0] is "run". Returns the exit status. */
int run_main(int argc, char **argv);

#endif
