#include "run.h"

#include "../dtype.h"
#include "../element.h"
#include "../gpu.h"
#include "../report.h"
#include "../request.h"
#include "../row.h"
#include "slicing/labels.h"
#include "slicing/slicing.h"
#include "stream.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void print_help(void) {
    printf("Usage: samebits run OP FILE.npy... [FLAGS]\n"
           "\n"
           "Runs an op on .npy files, and prints the result with the fewest digits that read\n"
           "back exactly. `samebits list` names the ops. Where inputs share one type, as in\n"
           "fmax and pow, any but one may be a number, and a bound of clip may be None.\n"
           "\n"
           "Flags:\n"
           "  -o, --output FILE   write a .npy file instead, once for each output; on failure the\n"
           "                      old file is kept. --accumulate reads the old values from it.\n"
           "                      A FILE of - is standard output\n"
           "  --out FILE          the same\n"
           "  --device DEVICE     cpu (the default), cuda or cuda:N\n"
           "  --dtype TYPE        the type of files that NumPy saved as raw bytes: bfloat16,\n"
           "                      float8_e4m3fn or float8_e5m2. It never converts. For inputs of\n"
           "                      different raw types, give one for each: bfloat16,float8_e4m3fn.\n"
           "                      Those of --weight and --bias follow, if they are given\n"
           "  --output-type TYPE  the type of the result, where the op offers a choice\n"
           "  --memory SIZE       for the block of the files that is worked on at a time, as in\n"
           "                      512K or 1GB; 96M by default. It changes speed, never a result\n"
           "\n");
    slicing_flags_print_help();
    printf("\nOptions of ops (`samebits describe OP` says which it takes):\n");
    request_print_options();
    printf(
        "\n"
        "AXES is an axis or a list: 1, -1, 0,2 or '(0, 2)'. An empty list, '', reduces nothing.\n"
        "None is every axis, which is the default unless `samebits describe OP` shows another.\n"
        "A TYPE may be in any case, or short: bf16, fp16, half, fp32, double.\n"
        "\n"
        "Examples:\n"
        "  $ samebits run max examples/nan_row.npy --axis 1\n"
        "  [1.5792128, nan, 1.4656488, 1.8522782]\n"
        "  $ samebits run nanargmax examples/nan_row.npy --axis -1\n"
        "  [6, 1, 4, 7]\n"
        "  $ samebits run nanmean examples/nan_row.npy --axis 0 --keepdims -o means.npy\n"
        "  $ samebits run nansum examples/nan_row.npy --running -o totals.npy\n"
        "  $ samebits run nanmean examples/nan_row.npy --window 3 --min-count 2 -o smooth.npy\n"
        "  $ samebits run nanargmax examples/nan_row.npy --axis 0 -o labels.npy\n"
        "  $ samebits run nansum examples/nan_row.npy --groups labels.npy -o sums.npy\n"
        "  $ samebits run clip examples/nan_row.npy -1 1 -o clipped.npy\n"
        "  $ samebits run exp clipped.npy -o powers.npy\n"
        "  $ samebits run vecdot powers.npy means.npy -o scores.npy\n"
        "  $ samebits run matmul scores.npy powers.npy -o mixed.npy\n"
        "  $ samebits run pow powers.npy 0.5 -o roots.npy\n"
        "  $ samebits run softmax roots.npy --axis 0 -o shares.npy\n"
        "  $ samebits run layer_norm roots.npy --weight means.npy --eps 1e-6 -o normal.npy\n");
}

static bool accumulates(const Invocation *call) {
    const int32_t position = invocation_find_option(call, "accumulate", SAMEBITS_OPTION_FLAG);
    return position >= 0 && call->arguments[position].as.integer;
}

static bool takes_numbers(const SamebitsRow *row) {
    for (int32_t i = 0; i < row->input_count; i++)
        if (row_input_may_be_number(row, i))
            return true;
    return false;
}

static int check_counts(const Request *request) {
    const SamebitsRow *row = request->call.row;
    if (request->operand_count != row->input_count)
        return report_usage("run", "%s takes %d .npy file%s%s; got %d", row->name, row->input_count,
                            row->input_count == 1 ? "" : "s",
                            takes_numbers(row) ? " or numbers" : "", request->operand_count);
    if (request->dtype_count > 1 && request->dtype_count != row->input_count &&
        request->dtype_count != request_typed_file_count(request))
        return report_usage(
            "run", "--dtype has %d types, but %s has %d input%s; wanted one type, or one for each",
            request->dtype_count, row->name, row->input_count, row->input_count == 1 ? "" : "s");
    if (request->output_count && request->output_count != row->output_count)
        return report_usage("run", "%s has %d output%s, but -o came %d time%s", row->name,
                            row->output_count, row->output_count == 1 ? "" : "s",
                            request->output_count, request->output_count == 1 ? "" : "s");
    if (!request->output_count && accumulates(&request->call))
        return report_usage("run", "--accumulate needs -o, whose file holds the old values");
    for (int32_t i = 0; i < request->output_count && accumulates(&request->call); i++)
        if (names_stdout(request->output_paths[i]))
            return report_usage("run", "--accumulate reads the old values from a file; got -o -");
    return EXIT_SUCCESS;
}

static bool open_argument(const char *path, const DLDataType *named, int32_t position,
                          FileCall *file_call) {
    NpyFile *file = &file_call->files[position];
    if (is_number_text(path) && access(path, F_OK) != 0) {
        report_error("%s: %s; a plain number cannot stand there, so wanted it in a .npy file", path,
                     strerror(errno));
        return false;
    }
    if (!npy_open(path, named, file))
        return false;
    file_call->tensors[position] = array_tensor(&file->array);
    file_call->tensors[position].device.device_type = file_call->device;
    file_call->call->arguments[position] = tensor_value(&file_call->tensors[position]);
    return true;
}

static bool some_file_holds(const Request *request, const FileCall *file_call, DLDataType dtype) {
    for (int32_t i = 0; i < INVOCATION_MAX_ARGUMENTS; i++)
        if (file_call->files[i].path && request_named_dtype(request, i) &&
            dtype_equal(file_call->files[i].array.dtype, dtype))
            return true;
    return false;
}

/* Where inputs may differ in type, a lone --dtype need only be that of one. So it can name the raw
 * bytes of one file beside another whose header has its type. */
static int check_named_dtypes(const Request *request, const FileCall *file_call) {
    for (int32_t i = 0; i < INVOCATION_MAX_ARGUMENTS; i++) {
        const NpyFile *file = &file_call->files[i];
        const DLDataType *named = request_named_dtype(request, i);
        if (!named || !file->path || dtype_equal(*named, file->array.dtype))
            continue;
        const bool has_own_type =
            i >= request->operand_count || row_input_has_own_type(request->call.row, i);
        if (request->dtype_count == 1 && has_own_type &&
            some_file_holds(request, file_call, *named))
            continue;
        return report_error(
            "%s: holds %s, not %s; --dtype names the type of raw bytes, and does not "
            "convert. --output-type chooses the result's",
            file->path, dtype_name(file->array.dtype), dtype_name(*named));
    }
    return EXIT_SUCCESS;
}

static bool is_number(const Request *request, int32_t index) {
    return request_lacks_bound(request, index) ||
           (row_input_may_be_number(request->call.row, index) &&
            is_number_text(request->operands[index]));
}

static int open_inputs(Request *request, FileCall *file_call) {
    DLDataType shared_dtype = {kDLFloat, 64, 1};
    for (int32_t i = 0; i < request->operand_count; i++) {
        if (is_number(request, i))
            continue;
        if (!open_argument(request->operands[i], request_named_dtype(request, i), i, file_call))
            return EXIT_FAILURE;
        if (!row_input_has_own_type(request->call.row, i))
            shared_dtype = file_call->files[i].array.dtype;
    }
    for (int32_t i = 0; i < request->operand_count; i++)
        if (is_number(request, i))
            file_call->call->arguments[i] = request_number(request, i, shared_dtype);
    for (int32_t i = 0; i < INVOCATION_MAX_ARGUMENTS; i++) {
        const char *path = request->option_paths[i];
        if (path && !open_argument(path, request_named_dtype(request, i), i, file_call))
            return EXIT_FAILURE;
    }
    return check_named_dtypes(request, file_call);
}

/* Puts the slicing in the place of the axis. */
static int open_slicing(const Request *request, FileCall *file_call) {
    const SlicingFlags *flags = &request->slicing_flags;
    const int32_t position = invocation_axis_position(file_call->call);
    SamebitsSlicing *slicing = &file_call->slicing;
    *slicing = slicing_from_flags(flags);
    if (slicing->kind == SAMEBITS_GROUPED) {
        if (!open_argument(flags->texts[GROUPS_FLAG], NULL, position, file_call))
            return EXIT_FAILURE;
        slicing->labels = &file_call->tensors[position];
    }
    file_call->call->arguments[position] =
        (SamebitsValue){.type = SAMEBITS_VALUE_SLICING, .as.slicing = slicing};
    /* A GPU's limit on the positions of a call holds for a block, not for the files. */
    for (int32_t i = 0; i < INVOCATION_MAX_ARGUMENTS; i++)
        file_call->tensors[i].device.device_type = kDLCPU;
    if (!slicing_flags_need_count(flags))
        return EXIT_SUCCESS;
    SamebitsNeeds needs; /* a refusal need not wait until all the labels are read */
    if (invocation_query(file_call->call, &needs) != SAMEBITS_OK)
        return request_report_refusal(request);
    return labels_find_count(&file_call->files[position], request->memory, &slicing->count)
               ? EXIT_SUCCESS
               : EXIT_FAILURE;
}

static int open_old_values(const char *path, const Array *result, NpyFile *old) {
    char shape[SHAPE_TEXT_SIZE], wanted[SHAPE_TEXT_SIZE];
    array_format_shape(result, wanted);
    if (!npy_open(path, &result->dtype, old))
        return report_error("--accumulate needs the old values there, as %s %s",
                            dtype_name(result->dtype), wanted);
    if (strcmp(array_format_shape(&old->array, shape), wanted) != 0)
        return report_error("%s: has shape %s; to accumulate, wanted the result's, %s", path, shape,
                            wanted);
    if (!dtype_equal(old->array.dtype, result->dtype))
        return report_error("%s: holds %s; to accumulate, wanted the result's type, %s, or an "
                            "--output-type that matches",
                            path, dtype_name(old->array.dtype), dtype_name(result->dtype));
    return EXIT_SUCCESS;
}

/* The query sees the whole files, so a refusal speaks of their shapes and not of a block's. */
static int open_outputs(const Request *request, FileCall *file_call) {
    SamebitsNeeds needs;
    if (invocation_query(file_call->call, &needs) != SAMEBITS_OK)
        return request_report_refusal(request);
    Array result = {.dtype = needs.dtype, .rank = needs.rank};
    memcpy(result.shape, needs.shape, sizeof needs.shape);
    char shape[SHAPE_TEXT_SIZE];
    if (!array_lay_out(&result, false))
        return report_error("the output has shape %s, whose size overflows 64 bits",
                            array_format_shape(&result, shape));
    if (row_multiplies(request->call.row) && result.rank == SAMEBITS_MAX_RANK)
        return report_error("the output has rank %d; for a product, run wants at most %d",
                            result.rank, SAMEBITS_MAX_RANK - 1);
    const int32_t count = file_call->call->row->output_count;
    for (int32_t i = 0; i < count && accumulates(file_call->call); i++)
        if (open_old_values(request->output_paths[i], &result, &file_call->old_values[i]) !=
            EXIT_SUCCESS)
            return EXIT_FAILURE;
    const char *const *paths = request->output_count ? request->output_paths : NULL;
    return outputs_open(&file_call->outputs, &result, count, paths) ? EXIT_SUCCESS : EXIT_FAILURE;
}

/* The tool works on the driver's first GPU, so this hides all but the chosen one. The driver reads
 * the variable once, when it is opened. */
static bool show_only_gpu(int32_t index) {
    static const char variable[] = "CUDA_VISIBLE_DEVICES";
    const char *visible = getenv(variable);
    char chosen[128];
    if (!visible) {
        (void)snprintf(chosen, sizeof chosen, "%d", index);
    } else {
        for (int32_t i = 0; i < index && *visible; i++) {
            visible += strcspn(visible, ",");
            visible += *visible == ',';
        }
        (void)snprintf(chosen, sizeof chosen, "%.*s", (int)strcspn(visible, ","), visible);
    }
    return setenv(variable, chosen, 1) == 0;
}

static int open_gpu(int32_t index) {
    if (!show_only_gpu(index))
        return report_error("cannot use cuda:%d: %s", index, strerror(errno));
    for (int32_t i = 0; samebits_backend_at(i); i++) {
        const SamebitsBackend *backend = samebits_backend_at(i);
        if (strcmp(backend->device, "cuda") == 0 && backend->device_count == 0)
            return report_error("cannot use cuda:%d: %s", index, backend->detail);
    }
    return gpu_open() ? EXIT_SUCCESS : report_error("cannot use cuda:%d: %s", index, gpu_error());
}

static void release(FileCall *file_call) {
    outputs_close(&file_call->outputs);
    for (int i = 0; i < INVOCATION_MAX_ARGUMENTS; i++)
        npy_close(&file_call->files[i]);
    for (int i = 0; i < MAX_OUTPUTS; i++)
        npy_close(&file_call->old_values[i]);
}

int run_main(int argc, char **argv) {
    Request request;
    int status = request_parse(argc, argv, true, &request);
    if (status != EXIT_SUCCESS)
        return status;
    if (request.wants_help) {
        print_help();
        return EXIT_SUCCESS;
    }
    if (check_counts(&request) != EXIT_SUCCESS)
        return EXIT_USAGE;
    if (request.device.device_type == kDLCUDA && open_gpu(request.device.device_id) != EXIT_SUCCESS)
        return EXIT_FAILURE;
    FileCall file_call = {.call = &request.call, .device = request.device.device_type};
    status = open_inputs(&request, &file_call);
    const bool has_slicing = slicing_flags_name(&request.slicing_flags) != NULL;
    if (status == EXIT_SUCCESS && has_slicing)
        status = open_slicing(&request, &file_call);
    if (status == EXIT_SUCCESS)
        status = open_outputs(&request, &file_call);
    if (status == EXIT_SUCCESS &&
        !((has_slicing ? stream_slicing : stream_files)(&file_call, request.memory) &&
          outputs_deliver(&file_call.outputs)))
        status = EXIT_FAILURE;
    release(&file_call);
    return status;
}
