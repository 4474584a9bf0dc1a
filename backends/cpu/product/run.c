#include "backends/cpu/kinds.h"
#include "ops/product/product.h"

static void settle(const Product *product, const Offsets *at) {
    int64_t words[MAX_PRODUCT_WORDS] = {0};
    for (int64_t position = 0; position < product->inner.extent; position++) {
        product_exact_add(words, product, at, position);
        if ((position + 1) % EXACT_MAX_ADDS == 0)
            exact_carry(words, &product->rule);
    }
    store_bits(product->data[PRODUCT_OUT] + at->of[PRODUCT_OUT], product->rule.output.bytes,
               product_exact_finish(words, product, at));
}

SamebitsStatus cpu_run_product(const Call *call, const CpuIsa *isa, int threads) {
    (void)isa, (void)threads;
    Product product;
    product_prepare(call, &product);
    for (int64_t batch = 0; batch < product.batch_count; batch++)
        for (int64_t row = 0; row < product.lines[0].extent; row++)
            for (int64_t column = 0; column < product.lines[1].extent; column++) {
                Offsets at = product_locate(&product, batch, row, column);
                settle(&product, &at);
            }
    return SAMEBITS_OK;
}
