/* The kernels of a product in which a thread has a single result. */
#include "backends/cuda/product/results.cuh"

/* sum_of(place, at) gives the Total of that result's products. */
template <class SumOf>
INLINE void write_singles(const ProductJob &job, SumOf sum_of) {
    const Product &product = job.product;
    auto place_of = [&](int thread, int) {
        int64_t result = (job.first_block + blockIdx.x) * BLOCK_THREADS + thread;
        int64_t row = result / product.lines[1].extent;
        return Place{row / product.lines[0].extent, row % product.lines[0].extent,
                     result % product.lines[1].extent};
    };
    const Place place = place_of(threadIdx.x, 0);
    await_earlier_kernels(job.is_followed);
    bool is_open = false;
    if (place.batch < product.batch_count) {
        Offsets at = locate_result(product, place);
        is_open = !write_result(product, Target(at), sum_of(place, at));
    }
    settle_all(job, is_open, place_of);
}

/* For matrices too small to fill a tile. */
KERNEL(2) multiply_small(const __grid_constant__ ProductJob job) {
    write_singles(job, [&](Place, const Offsets &at) { return sum_in_pairs<4>(job, at, 0, 1); });
}

KERNEL(2) merge_product_parts(const __grid_constant__ ProductJob job) {
    write_singles(job, [&](Place place, const Offsets &) {
        Total total = total_empty();
        stream<8>(
            0, job.parts, 1, [&](int part) { return *part_result(job, part, place); },
            [&](Enclosure sum, int) { total = total_merge(total, total_of(sum), &job.product.rule); });
        return total;
    });
}
