/* Loads samebits at run time and reduces the rows of a matrix.
 * Usage: dlopen path/to/libsamebits.so */
#include <dlfcn.h>
#include <math.h>
#include <samebits/samebits.h>
#include <stdio.h>

#define LOAD(library, function) ((__typeof__(&(function)))dlsym(library, #function))

int main(int argc, char **argv) {
    void *library = argc == 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
    if (!library) {
        fprintf(stderr, "%s\n", argc == 2 ? dlerror() : "usage: dlopen path/to/libsamebits.so");
        return 1;
    }
    if (LOAD(library, samebits_abi_version)() < SAMEBITS_ABI_VERSION) {
        fprintf(stderr, "%s is older than this program\n", argv[1]);
        return 1;
    }

    float matrix[2][3] = {{1e30f, 1, -1e30f}, {2, NAN, 3}};
    float rows[2] = {0};
    int64_t shape[] = {2, 3};
    DLDevice cpu = {kDLCPU, 0};
    DLDataType float32 = {kDLFloat, 32, 1};
    DLTensor x = {.data = matrix, .device = cpu, .ndim = 2, .dtype = float32, .shape = shape};
    DLTensor out = {.data = rows, .device = cpu, .ndim = 1, .dtype = float32, .shape = shape};
    SamebitsValue arguments[] = {
        {.type = SAMEBITS_VALUE_TENSOR, .as.tensor = &x},
        {.type = SAMEBITS_VALUE_INT, .as.integer = 1}, /* axis */
        {.type = SAMEBITS_VALUE_TENSOR, .as.tensor = &out},
    };

    const char *names[] = {"max", "nanmax", "nansum"};
    for (int i = 0; i < 3; i++) {
        const SamebitsOp *op = LOAD(library, samebits_op_find)(names[i]);
        if (!op || LOAD(library, samebits_call)(op, NULL, arguments, 3, NULL) != SAMEBITS_OK) {
            fprintf(stderr, "%s\n", LOAD(library, samebits_last_error)());
            return 1;
        }
        printf("%s: %g %g\n", names[i], rows[0], rows[1]);
    }
    return 0;
}
