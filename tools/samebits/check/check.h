/* `samebits check`: tests the conformance table against every back end that is present. */
#ifndef SAMEBITS_TOOL_CHECK_H
#define SAMEBITS_TOOL_CHECK_H

/* argv[0] is "check". Returns the exit status. */
int check_main(int argc, char **argv);

#endif
