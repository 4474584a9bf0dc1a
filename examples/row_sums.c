/* Sums the rows of a matrix, and then shows a refused call. */
#include <samebits/samebits.h>
#include <stdio.h>

/* Sums x along one axis, into memory that the caller owns. */
static SamebitsStatus sum(const DLTensor *x, int64_t axis, const DLTensor *out) {
    const SamebitsValue arguments[] = {
        {.type = SAMEBITS_VALUE_TENSOR, .as.tensor = x},
        {.type = SAMEBITS_VALUE_INT, .as.integer = axis},
        {.type = SAMEBITS_VALUE_TENSOR, .as.tensor = out},
    };
    return samebits_call(samebits_op_find("sum"), NULL, arguments, 3, NULL);
}

int main(void) {
    float matrix[2][3] = {{1e8f, 1, -1e8f}, {2, 3, 4}};
    float sums[2] = {0};
    int64_t x_shape[] = {2, 3}, out_shape[] = {2};
    const DLDevice cpu = {kDLCPU, 0};
    const DLDataType float32 = {kDLFloat, 32, 1};
    DLTensor x = {.data = matrix, .device = cpu, .ndim = 2, .dtype = float32, .shape = x_shape};
    DLTensor out = {.data = sums, .device = cpu, .ndim = 1, .dtype = float32, .shape = out_shape};

    if (sum(&x, 1, &out) != SAMEBITS_OK) {
        fprintf(stderr, "%s\n", samebits_last_error());
        return 1;
    }
    printf("%g %g\n", sums[0], sums[1]);

    /* There are three columns, and out has room for two results. */
    if (sum(&x, 0, &out) != SAMEBITS_OK)
        printf("refused: %s\n", samebits_last_error());
    return 0;
}
