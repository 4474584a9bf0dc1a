#ifndef SAMEBITS_TOOL_EMIT_H
#define SAMEBITS_TOOL_EMIT_H

/* `samebits emit`. argv[0] is the command's name. Returns the exit status. */
int emit_main(int argc, char **argv);

#endif
