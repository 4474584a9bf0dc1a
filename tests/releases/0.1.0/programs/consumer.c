/* A program that links the library: prints the max of each row of a matrix with a NaN in it. */
#include <math.h>
#include <samebits/plugin.h>
#include <samebits/samebits.h>
#include <samebits/state.h>
#include <stdio.h>

_Static_assert(kDLFloat8_e4m3fn > 0, "the DLPack header is 1.1 or later");

int main(void) {
    float matrix[2][3] = {{1, 5, -7}, {2, NAN, 3}};
    float rows[2] = {0};
    int64_t shape[] = {2, 3};
    DLDevice cpu = {kDLCPU, 0};
    DLDataType float32 = {kDLFloat, 32, 1};
    DLTensor x = {.data = matrix, .device = cpu, .ndim = 2, .dtype = float32, .shape = shape};
    DLTensor out = {.data = rows, .device = cpu, .ndim = 1, .dtype = float32, .shape = shape};
    SamebitsValue arguments[] = {
        {.type = SAMEBITS_VALUE_TENSOR, .as.tensor = &x},
        {.type = SAMEBITS_VALUE_INT, .as.integer = 1},
        {.type = SAMEBITS_VALUE_TENSOR, .as.tensor = &out},
    };
    if (samebits_call(samebits_op_find("max"), NULL, arguments, 3, NULL) != SAMEBITS_OK) {
        puts(samebits_last_error());
        return 1;
    }
    printf("%g %g\n", rows[0], rows[1]);
    return 0;
}
