/* Which modules samebits_preload takes to be an op's. */
#include "backends/cuda/kinds.h"
#include "backends/cuda/modules.h"

#include <criterion/criterion.h>

Test(cuda_module_choice, slicings_claim_no_module_of_another_kind) {
    cr_assert(cuda_slicing.may_use(samebits_op_find("sum"), SORT_MODULE));
    const SamebitsOp *op;
    for (int i = 0; (op = samebits_op_at(i)); i++)
        for (int module = 0; module < MODULE_COUNT; module++)
            if (module < FIRST_SLICING_MODULE || module > SORT_MODULE)
                cr_assert_not(cuda_slicing.may_use(op, module), "%s, module %d", op->row->name,
                              module);
}
