/* The commands that only read the library's tables. argv[0] is the command's name, and each returns
 * the exit status. */
#ifndef SAMEBITS_TOOL_QUERY_H
#define SAMEBITS_TOOL_QUERY_H

int list_main(int argc, char **argv);
int describe_main(int argc, char **argv);
int table_main(int argc, char **argv);
int devices_main(int argc, char **argv);

#endif
