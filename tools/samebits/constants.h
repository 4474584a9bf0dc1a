/* `samebits fold`: evaluates an op on constants. */
#ifndef SAMEBITS_TOOL_CONSTANTS_H
#define SAMEBITS_TOOL_CONSTANTS_H

/* argv[0] is the command's name. Returns the exit status. */
int constants_main(int argc, char **argv);

#endif
