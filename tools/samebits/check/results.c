#include "results.h"

#include "../dtype.h"
#include "../report.h"
#include "kind.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NAME_WIDTH = 16, CELL_WIDTH = 15 };

const char *column_obstacle(const Column *column) {
    const SamebitsBackend *backend = column->backend;
    if (backend->device_count == 0)
        return backend->detail;
    if (strcmp(backend->device, "cpu") != 0 && strcmp(backend->device, "cuda") != 0)
        return "check can put data only on cpu and cuda";
    return NULL;
}

bool tally_add_failure(Tally *tally, int32_t dtype_index, const char *details) {
    const int earlier_dtypes = __builtin_popcountll(tally->failed_dtypes);
    const bool is_new = !(tally->failed_dtypes >> dtype_index & 1);
    tally->failed++;
    tally->failed_dtypes |= UINT64_C(1) << dtype_index;
    if (!is_new || earlier_dtypes >= RESULTS_SHOWN_PER_TALLY)
        return false;
    const size_t size = strlen(details) + 1;
    tally->failures[earlier_dtypes] = memcpy(check_allocate(1, size), details, size);
    return true;
}

Tally results_total(const Results *results) {
    Tally total = {0};
    for (int32_t column = 0; column < results->column_count; column++) {
        for (int32_t op = 0; op < results->ops.count; op++) {
            const Tally *tally = &results->columns[column].tallies[op];
            total.calls += tally->calls;
            total.slices += tally->slices;
            total.failed += tally->failed;
            total.failed_dtypes |= tally->failed_dtypes;
        }
    }
    return total;
}

static const char *status_of(const Tally *tally) {
    if (tally->failed > 0)
        return "failed";
    return tally->calls > 0 ? "passed" : "skipped";
}

static void print_cell(const Tally *tally) {
    char text[64] = "skipped";
    if (tally->failed > 0)
        (void)snprintf(text, sizeof text, "FAIL %" PRId64 "/%" PRId64, tally->failed, tally->calls);
    else if (tally->calls > 0)
        (void)snprintf(text, sizeof text, "ok %" PRId64, tally->calls);
    printf("%*s", CELL_WIDTH, text);
}

static void print_matrix(const Results *results) {
    printf("%-*s", NAME_WIDTH, "op");
    for (int32_t column = 0; column < results->column_count; column++)
        printf("%*s", CELL_WIDTH, results->columns[column].backend->name);
    putchar('\n');
    for (int32_t op = 0; op < results->ops.count; op++) {
        printf("%-*s", NAME_WIDTH, op_name_at(results->ops.indices[op]));
        uint64_t failed_dtypes = 0;
        for (int32_t column = 0; column < results->column_count; column++) {
            print_cell(&results->columns[column].tallies[op]);
            failed_dtypes |= results->columns[column].tallies[op].failed_dtypes;
        }
        for (int32_t dtype = 0; dtype_name_at(dtype); dtype++)
            if (failed_dtypes >> dtype & 1)
                printf("  %s", dtype_name_at(dtype));
        putchar('\n');
    }
}

void results_print(const Results *results) {
    print_matrix(results);
    putchar('\n');
    for (int32_t column = 0; column < results->column_count; column++) {
        const char *obstacle = column_obstacle(&results->columns[column]);
        if (obstacle)
            printf("%s skipped: %s\n", results->columns[column].backend->name, obstacle);
    }
    for (int32_t op = 0; op < results->ops.count; op++) {
        const SamebitsRow *row = samebits_op_row(samebits_op_at(results->ops.indices[op]));
        if (!kind_of(row))
            printf(
                "%s skipped: check does not know its kind '%s', its shape rule or an input rule\n",
                row->name, row->kind);
    }
    const Tally total = results_total(results);
    if (total.failed > 0)
        printf("FAILED: %" PRId64 " of %" PRId64 " calls", total.failed, total.calls);
    else
        printf("%s: %" PRId64 " calls on %" PRId64 " slices", status_of(&total), total.calls,
               total.slices);
    printf(", seed %" PRId64 "\n", results->seed);
}

static int32_t failure_slots(const Results *results) {
    return results->column_count * results->ops.count * RESULTS_SHOWN_PER_TALLY;
}

/* NULL for a slot that is not in use. */
static char *failure_at(const Results *results, int32_t slot) {
    const int32_t cell = slot / RESULTS_SHOWN_PER_TALLY;
    const Tally *tally =
        &results->columns[cell / results->ops.count].tallies[cell % results->ops.count];
    return tally->failures[slot % RESULTS_SHOWN_PER_TALLY];
}

static void print_column_json(const Results *results, const Column *column) {
    printf("    {\"name\": ");
    json_print_string(column->backend->name);
    printf(", \"present\": %s, \"detail\": ", column->backend->device_count > 0 ? "true" : "false");
    json_print_string(column->backend->detail);
    printf(", \"ops\": [");
    for (int32_t op = 0; op < results->ops.count; op++) {
        const Tally *tally = &column->tallies[op];
        printf("%s\n      {\"name\": ", op ? "," : "");
        json_print_string(op_name_at(results->ops.indices[op]));
        printf(", \"status\": \"%s\", \"calls\": %" PRId64 ", \"slices\": %" PRId64
               ", \"failed\": %" PRId64 "}",
               status_of(tally), tally->calls, tally->slices, tally->failed);
    }
    printf("]}");
}

void results_print_json(const Results *results) {
    const Tally total = results_total(results);
    printf("{\n  \"status\": \"%s\",\n  \"seed\": %" PRId64 ",\n  \"backends\": [",
           status_of(&total), results->seed);
    for (int32_t column = 0; column < results->column_count; column++) {
        printf("%s\n", column ? "," : "");
        print_column_json(results, &results->columns[column]);
    }
    printf("],\n  \"failures\": [");
    const char *separator = "";
    for (int32_t i = 0; i < failure_slots(results); i++) {
        if (!failure_at(results, i))
            continue;
        printf("%s\n    ", separator);
        json_print_string(failure_at(results, i));
        separator = ",";
    }
    printf("]\n}\n");
}

void results_free(Results *results) {
    for (int32_t i = 0; i < failure_slots(results); i++)
        free(failure_at(results, i));
}
