/* Powers that lie exactly halfway between two float32s, which no bracket can decide. */
#include "tests/support/calls.h"

/* Each cube is odd, and between 2^24 and 2^25. So of its two neighbours, the multiple of 4 wins. */
TEST_EACH_ISA(power_ties, go_to_the_even_neighbour) {
    const ElementType *type = type_named("float32");
    const SamebitsContext context = cpu_context(isa, 1);
    for (int64_t base = 257; base < 322; base += 2) {
        const int64_t cube = base * base * base, even = cube % 4 == 1 ? cube - 1 : cube + 1;
        TestTensor *x = test_vector(type, 3, (long double[]){base, -base, base * base});
        TestTensor *y = test_vector(type, 3, (long double[]){3, 3, 1.5});
        TestTensor *out = test_tensor_like(x);
        const SamebitsValue arguments[] = {TENSOR_VALUE(&x->dl), TENSOR_VALUE(&y->dl),
                                           TENSOR_VALUE(&out->dl)};
        cr_assert_eq(samebits_call(samebits_op_find("pow"), &context, arguments, 3, NULL),
                     SAMEBITS_OK);
        for (int i = 0; i < 3; i++)
            cr_assert(test_tensor_value(out, i) == (i == 1 ? -even : even), "%d, case %d",
                      (int)base, i);
        test_tensor_free(out);
        test_tensor_free(y);
        test_tensor_free(x);
    }
}
