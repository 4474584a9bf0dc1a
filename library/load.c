/* Fills the registry while the library loads, before any thread can call it. */
#include "backends/cpu/cpu.h"
#include "backends/cuda/cuda.h"
#include "ops/table.h"

__attribute__((constructor)) static void register_built_ins(void) {
    dtype_prepare();
    table_register_ops();
    cpu_register();
    cuda_register();
}
