/* Sums of groups, running sums and means of windows. */
#include <samebits/slicing.h>
#include <stdio.h>

static float series[] = {1e30f, 1, -1e30f, 2, 6};
static int32_t labels[] = {0, 0, 0, 1, 1};
static int64_t length = 5;

static DLTensor vector(void *data, DLDataTypeCode code, int64_t *count) {
    return (DLTensor){data, {kDLCPU, 0}, 1, {code, 32, 1}, .shape = count};
}

static int print(const char *op, const SamebitsSlicing *slicing, int64_t count) {
    float results[5] = {0};
    DLTensor x = vector(series, kDLFloat, &length), out = vector(results, kDLFloat, &count);
    SamebitsValue arguments[] = {
        {.type = SAMEBITS_VALUE_TENSOR, .as.tensor = &x},
        {.type = SAMEBITS_VALUE_SLICING, .as.slicing = slicing}, /* in the place of axis */
        {.type = SAMEBITS_VALUE_TENSOR, .as.tensor = &out},
    };
    if (samebits_call(samebits_op_find(op), NULL, arguments, 3, NULL) != SAMEBITS_OK) {
        fprintf(stderr, "%s\n", samebits_last_error());
        return 1;
    }
    for (int64_t i = 0; i < count; i++)
        printf("%g%c", results[i], i + 1 < count ? ' ' : '\n');
    return 0;
}

int main(void) {
    DLTensor groups = vector(labels, kDLInt, &length);
    SamebitsSlicing grouped = {sizeof grouped, SAMEBITS_GROUPED, .labels = &groups, .count = 3};
    SamebitsSlicing running = {sizeof running, .kind = SAMEBITS_RUNNING};
    SamebitsSlicing rolling = {sizeof rolling, SAMEBITS_ROLLING, .window = 2, .min_count = 2};
    return print("sum", &grouped, 3) || print("sum", &running, 5) || print("mean", &rolling, 5);
}
