#include "tests/support/calls.h"
#include "tests/support/oracle.h"

#include <string.h>

Test(registry, reports_its_abi_version) {
    cr_assert_eq(samebits_abi_version(), SAMEBITS_ABI_VERSION);
}

Test(registry, finds_each_listed_op_by_name) {
    int32_t count = 0;
    for (const SamebitsOp *op; (op = samebits_op_at(count)); count++)
        cr_assert_eq(samebits_op_find(samebits_op_row(op)->name), op);
    cr_assert_gt(count, 0);
}

Test(registry, gives_null_outside_its_lists) {
    const int32_t outside[] = {-1, INT32_MIN, INT32_MAX};
    for (int i = 0; i < COUNT_OF(outside); i++) {
        cr_assert_null(samebits_op_at(outside[i]));
        cr_assert_null(samebits_dtype_at(outside[i]));
        cr_assert_null(samebits_backend_at(outside[i]));
    }
    cr_assert_null(samebits_op_row(NULL));
    cr_assert_null(samebits_op_find(NULL));
}

Test(registry, suggests_the_nearest_name) {
    const char *typos[][2] = {{"nanmxa", "nanmax"}, {"arg_min", "argmin"}, {"meen", "mean"}};
    for (int i = 0; i < COUNT_OF(typos); i++) {
        cr_assert_null(samebits_op_find(typos[i][0]));
        ASSERT_MENTIONS(samebits_last_error(), typos[i][0], typos[i][1]);
    }
}

Test(registry, says_that_it_lacks_the_ops_of_other_libraries) {
    const char *names[] = {"median", "nanmedian", "cumprod", "nancumprod", "Tan",
                           "log2",   "relu",      "softmin", "fmod",       "ptp"};
    for (int i = 0; i < COUNT_OF(names); i++) {
        cr_assert_null(samebits_op_find(names[i]));
        ASSERT_MENTIONS(samebits_last_error(), names[i], "has no such op");
        cr_assert_null(strstr(samebits_last_error(), "did you mean"));
    }
}

Test(registry, refuses_empty_and_very_long_names) {
    char name[5000] = "";
    cr_assert_null(samebits_op_find(name));
    memset(name, 'm', sizeof name - 1);
    cr_assert_null(samebits_op_find(name));
    ASSERT_MENTIONS(samebits_last_error(), "mmmm");
}

Test(registry, lists_every_element_type) {
    int32_t count = 0;
    for (const SamebitsDtype *dtype; (dtype = samebits_dtype_at(count)); count++)
        cr_assert_arr_eq(&dtype->dlpack, &type_named(dtype->name)->dlpack, sizeof(DLDataType));
    cr_assert_eq(count, ELEMENT_TYPE_COUNT);
}

static bool takes_type(const SamebitsRow *row, const ElementType *type) {
    if (strcmp(row->kind, "normalisation") == 0)
        return type == type_named("float16") || type == type_named("bfloat16") ||
               type == type_named("float32");
    return strcmp(row->kind, "product") == 0 ? type_is_float(type)
                                             : oracle_takes_type(row->name, type);
}

Test(registry, every_usable_backend_has_a_kernel_for_each_type_that_an_op_takes) {
    const SamebitsBackend *backend;
    for (int32_t b = 0; (backend = samebits_backend_at(b)); b++) {
        const SamebitsOp *op;
        for (int32_t o = 0; backend->device_count && (op = samebits_op_at(o)); o++)
            for (int t = 0; t < ELEMENT_TYPE_COUNT; t++)
                cr_assert_eq(samebits_op_has_kernel(op, backend->name, element_types[t].dlpack),
                             takes_type(samebits_op_row(op), &element_types[t]), "%s %s %s",
                             backend->name, samebits_op_row(op)->name, element_types[t].name);
    }
}

Test(registry, has_no_kernel_for_what_it_does_not_know) {
    const SamebitsOp *max = samebits_op_find("max");
    DLDataType float32 = {kDLFloat, 32, 1};
    cr_assert(samebits_op_has_kernel(max, "scalar", float32));
    cr_assert_not(samebits_op_has_kernel(max, "metal", float32));
    cr_assert_not(samebits_op_has_kernel(max, NULL, float32));
    cr_assert_not(samebits_op_has_kernel(NULL, "scalar", float32));
    cr_assert_not(samebits_op_has_kernel(max, "scalar", (DLDataType){kDLComplex, 64, 1}));
    cr_assert_not(samebits_op_has_kernel(max, "scalar", (DLDataType){kDLFloat, 32, 4}));
}

Test(registry, has_one_default_cpu_backend_that_can_run) {
    int defaults = 0;
    const SamebitsBackend *backend;
    for (int32_t i = 0; (backend = samebits_backend_at(i)); i++) {
        if (strcmp(backend->device, "cpu") != 0 || !backend->is_default)
            continue;
        defaults++;
        cr_assert_gt(backend->device_count, 0);
        cr_assert_gt(backend->threads, 0);
    }
    cr_assert_eq(defaults, 1);
}
