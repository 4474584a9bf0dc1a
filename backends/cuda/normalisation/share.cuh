/* One thread's share of a slice, and the way of its quads from memory and back. */
#pragma once

#include "backends/cuda/copies.cuh"
#include "backends/cuda/halves.cuh"
#include "backends/cuda/normalisation/job.h"

extern __shared__ uint4 shared_memory[];

struct alignas(LOAD_BYTES) Quad {
    Single of[QUAD];
};

INLINE char *first_slot(const NormJob &job) {
    return (char *)shared_memory + mailboxes_bytes(job.teams);
}

INLINE Single element_at(const char *at, Dtype dtype) {
    return dtype == DTYPE_FLOAT32 ? *(const Single *)at
                                  : single_element(*(const uint16_t *)at, dtype);
}

INLINE Quad widened(uint2 halves, Dtype dtype) {
    return {{single_element(halves.x & 0xffff, dtype), single_element(halves.x >> 16, dtype),
             single_element(halves.y & 0xffff, dtype), single_element(halves.y >> 16, dtype)}};
}

INLINE Quad packed_quad_at(const char *at, Dtype dtype) {
    if (dtype == DTYPE_FLOAT32)
        return *(const Quad *)at;
    uint2 halves = *(const uint2 *)at;
    return dtype == DTYPE_BFLOAT16 ? widened(halves, DTYPE_BFLOAT16)
                                   : widened(halves, DTYPE_FLOAT16);
}

template <Dtype DTYPE>
INLINE uint32_t output_word(Single low, Single high) {
#if __CUDA_ARCH__ >= 800
    return with_canonical_nans<DTYPE>(rounded_together<DTYPE>(low, high));
#else
    return output_bits(low, DTYPE) | output_bits(high, DTYPE) << 16;
#endif
}

template <Dtype DTYPE>
INLINE uint2 narrowed(const Quad &y) {
    return {output_word<DTYPE>(y.of[0], y.of[1]), output_word<DTYPE>(y.of[2], y.of[3])};
}

/* From the start of the slice, in bytes. A position is below 2^42, so a product in float64 finds
 * its quotient by an extent, with a fraction of the code of a division. */
INLINE int64_t position_offset(const NormJob &job, int operand, int64_t position) {
    const Axis *axes = job.call.plan.axes;
    int64_t offset = 0;
    int axis = 0;
#pragma unroll 1
    for (; axis < job.call.plan.reduced_rank - 1; axis++) {
        int64_t rest = (int64_t)(((double)position + 0.5) * job.inverse_extents[axis]);
        offset += (position - rest * axes[axis].extent) * axes[axis].stride.of[operand];
        position = rest;
    }
    return offset + position * axes[axis].stride.of[operand];
}

/* DTYPE is the type in which the slots first hold the input: its own if PACKED, or else float32. */
template <NormId OP, bool PACKED, Dtype DTYPE>
struct Share {
    static constexpr int SLOT_BYTES = OP == NORM_softmax ? sizeof(Quad) : QUAD * DTYPE_BYTES(DTYPE);

    const NormJob &job;
    char *starts[NORM_OPERANDS]; /* of the slice; if PACKED, of this thread's first quad */
    int member, members;         /* in the whole cluster */
    int quads;
    int last_quad_length;

    __device__ Share(const NormJob &job, Seat seat) : job(job) {
        const Plan &plan = job.call.plan;
        member = blockIdx.y << job.teams.team_bits | seat.member;
        members = gridDim.y << job.teams.team_bits;
        bool exists = seat.group < plan.slice_count;
        int64_t units = exists ? plan.slice_length / (PACKED ? QUAD : 1) : 0;
        units = (units - member + members - 1) >> (31 - __clz(members));
        quads = (int)(PACKED ? units : divide_up(units, QUAD));
        last_quad_length = PACKED ? QUAD : (int)((units - 1) % QUAD) + 1;
        Offsets at = locate_slice(plan, exists ? seat.group : 0);
        for (int operand = 0; operand < NORM_OPERANDS; operand++)
            starts[operand] =
                plan.data[operand] + at.of[operand] + (PACKED ? member * quad_bytes(operand) : 0);
    }

    __device__ int quad_bytes(int operand) const {
        return QUAD * (int)job.call.plan.axes[0].stride.of[operand];
    }

    /* The rest of that quad is padding. */
    __device__ int length_of(int quad) const {
        return PACKED || quad < quads - 1 ? QUAD : last_quad_length;
    }

    /* If PACKED. */
    __device__ char *address(int operand, int quad) const {
        return starts[operand] + (int64_t)quad * (members * quad_bytes(operand));
    }

    /* If not: calls use(address, bits[i]) for each element i of the quad. */
    template <class Use>
    __device__ void over_elements(int operand, int quad, uint32_t (&bits)[QUAD], Use use) const {
        int64_t position = member + (int64_t)quad * (QUAD * members);
        if (job.call.plan.reduced_rank == 1) {
            int64_t stride = job.call.plan.axes[0].stride.of[operand];
            char *at = starts[operand] + position * stride;
#pragma unroll
            for (int i = 0; i < QUAD; i++, at += members * stride)
                if (i < length_of(quad))
                    use(at, bits[i]);
            return;
        }
        /* This loop is kept short, so the bits take turns to come first. */
#pragma unroll 1
        for (int i = 0; i < QUAD; i++, position += members) {
            uint32_t first = bits[0];
            if (i < length_of(quad))
                use(starts[operand] + position_offset(job, operand, position), first);
            bits[0] = bits[1], bits[1] = bits[2], bits[2] = bits[3], bits[3] = first;
        }
    }

    __device__ Single first_element() const {
        const char *at = starts[NORM_INPUT] - (PACKED ? member * quad_bytes(NORM_INPUT) : 0);
        return element_at(at, PACKED ? DTYPE : job.call.dtypes[NORM_INPUT]);
    }

    __device__ Quad read(int operand, int quad) const {
        Dtype dtype = job.call.dtypes[operand];
        if (PACKED)
            return packed_quad_at(address(operand, quad), dtype);
        uint32_t bits[QUAD] = {};
        over_elements(operand, quad, bits, [&](const char *at, uint32_t &element) {
            element = dtype == DTYPE_FLOAT32 ? *(const uint32_t *)at : *(const uint16_t *)at;
        });
        Quad x;
#pragma unroll
        for (int i = 0; i < QUAD; i++) {
            x.of[i] =
                dtype == DTYPE_FLOAT32 ? single_with_bits(bits[i]) : single_element(bits[i], dtype);
            if (operand == NORM_INPUT && i >= length_of(quad))
                x.of[i] = padding_of(OP);
        }
        return x;
    }

    __device__ void write(int quad, const Quad &y) const {
        Dtype dtype = job.call.dtypes[NORM_OUTPUT];
        uint32_t bits[QUAD];
        if (dtype == DTYPE_FLOAT32) {
#pragma unroll
            for (int i = 0; i < QUAD; i++)
                bits[i] = output_bits(y.of[i], DTYPE_FLOAT32);
            if (PACKED)
                *(uint4 *)address(NORM_OUTPUT, quad) = {bits[0], bits[1], bits[2], bits[3]};
        } else {
            uint2 halves =
                dtype == DTYPE_BFLOAT16 ? narrowed<DTYPE_BFLOAT16>(y) : narrowed<DTYPE_FLOAT16>(y);
            if (PACKED)
                *(uint2 *)address(NORM_OUTPUT, quad) = halves;
            bits[0] = halves.x, bits[1] = halves.x >> 16, bits[2] = halves.y,
            bits[3] = halves.y >> 16;
        }
        if (!PACKED)
            over_elements(NORM_OUTPUT, quad, bits, [&](char *at, uint32_t element) {
                store_bits(at, dtype == DTYPE_FLOAT32 ? 4 : 2, element);
            });
    }

    /* Calls use(quad, slot) for the quads from `first` to before `end`. */
    template <int UNROLL, class Use>
    __device__ void over_slots(int first, int end, Use use) const {
        char *slot = first_slot(job) + threadIdx.x * SLOT_BYTES;
#pragma unroll UNROLL
        for (int quad = first; quad < end; quad++, slot += BLOCK_THREADS * SLOT_BYTES)
            use(quad, slot);
    }

    __device__ void fill_slots(int first, int end) const {
        over_slots<PACKED ? 1 : 2>(first, end, [&](int quad, char *slot) {
            if (!PACKED)
                *(Quad *)slot = read(NORM_INPUT, quad);
            else if (DTYPE == DTYPE_FLOAT32)
                start_copy(*(uint4 *)slot, address(NORM_INPUT, quad));
            else
                start_copy(*(uint2 *)slot, address(NORM_INPUT, quad));
        });
        if (PACKED)
            await_copies();
    }

    __device__ static Quad input_in(const char *slot) { return packed_quad_at(slot, DTYPE); }

    /* Whether a pass leaves all of this thread's quads in their slots. */
    __device__ bool fits() const { return quads <= job.slots; }

    /* Calls round(first, end) for each round of quads. Unless `are_filled`, it reads them first. */
    template <class Round>
    __device__ void over_rounds(bool are_filled, Round round) const {
#pragma unroll 1
        for (int first = 0; first < quads; first += job.slots) {
            int end = min(first + job.slots, quads);
            if (!are_filled)
                fill_slots(first, end);
            round(first, end);
        }
    }
};
