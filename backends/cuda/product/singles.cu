/* The kernels of a product in which a thread has a single result. */
#include "backends/cuda/product/results.cuh"

/* write(place, at) returns false if that result is open. */
template <class Write>
INLINE void write_singles(const ProductJob &job, Write write) {
    const Product &product = job.product;
    auto place_of = [&](int thread, int) {
        int64_t result = (job.first_block + blockIdx.x) * BLOCK_THREADS + thread;
        int64_t row = result / product.lines[1].extent;
        return Place{row / product.lines[0].extent, row % product.lines[0].extent,
                     result % product.lines[1].extent};
    };
    const Place place = place_of(threadIdx.x, 0);
    await_earlier_kernels(job.is_followed);
    const bool is_open =
        place.batch < product.batch_count && !write(place, locate_result(product, place));
    settle_all(job, is_open, place_of);
}

/* For matrices too small to fill a tile. */
KERNEL(2) multiply_small(const __grid_constant__ ProductJob job) {
    write_singles(job, [&](Place, const Offsets &at) {
        return write_result(job.product, Target(at), sum_in_pairs<4>(job, at, 0, 1));
    });
}

KERNEL(2) merge_product_parts(const __grid_constant__ ProductJob job) {
    write_singles(job, [&](Place place, const Offsets &at) {
        /* A part without bounds may hide a NaN, so another part's infinity decides nothing. */
        bool has_bounds = true;
        Total total = total_empty();
        stream<8>(
            0, job.parts, 1, [&](int part) { return *part_result(job, part, place); },
            [&](Enclosure sum, int) {
                has_bounds &= !is_finite(sum.head) || is_finite(sum.above);
                total = total_merge(total, total_of(sum), &job.product.rule);
            });
        return has_bounds && write_result(job.product, Target(at), total);
    });
}
