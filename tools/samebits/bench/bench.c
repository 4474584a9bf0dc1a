#include "bench.h"

#include "../dtype.h"
#include "../gpu.h"
#include "../report.h"
#include "../row.h"
#include "../selection.h"
#include "../size.h"
#include "read.h"
#include "rig.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char help[] =
    "Usage: samebits bench [OP...] [FLAG...]\n"
    "\n"
    "Times ops (by default max and sum) on normal random data. Prints GB/s of all the inputs,\n"
    "and its share of a plain read of the same bytes with the same threads. The two are\n"
    "sampled in turn, and each figure is a median. An elementwise op, a function or a\n"
    "normalisation also writes an output as large as one input, which is not counted.\n"
    "\n"
    "  --dtype T,...      element types (default float32)\n"
    "  --shape S,...      shapes, from the list below (default rows,columns)\n"
    "  --device cpu|cuda  (default cpu; SAMEBITS_ISA picks the instruction set)\n"
    "  --threads N        on the CPU (default: as many as `samebits devices` shows)\n"
    "  --size SIZE        of all inputs, which sets N: in MiB, or with a unit as in 1GB\n"
    "                     (default 256 on the CPU, 1024 on a GPU)\n"
    "  --json             print JSON\n"
    "\n"
    "Shapes:\n"
    "  all           N, over its one axis\n"
    "  rows          N x 4096, over axis 1      columns       N x 4096, over axis 0\n"
    "  short-rows    N x 8, over axis 1         thin-columns  N x 8, over axis 0\n"
    "  odd-rows      N x 1001, misaligned       transposed    rows, stored column by column\n"
    "  logits        8 x 131072, over axis 1    channels      N x 256 x 64 x 64, over 0, 2, 3\n"
    "  l2-rows       32 x 2048, over axis 1     tiny          4 x 8, over axis 1\n"
    "  matrix-vector as rows, but each later input is a vector of 4096\n"
    "  vector-matrix as columns, but each later input is a vector of N\n"
    "\n"
    "Examples:\n"
    "  $ samebits bench --threads 1\n"
    "  $ samebits bench argmax,nanmean --dtype float32,bfloat16 --shape all,logits --device cuda\n"
    "  $ samebits bench exp vecdot --shape all,matrix-vector\n"
    "  $ samebits bench softmax rms_norm --shape rows,logits\n";

typedef struct Bench {
    Selection ops;
    Selection dtypes;
    Selection shapes;
    const char *device;
    int64_t threads;   /* 0 until chosen */
    int64_t mebibytes; /* likewise */
    bool json;

    Rig rig;
    int64_t printed_cells;
} Bench;

static void print_heading(const Bench *bench, const SamebitsBackend *backend) {
    if (bench->json) {
        printf("{\n  \"backend\": ");
        json_print_string(backend->name);
        printf(",\n  \"hardware\": ");
        json_print_string(backend->detail);
        printf(",\n  \"threads\": %" PRId64 ",\n  \"cells\": [", bench->rig.threads);
        return;
    }
    printf("%s: %s", backend->name, backend->detail);
    if (!bench->rig.on_gpu)
        printf(", %" PRId64 " thread%s", bench->rig.threads, bench->rig.threads == 1 ? "" : "s");
    printf("\n\n%-15s %-13s %-13s %9s %12s %9s %9s %6s\n", "op", "type", "shape", "MiB", "us/call",
           "GB/s", "read GB/s", "share");
}

static void print_cell(Bench *bench, const char *op, const char *shape, double bytes,
                       Timing timing) {
    const char *dtype = dtype_name(bench->rig.dtype);
    const double speed = bytes / timing.call_seconds * 1e-9;
    const double read_speed = bytes / timing.read_seconds * 1e-9;
    if (bench->json)
        printf("%s\n    {\"op\": \"%s\", \"dtype\": \"%s\", \"shape\": \"%s\", \"bytes\": %.0f, "
               "\"seconds\": %.6g, \"gb_per_s\": %.6g, \"read_gb_per_s\": %.6g, \"share\": %.6g}",
               bench->printed_cells ? "," : "", op, dtype, shape, bytes, timing.call_seconds, speed,
               read_speed, speed / read_speed);
    else
        printf("%-15s %-13s %-13s %9.4g %12.3f %9.1f %9.1f %5.0f%%\n", op, dtype, shape,
               bytes / (1 << 20), timing.call_seconds * 1e6, speed, read_speed,
               100 * speed / read_speed);
    bench->printed_cells++;
    (void)fflush(stdout);
}

static BenchShape cell_shape(const Bench *bench, int32_t op, int32_t shape, DLDataType dtype) {
    return bench_shape_at(shape, (bench->mebibytes << 20) / (int64_t)dtype_size(dtype),
                          samebits_op_row(samebits_op_at(op))->input_count);
}

static bool run_dtype(Bench *bench, DLDataType dtype) {
    const int64_t size = (int64_t)dtype_size(dtype);
    int64_t needed = 0;
    for (int32_t i = 0; i < bench->ops.count; i++) {
        for (int32_t j = 0; j < bench->shapes.count; j++) {
            const BenchShape shape =
                cell_shape(bench, bench->ops.indices[i], bench->shapes.indices[j], dtype);
            if (needed < shape.offset + shape.elements)
                needed = shape.offset + shape.elements;
        }
    }
    if (!rig_fill(&bench->rig, dtype, needed))
        return false;

    for (int32_t i = 0; i < bench->ops.count; i++) {
        const int32_t op = bench->ops.indices[i];
        for (int32_t j = 0; j < bench->shapes.count; j++) {
            const BenchShape shape = cell_shape(bench, op, bench->shapes.indices[j], dtype);
            Timing timing;
            if (!rig_measure(&bench->rig, samebits_op_at(op), shape, &timing))
                return false;
            print_cell(bench, op_name_at(op), bench_shape_name_at(bench->shapes.indices[j]),
                       (double)(shape.elements * size), timing);
        }
    }
    return true;
}

/* The back end that calls on `device` use. NULL, after a report, if there is none. */
static const SamebitsBackend *find_backend(const char *device) {
    const char *why = "the library has no such back end";
    for (int32_t i = 0; samebits_backend_at(i); i++) {
        const SamebitsBackend *backend = samebits_backend_at(i);
        if (strcmp(backend->device, device) != 0)
            continue;
        if (backend->is_default && backend->device_count > 0)
            return backend;
        why = strcmp(device, "cpu") == 0 ? "SAMEBITS_ISA names no instruction set that runs here"
                                         : backend->detail;
    }
    report_error("cannot time %s: %s", device, why);
    return NULL;
}

/* Says what cannot be timed before anything is. */
static int check_ops(const Bench *bench) {
    for (int32_t i = 0; i < bench->ops.count; i++) {
        const SamebitsOp *op = samebits_op_at(bench->ops.indices[i]);
        const SamebitsRow *row = samebits_op_row(op);
        if (!row_is_understood(row))
            return row_report_not_understood(row);
        if (row_multiplies(row))
            return report_usage("bench",
                                "%s is bound by arithmetic, not by a read; `tools/dev bench --part "
                                "products` times it",
                                row->name);
        for (int32_t j = 0; j < bench->dtypes.count; j++) {
            const SamebitsDtype *dtype = samebits_dtype_at(bench->dtypes.indices[j]);
            if (!samebits_op_has_kernel(op, "scalar", dtype->dlpack))
                return report_usage("bench", "%s does not take %s", row->name, dtype->name);
        }
    }
    return EXIT_SUCCESS;
}

static int run(Bench *bench) {
    const bool on_gpu = strcmp(bench->device, "cuda") == 0;
    if (on_gpu && bench->threads != 0)
        return report_usage("bench", "--threads is for the CPU, not for --device cuda");
    const SamebitsBackend *backend = find_backend(bench->device);
    if (!backend)
        return EXIT_FAILURE;
    if (on_gpu && !gpu_open())
        return report_error("cannot time cuda: %s", gpu_error());
    bench->rig =
        (Rig){.on_gpu = on_gpu, .threads = bench->threads ? bench->threads : backend->threads};
    if (bench->mebibytes == 0)
        bench->mebibytes = on_gpu ? 1024 : 256;

    print_heading(bench, backend);
    bool timed = true;
    for (int32_t i = 0; i < bench->dtypes.count && timed; i++)
        timed = run_dtype(bench, samebits_dtype_at(bench->dtypes.indices[i])->dlpack);
    if (bench->json)
        printf("]\n}\n");
    return rig_free(&bench->rig) && timed ? EXIT_SUCCESS : EXIT_FAILURE;
}

static bool add_ops(Bench *bench, const char *names) {
    return selection_add(&bench->ops, "bench", "op", op_name_at, names);
}

static bool add_dtypes(Bench *bench, const char *names) {
    return selection_add_dtypes(&bench->dtypes, "bench", names);
}

static bool add_shapes(Bench *bench, const char *names) {
    return selection_add(&bench->shapes, "bench", "shape", bench_shape_name_at, names);
}

static bool read_size(Bench *bench, const char *text) {
    const size_t mebibyte = 1 << 20;
    size_t bytes = 0;
    if (size_parse(text, mebibyte, &bytes) && bytes % mebibyte == 0 && bytes <= mebibyte << 20) {
        bench->mebibytes = (int64_t)(bytes / mebibyte);
        return true;
    }
    report_usage(
        "bench",
        "--size wants a whole number from 1 to 1048576 of MiB, as in 256, 64M or 1.5GB; got '%s'",
        text);
    return false;
}

/* Returns false after reporting a bad value. */
static bool read_flag(Bench *bench, int flag) {
    switch (flag) {
    case 't':
        return add_dtypes(bench, optarg);
    case 's':
        return add_shapes(bench, optarg);
    case 'd':
        bench->device = optarg;
        return parse_device("bench", optarg);
    case 'n':
        return parse_count("bench", "--threads", optarg, 1, BENCH_MAX_THREADS, &bench->threads);
    case 'm':
        return read_size(bench, optarg);
    default:
        bench->json = true;
        return true;
    }
}

int bench_main(int argc, char **argv) {
    static const struct option flags[] = {
        {"dtype", required_argument, NULL, 't'},  {"shape", required_argument, NULL, 's'},
        {"device", required_argument, NULL, 'd'}, {"threads", required_argument, NULL, 'n'},
        {"size", required_argument, NULL, 'm'},   {"json", no_argument, NULL, 'j'},
        {"help", no_argument, NULL, 'h'},         {NULL, 0, NULL, 0}};
    Bench bench = {.device = "cpu"};
    for (int flag = 0; (flag = getopt_long(argc, argv, ":h", flags, NULL)) != -1;) {
        if (flag == 'h') {
            (void)fputs(help, stdout);
            return EXIT_SUCCESS;
        }
        if (flag == '?' || flag == ':')
            return report_bad_flag(flag, argv);
        if (!read_flag(&bench, flag))
            return EXIT_USAGE;
    }
    for (int i = optind; i < argc; i++)
        if (!add_ops(&bench, argv[i]))
            return EXIT_USAGE;
    if ((bench.ops.count == 0 && !add_ops(&bench, "max,sum")) ||
        (bench.dtypes.count == 0 && !add_dtypes(&bench, "float32")) ||
        (bench.shapes.count == 0 && !add_shapes(&bench, "rows,columns")))
        return EXIT_USAGE;
    const int status = check_ops(&bench);
    return status == EXIT_SUCCESS ? run(&bench) : status;
}
