/* The command lines of `run` and `fold`: an op, its operands, and flags. Each option in the op's
 * row is a flag. */
#ifndef SAMEBITS_TOOL_REQUEST_H
#define SAMEBITS_TOOL_REQUEST_H

#include "element.h"
#include "invoke.h"
#include "slicing_flags.h"

typedef struct Request {
    const char *command;
    bool wants_help; /* if so, the rest is incomplete */
    Invocation call; /* the op with its options and output type, and no tensors yet */
    /* The file for the option at each position of the call's arguments, or NULL. */
    const char *option_paths[INVOCATION_MAX_ARGUMENTS];
    int32_t operand_count;
    char **operands;     /* in argv, whose order is lost */
    int32_t dtype_count; /* 0 without --dtype. `run` takes one for all, or one for each file */
    DLDataType dtypes[INVOCATION_MAX_ARGUMENTS];
    bool says_ddof;
    char limit_texts[INVOCATION_MAX_ARGUMENTS][ELEMENT_TEXT_SIZE]; /* for request_number */

    /* Only with `has_run_flags`. */
    int32_t output_count; /* of the paths given, which may pass the room for them */
    const char *output_paths[INVOCATION_MAX_ARGUMENTS];
    DLDevice device;
    size_t memory; /* in bytes, for one block */
    SlicingFlags slicing_flags;
} Request;

/* argv[0] is the command's name. `has_run_flags` allows -o, --device, --memory and those of a
 * slicing. Returns EXIT_SUCCESS, or the exit status after reporting what is wrong. */
int request_parse(int argc, char **argv, bool has_run_flags, Request *request);

/* How many files may have a type of their own in --dtype: the inputs, and then the tensor options
 * that were given. */
int32_t request_typed_file_count(const Request *request);

/* What --dtype says of the input or option at that position of the call's arguments, or NULL. */
const DLDataType *request_named_dtype(const Request *request, int32_t position);

/* Whether that operand is a bound, such as clip's, and is None. */
bool request_lacks_bound(const Request *request, int32_t index);

/* That operand as a plain number, which the request keeps. A bound of None is the type's limit. */
SamebitsValue request_number(Request *request, int32_t index, DLDataType dtype);

/* Reports why the library refused the call, naming the flags that were typed. Returns EXIT_FAILURE.
 */
int request_report_refusal(const Request *request);

/* For --help: a line for each option that some op has. */
void request_print_options(void);

#endif
