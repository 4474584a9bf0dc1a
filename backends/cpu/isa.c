/* Compiled once for each instruction set: its CpuIsa, and the loops that all folds share. */
#define FOLD_LANE_BYTES 8
#define FOLD_PAIR 0
#include "backends/cpu/lanes.h"

#include "backends/cpu/isa.h"
#include "backends/cpu/normalisation/loops.h"
#include "ops/math/round.h"

#if CPU_VECTORS
#include "backends/cpu/reduction/plain_sum_loops.h"
#endif

_Static_assert(sizeof(Enclosure) / WIDE_LANES == ENCLOSURE_BYTES, "the walk lays Enclosures out");

INLINE bool round_all(const Enclosure *enclosures, int64_t count, Format format, Wide *bits) {
    Mask undecided = wide_of(0) != 0;
    for (int64_t i = 0; i < count; i++) {
        bits[i] = round_enclosure(enclosures[i], &format);
        undecided |= bits[i] == UNDECIDED;
    }
    return any_lane(undecided);
}

static bool round_lanes(const void *enclosures, int64_t lanes, const Format *format,
                        int64_t *bits) {
    int64_t count = divide_up(lanes, WIDE_LANES);
    if (format->dtype == DTYPE_FLOAT32)
        return round_all(enclosures, count, format_of(DTYPE_FLOAT32), (Wide *)bits);
    if (format->dtype == DTYPE_BFLOAT16)
        return round_all(enclosures, count, format_of(DTYPE_BFLOAT16), (Wide *)bits);
    if (format->dtype == DTYPE_FLOAT16)
        return round_all(enclosures, count, format_of(DTYPE_FLOAT16), (Wide *)bits);
    return round_all(enclosures, count, format_of(DTYPE_FLOAT64), (Wide *)bits);
}

INLINE void store_all(char *restrict output, int64_t stride, int bytes,
                      const int64_t *restrict bits, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        store_bits(output + i * stride, bytes, (uint64_t)bits[i]);
}

static void store(char *output, int64_t stride, int bytes, const int64_t *bits, int64_t count) {
    if (stride != bytes)
        store_all(output, stride, bytes, bits, count);
    else if (bytes == 1)
        store_all(output, 1, 1, bits, count);
    else if (bytes == 2)
        store_all(output, 2, 2, bits, count);
    else if (bytes == 4)
        store_all(output, 4, 4, bits, count);
    else
        store_all(output, 8, 8, bits, count);
}

#define NAME_IN(isa, suffix) isa##suffix
#define NAME(isa, suffix) NAME_IN(isa, suffix)

#define FOLD(kind, file, bytes, pair, heavy, sliced, families)                                     \
    extern const CpuFold NAME(ISA_SYMBOL, _##file##_##bytes##_##pair);                             \
    extern const GroupLoops NAME(ISA_SYMBOL, _groups_##file##_##bytes##_##pair);
#include "ops/reduction/folds.def"
#undef FOLD

#define ELEMENTWISE(bytes) NAME(ISA_SYMBOL, _elementwise_##bytes)
CpuMap ELEMENTWISE(1), ELEMENTWISE(2), ELEMENTWISE(4), ELEMENTWISE(8);

#define OP(op, ...) CpuMap NAME(ISA_SYMBOL, _function_##op);
#include "ops/function/rows.def"
#undef OP

CpuCopy NAME(ISA_SYMBOL, _copy_into_rows), NAME(ISA_SYMBOL, _copy_out);
extern const Sieve NAME(ISA_SYMBOL, _sieve);
extern const ProductLoops NAME(ISA_SYMBOL, _product);
extern const NormLoops NAME(ISA_SYMBOL, _normalisation);

const CpuIsa ISA_SYMBOL = {
    .elementwise = {ELEMENTWISE(1), ELEMENTWISE(2), ELEMENTWISE(4), ELEMENTWISE(8)},
    .functions =
        {
#define OP(op, ...) NAME(ISA_SYMBOL, _function_##op),
#include "ops/function/rows.def"
#undef OP
        },
    .copy_into_rows = NAME(ISA_SYMBOL, _copy_into_rows),
    .copy_out = NAME(ISA_SYMBOL, _copy_out),
#if CPU_VECTORS
    .sieve = &NAME(ISA_SYMBOL, _sieve),
    .add_once = add_once,
    .add_widening = add_widening,
#endif
    .product = &NAME(ISA_SYMBOL, _product),
    .normalisation = &NAME(ISA_SYMBOL, _normalisation),
    .wide_lanes = WIDE_LANES,
    .round = round_lanes,
    .store = store,
    .folds =
        {
#define FOLD(kind, file, bytes, pair, heavy, sliced, families)                                     \
    &NAME(ISA_SYMBOL, _##file##_##bytes##_##pair),
#include "ops/reduction/folds.def"
#undef FOLD
        },
    .groups =
        {
#define FOLD(kind, file, bytes, pair, heavy, sliced, families)                                     \
    IF_SLICED(sliced, &NAME(ISA_SYMBOL, _groups_##file##_##bytes##_##pair)),
#include "ops/reduction/folds.def"
#undef FOLD
        },
};
