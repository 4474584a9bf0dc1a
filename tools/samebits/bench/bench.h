/* `samebits bench`: times kernels beside a plain read of the same bytes. */
#ifndef SAMEBITS_TOOL_BENCH_H
#define SAMEBITS_TOOL_BENCH_H

/* argv[0] is "bench". Returns the exit status. */
int bench_main(int argc, char **argv);

#endif
