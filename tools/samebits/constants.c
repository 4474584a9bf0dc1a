#include "constants.h"

#include "element.h"
#include "npy_file.h"
#include "report.h"
#include "request.h"
#include "row.h"

#include <stdio.h>
#include <stdlib.h>

static const char help[] =
    "Usage: samebits fold OP VALUE... [FLAGS]\n"
    "\n"
    "Evaluates an op on constants, with the kernels' own code. The values are an elementwise\n"
    "op's inputs, or the elements of a reduction's one slice. A reduction of two inputs takes\n"
    "those of the first, then as many of the second, and matmul a row and then a column.\n"
    "Each is rounded once to the type: 3, -0.5, 1e-45, 0x1p-149, -0, -inf, NaN, true.\n"
    "Integers are read exactly. A bound of clip may be None. A normalisation, such as\n"
    "softmax, has more than one result, so it needs `samebits run`.\n"
    "\n"
    "Flags:\n"
    "  --dtype TYPE        the type of the values (default float64); also bf16, half, ...\n"
    "  --output-type TYPE  the type of the result, where the op offers a choice\n"
    "\n"
    "An op's options are flags too, as for `samebits run`; `samebits describe OP` lists them.\n"
    "NumPy's name --ddof also works for --correction.\n"
    "\n"
    "Examples:\n"
    "  $ samebits fold fmax 1 nan --dtype float32\n"
    "  1.0\n"
    "  $ samebits fold sum 1e308 1e308 -1e308\n"
    "  1e+308\n"
    "  $ samebits fold var 1 2 4 --correction 1\n"
    "  2.3333333333333335\n"
    "  $ samebits fold exp 1 --dtype float32\n"
    "  2.7182817\n"
    "  $ samebits fold vecdot 1 2 3  4 5 6\n"
    "  32.0\n";

static const DLDataType default_dtype = {kDLFloat, 64, 1};

static int evaluate(Request *request) {
    const Invocation *call = &request->call;
    const SamebitsRow *row = call->row;
    SamebitsValue *arguments =
        calloc((size_t)request->operand_count + INVOCATION_MAX_ARGUMENTS, sizeof *arguments);
    if (!arguments)
        return report_error("too little memory for %d values", request->operand_count);
    const DLDataType dtype = request->dtype_count ? request->dtypes[0] : default_dtype;
    int32_t count = 0;
    for (; count < request->operand_count; count++)
        arguments[count] = request_number(request, count, dtype);
    for (int32_t i = 0; i < row->option_count; i++)
        arguments[count++] = call->arguments[row->input_count + i];
    for (int32_t i = 0; i < row->output_count; i++)
        arguments[count++] = call->output_type;

    SamebitsFolded folded = {.size = sizeof folded};
    const SamebitsStatus status =
        samebits_fold(call->op, dtype, arguments, request->operand_count, count, &folded);
    free(arguments);
    if (status != SAMEBITS_OK)
        return request_report_refusal(request);
    if (request->operand_count == 0)
        report_error("warning: no values were given, so this is the %s of an empty slice; fold "
                     "reads its arguments, not standard input",
                     row->name);
    for (int32_t i = 0; i < row->output_count; i++) {
        char text[ELEMENT_TEXT_SIZE];
        printf("%s\n", element_format(folded.dtype, &folded.bits[i], text));
    }
    return EXIT_SUCCESS;
}

static int read_option(const Request *request, int32_t position, NpyFile *file, Array *array) {
    if (!npy_open(request->option_paths[position], request_named_dtype(request, position), file))
        return EXIT_FAILURE;
    const Box whole = box_around(&file->array);
    return npy_read(file, &whole, false, array) ? EXIT_SUCCESS : EXIT_FAILURE;
}

int constants_main(int argc, char **argv) {
    Request request;
    int status = request_parse(argc, argv, false, &request);
    if (status != EXIT_SUCCESS)
        return status;
    if (request.wants_help) {
        printf("%s", help);
        return EXIT_SUCCESS;
    }
    if (row_keeps_slices(request.call.row))
        return report_usage("fold",
                            "%s has a result for each value, and fold gives only one; wanted the "
                            "values in a file: samebits run %s X.npy",
                            request.call.row->name, request.call.row->name);
    char types[ROW_TEXT_SIZE];
    if (request.dtype_count == 0 &&
        !samebits_op_has_kernel(request.call.op, "scalar", default_dtype))
        return report_error("%s does not take float64, the default; wanted --dtype with one of %s",
                            request.call.row->name, names_join(row_dtypes(request.call.op), types));
    if (request.dtype_count > 1)
        return report_usage("fold", "--dtype has %d types; wanted one, for all the values",
                            request.dtype_count);
    NpyFile files[INVOCATION_MAX_ARGUMENTS] = {0};
    Array arrays[INVOCATION_MAX_ARGUMENTS] = {0};
    DLTensor tensors[INVOCATION_MAX_ARGUMENTS];
    for (int i = 0; i < INVOCATION_MAX_ARGUMENTS && status == EXIT_SUCCESS; i++) {
        if (!request.option_paths[i])
            continue;
        status = read_option(&request, i, &files[i], &arrays[i]);
        tensors[i] = array_tensor(&arrays[i]);
        request.call.arguments[i] = tensor_value(&tensors[i]);
    }
    if (status == EXIT_SUCCESS)
        status = evaluate(&request);
    for (int i = 0; i < INVOCATION_MAX_ARGUMENTS; i++)
        npy_close(&files[i]);
    return status;
}
