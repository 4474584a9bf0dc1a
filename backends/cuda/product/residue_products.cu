/* Multiplies the residues of a panel modulo each modulus, on the 8-bit tensor cores.
 *
 * The blocks stay, and take the tasks in turn. A thread's sums are four patches, each two rows by
 * 16 columns. */
#include "backends/cuda/product/job.h"

#include "backends/cuda/grid.cuh"
#include "backends/cuda/product/slabs.cuh"

enum { WARPS = BLOCK_THREADS / 32, PATCH_SUMS = 32 };

struct Task {
    int matrix, row_slab, column_slab;
};

/* Tasks go down a band of rows before they go across, so that those that run together share slabs.
 */
INLINE Task task_at(const Panel &panel, int number) {
    int across = panel.slabs[1] / 2, in_matrix = panel.slabs[0] * across;
    int rest = number % in_matrix, band = rest / (BAND_SLABS * across) * BAND_SLABS;
    int height = min((int)BAND_SLABS, panel.slabs[0] - band);
    rest -= band * across;
    return {number / in_matrix, band + rest % height, rest / height * 2};
}

/* The warp's patches cover 16 rows by 64 columns, from that place in the task's. */
INLINE void store_patch(const ProductJob &job, Task task, int row, int column,
                        const uint32_t *sums) {
    const Modulus &modulus = job.moduli.list[task.matrix % job.moduli.count];
#pragma unroll
    for (int half = 0; half < 2; half++) {
        int own_row = task.row_slab * SLAB + row + 8 * half + threadIdx.x % 32 / 4;
        uint4 *to = (uint4 *)(sums_at(job.panel, task.matrix, own_row) + task.column_slab * SLAB +
                              column + threadIdx.x % 4 * PIECE);
        uint32_t numbers[PIECE];
#pragma unroll
        for (int i = 0; i < PIECE; i++)
            numbers[i] = sums[i / 2 * 4 + 2 * half + i % 2];
        if (job.panel.first_position > 0) {
            const uint4 old = *to;
            const uint32_t words[] = {old.x, old.y, old.z, old.w};
#pragma unroll
            for (int i = 0; i < PIECE; i++)
                numbers[i] += words[i / 4] >> i % 4 * 8 & 0xff;
        }
        for (uint32_t &number : numbers)
            number -= (__umulhi(number, modulus.large_reciprocal) >> 7) * modulus.value;
        *to = pack_piece(numbers);
    }
}

#ifdef __CUDA_ARCH_FEAT_SM90_ALL

/* On Hopper, the last warp has slabs copied into a ring of stages in shared memory. Each group of
 * four warps multiplies 64 of the rows by all the columns, straight from there. */

enum { STAGE_BYTES = 3 * SLAB_BYTES };

INLINE uint32_t shared_address(const void *at) { return (uint32_t)__cvta_generic_to_shared(at); }

INLINE void await_phase(const uint64_t *barrier, uint32_t parity) {
    for (uint32_t is_over = 0; !is_over;)
        asm volatile("{ .reg .pred over; mbarrier.try_wait.parity.shared::cta.b64 over, [%1], %2;"
                     "selp.u32 %0, 1, 0, over; }"
                     : "=r"(is_over)
                     : "r"(shared_address(barrier)), "r"(parity)
                     : "memory");
}

INLINE void copy_slab(uint32_t to, const uint8_t *from, const uint64_t *barrier) {
    asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes "
                 "[%0], [%1], %2, [%3];" ::"r"(to),
                 "l"(from), "n"((int)SLAB_BYTES), "r"(shared_address(barrier))
                 : "memory");
}

/* Describes swizzled lines of 128 bytes, in groups of eight that lie 1024 bytes apart. */
INLINE uint64_t describe_lines(uint32_t address) {
    return address >> 4 & 0x3fff | UINT64_C(1) << 16 | UINT64_C(64) << 32 | UINT64_C(1) << 62;
}

#define SUMS_4(i) "+r"(sums[i]), "+r"(sums[i + 1]), "+r"(sums[i + 2]), "+r"(sums[i + 3])
#define SUMS_16(i) SUMS_4(i), SUMS_4(i + 4), SUMS_4(i + 8), SUMS_4(i + 12)
#define SUMS_64(i) SUMS_16(i), SUMS_16(i + 16), SUMS_16(i + 32), SUMS_16(i + 48)

/* Starts on 32 positions. The old sums count only if `adds`. */
INLINE void start_multiplying(uint32_t (&sums)[4 * PATCH_SUMS], uint32_t rows, uint32_t columns,
                              bool adds) {
    asm volatile(
        "{ .reg .pred adds; setp.ne.u32 adds, %130, 0;"
        "wgmma.mma_async.sync.aligned.m64n256k32.s32.u8.u8 {"
        "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, "
        "%19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, %32, %33, %34, %35, "
        "%36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, %48, %49, %50, %51, %52, "
        "%53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63, %64, %65, %66, %67, %68, %69, "
        "%70, %71, %72, %73, %74, %75, %76, %77, %78, %79, %80, %81, %82, %83, %84, %85, %86, "
        "%87, %88, %89, %90, %91, %92, %93, %94, %95, %96, %97, %98, %99, %100, %101, %102, "
        "%103, %104, %105, %106, %107, %108, %109, %110, %111, %112, %113, %114, %115, %116, "
        "%117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127 "
        "}, %128, %129, adds; }"
        : SUMS_64(0), SUMS_64(64)
        : "l"(describe_lines(rows)), "l"(describe_lines(columns)), "r"((uint32_t)adds));
}

INLINE void run_tasks(const ProductJob &job) {
    extern __shared__ uint8_t ring_memory[];
    __shared__ uint64_t filled[RESIDUE_STAGES], emptied[RESIDUE_STAGES];
    const Panel &panel = job.panel;
    const uint32_t ring = (shared_address(ring_memory) + 1023) & ~1023U;
    const int warp = __shfl_sync(~0U, threadIdx.x / 32, 0);
    if (threadIdx.x < RESIDUE_STAGES)
        asm volatile(
            "mbarrier.init.shared::cta.b64 [%0], 1; mbarrier.init.shared::cta.b64 [%1], %2;"
            "fence.proxy.async;" ::"r"(shared_address(&filled[threadIdx.x])),
            "r"(shared_address(&emptied[threadIdx.x])), "n"((int)WARPS)
            : "memory");
    __syncthreads();
    await_earlier_kernels(job.is_followed);

    uint32_t step = 0; /* slabs of positions, over all of this block's tasks */
    if (warp == WARPS) {
        if (threadIdx.x % 32 != 0)
            return;
        for (int number = blockIdx.x; number < residue_task_count(&job); number += gridDim.x) {
            const Task task = task_at(panel, number);
            for (int slab = 0; slab < panel.chunk_slabs; slab++, step++) {
                const uint32_t stage = step % RESIDUE_STAGES, to = ring + stage * STAGE_BYTES;
                await_phase(&emptied[stage], step / RESIDUE_STAGES % 2 ^ 1);
                asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(
                                 shared_address(&filled[stage])),
                             "n"((int)STAGE_BYTES)
                             : "memory");
                copy_slab(to, slab_at(panel, 0, task.matrix, task.row_slab, slab), &filled[stage]);
                for (int i = 0; i < 2; i++)
                    copy_slab(to + (1 + i) * SLAB_BYTES,
                              slab_at(panel, 1, task.matrix, task.column_slab + i, slab),
                              &filled[stage]);
            }
        }
        return;
    }
    auto release = [&](uint32_t used_step) {
        if (threadIdx.x % 32 == 0)
            asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(
                             shared_address(&emptied[used_step % RESIDUE_STAGES]))
                         : "memory");
        __syncwarp();
    };
    uint32_t sums[4 * PATCH_SUMS] = {};
#pragma unroll 1
    for (int number = blockIdx.x; number < residue_task_count(&job); number += gridDim.x) {
#pragma unroll 1
        for (int slab = 0; slab < panel.chunk_slabs; slab++, step++) {
            const uint32_t stage = step % RESIDUE_STAGES, from = ring + stage * STAGE_BYTES;
            await_phase(&filled[stage], step / RESIDUE_STAGES % 2);
            asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
            for (int position = 0; position < SLAB; position += 32)
                start_multiplying(sums, from + warp / 4 * 64 * SLAB + position,
                                  from + SLAB_BYTES + position, slab > 0 || position > 0);
            asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 1;" ::
                             : "memory");
            if (slab > 0)
                release(step - 1);
        }
        asm volatile("wgmma.wait_group.sync.aligned 0;" : SUMS_64(0), SUMS_64(64)::"memory");
        release(step - 1);
        const Task task = task_at(panel, number);
#pragma unroll
        for (int patch = 0; patch < 4; patch++)
            store_patch(job, task, 16 * warp, 64 * patch, sums + patch * PATCH_SUMS);
    }
}

#else

/* Elsewhere a warp takes 64 rows by 64 columns, and reads its residues through the cache. */

/* 16 rows by 8 columns, over 32 positions. A lane gives eight positions of two rows and a column.
 */
INLINE void multiply_add(uint32_t *sums, uint2 top, uint2 bottom, uint2 column) {
    asm volatile(
#if __CUDA_ARCH__ >= 800
        "mma.sync.aligned.m16n8k32.row.col.s32.u8.u8.s32 "
        "{%0, %1, %2, %3}, {%4, %6, %5, %7}, {%8, %9}, {%0, %1, %2, %3};"
#else
        "mma.sync.aligned.m8n8k16.row.col.s32.u8.u8.s32 {%0, %1}, {%4}, {%8}, {%0, %1};"
        "mma.sync.aligned.m8n8k16.row.col.s32.u8.u8.s32 {%2, %3}, {%6}, {%8}, {%2, %3};"
        "mma.sync.aligned.m8n8k16.row.col.s32.u8.u8.s32 {%0, %1}, {%5}, {%9}, {%0, %1};"
        "mma.sync.aligned.m8n8k16.row.col.s32.u8.u8.s32 {%2, %3}, {%7}, {%9}, {%2, %3};"
#endif
        : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
        : "r"(top.x), "r"(top.y), "r"(bottom.x), "r"(bottom.y), "r"(column.x), "r"(column.y));
}

INLINE void run_tasks(const ProductJob &job) {
    const Panel &panel = job.panel;
    const int warp = threadIdx.x / 32, row = warp / 4 * 64, column = warp % 4 * 64;
    await_earlier_kernels(job.is_followed);
#pragma unroll 1
    for (int number = blockIdx.x; number < residue_task_count(&job); number += gridDim.x) {
        const Task task = task_at(panel, number);
        const uint8_t *rows = slab_at(panel, 0, task.matrix, task.row_slab, 0) + row * SLAB;
        const uint8_t *columns =
            slab_at(panel, 1, task.matrix, task.column_slab + column / SLAB, 0) +
            column % SLAB * SLAB;
        uint32_t sums[4][PATCH_SUMS] = {};
#pragma unroll 1
        for (int half = 0; half < 2 * panel.chunk_slabs; half++) {
            const int offset = half / 2 * SLAB_BYTES +
                               piece_offset(threadIdx.x % 32 / 4, half % 2 * 4 + threadIdx.x % 4);
            uint4 across[4];
#pragma unroll
            for (int side = 0; side < 2; side++) {
#pragma unroll
                for (int j = 0; j < 4; j++)
                    across[j] = *(const uint4 *)(columns + offset + 8 * (4 * side + j) * SLAB);
#pragma unroll
                for (int patch = 0; patch < 4; patch++) {
                    uint4 top = *(const uint4 *)(rows + offset + 16 * patch * SLAB);
                    uint4 bottom = *(const uint4 *)(rows + offset + (16 * patch + 8) * SLAB);
#pragma unroll
                    for (int j = 0; j < 4; j++) {
                        uint32_t *own = sums[patch] + 4 * (4 * side + j);
                        multiply_add(own, {top.x, top.y}, {bottom.x, bottom.y},
                                     {across[j].x, across[j].y});
                        multiply_add(own, {top.z, top.w}, {bottom.z, bottom.w},
                                     {across[j].z, across[j].w});
                    }
                }
            }
        }
#pragma unroll
        for (int patch = 0; patch < 4; patch++)
            store_patch(job, task, row + 16 * patch, column, sums[patch]);
    }
}

#endif

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
extern "C" __global__ void __launch_bounds__(RESIDUE_THREADS, 1)
#else
KERNEL(1)
#endif
    multiply_residues(const __grid_constant__ ProductJob job) {
    run_tasks(job);
}
