/* Compiled once for each instruction set: its NormLoops, named NORM_SYMBOL. */
#define FOLD_LANE_BYTES 8
#define FOLD_PAIR 0
#include "backends/cpu/normalisation/words.h"

#include "backends/cpu/normalisation/loops.h"
#include "backends/cpu/prefetch.h"
#include "ops/normalisation/steps.h"

/* ---- Into a patch, and out of it ---- */

INLINE Single elements_at(const char *at, Dtype dtype) {
    return dtype == DTYPE_FLOAT32 ? singles_at(at) : halves_at(at, dtype);
}

INLINE void put_elements(char *at, Single y, Dtype dtype) {
    if (dtype == DTYPE_FLOAT32)
        put_singles(at, single_with_bits(output_bits(y, dtype)));
    else
        put_halves(at, output_bits(y, dtype));
}

/* A line's last vector overlaps the one before it. A line that is shorter than a vector goes
 * through a buffer, so nothing beyond it is touched. */
INLINE void widen_lines(Patch patch, const char *from, int64_t line_stride, float padding,
                        Dtype dtype) {
    int64_t bytes = DTYPE_BYTES(dtype), last = patch.width - SINGLE_LANES;
    for (float *to = patch.values; patch.lines--; to += patch.pitch, from += line_stride) {
        for (int64_t i = patch.pitch - PATCH_UNIT; i < patch.pitch; i += SINGLE_LANES)
            put_singles(to + i, single_of(padding));
        if (last < 0) {
            char elements[sizeof(Single)] = {0};
            memcpy(elements, from, (size_t)(patch.width * bytes));
            Single x = elements_at(elements, dtype);
            memcpy(to, &x, (size_t)patch.width * sizeof *to);
            continue;
        }
        for (int64_t i = 0; i < last; i += SINGLE_LANES)
            put_singles(to + i, elements_at(from + i * bytes, dtype));
        put_singles(to + last, elements_at(from + last * bytes, dtype));
    }
}

static void widen(NormId op, const Patch *patch, const char *from, int64_t line_stride,
                  Dtype dtype) {
    if (dtype == DTYPE_FLOAT32)
        widen_lines(*patch, from, line_stride, padding_of(op), DTYPE_FLOAT32);
    else if (dtype == DTYPE_BFLOAT16)
        widen_lines(*patch, from, line_stride, padding_of(op), DTYPE_BFLOAT16);
    else
        widen_lines(*patch, from, line_stride, padding_of(op), DTYPE_FLOAT16);
}

INLINE void narrow_lines(Patch patch, char *to, int64_t line_stride, Dtype dtype) {
    int64_t bytes = DTYPE_BYTES(dtype), last = patch.width - SINGLE_LANES;
    for (const float *from = patch.values; patch.lines--; from += patch.pitch, to += line_stride) {
        if (last < 0) {
            char elements[sizeof(Single)];
            put_elements(elements, singles_at(from), dtype);
            memcpy(to, elements, (size_t)(patch.width * bytes));
            continue;
        }
        for (int64_t i = 0; i < last; i += SINGLE_LANES)
            put_elements(to + i * bytes, singles_at(from + i), dtype);
        put_elements(to + last * bytes, singles_at(from + last), dtype);
    }
}

static void narrow(const Patch *patch, char *to, int64_t line_stride, Dtype dtype) {
    if (dtype == DTYPE_FLOAT32)
        narrow_lines(*patch, to, line_stride, DTYPE_FLOAT32);
    else if (dtype == DTYPE_BFLOAT16)
        narrow_lines(*patch, to, line_stride, DTYPE_BFLOAT16);
    else
        narrow_lines(*patch, to, line_stride, DTYPE_FLOAT16);
}

INLINE void fetch(Upcoming upcoming, int64_t line, int64_t i) {
    if (CPU_VECTORS)
        prefetch_for_later(upcoming.data, line * upcoming.line_stride + i * upcoming.bytes);
}

/* One of the slices' facts, for the lanes from `i` on of that line. */
INLINE Single fact_at(const float *facts, bool is_across, int64_t line, int64_t i) {
    return is_across ? singles_at(facts + i) : single_of(facts[line]);
}

/* ---- The terms of a softmax ---- */

static void raise_maxima(const Patch *given, TileFacts *facts) {
    Patch patch = *given;
    float *maxima = facts->origin;
    for (int64_t line = 0; line < patch.lines; line++, patch.values += patch.pitch) {
        if (patch.is_across) {
            for (int64_t i = 0; i < patch.pitch; i += SINGLE_LANES)
                put_singles(maxima + i,
                            single_max(singles_at(maxima + i), singles_at(patch.values + i)));
            continue;
        }
        Single highest = single_of(maxima[line]);
        for (int64_t i = 0; i < patch.pitch; i += SINGLE_LANES)
            highest = single_max(highest, singles_at(patch.values + i));
        maxima[line] = highest_lane(highest);
    }
}

INLINE void subtract_lines(Patch patch, const float *restrict maxima, bool is_across) {
    for (int64_t line = 0; line < patch.lines; line++, patch.values += patch.pitch)
        for (int64_t i = 0; i < patch.pitch; i += SINGLE_LANES)
            put_singles(patch.values + i,
                        singles_at(patch.values + i) - fact_at(maxima, is_across, line, i));
}

static void subtract_maxima(const Patch *patch, const TileFacts *facts) {
    if (patch->is_across)
        subtract_lines(*patch, facts->origin, true);
    else
        subtract_lines(*patch, facts->origin, false);
}

static void exponentiate(const Patch *given, float *terms, Upcoming upcoming) {
    Patch patch = *given;
    for (int64_t line = 0, start = 0; line < patch.lines; line++, start += patch.pitch)
        for (int64_t i = 0; i < patch.pitch; i += WIDE_LANES) {
            fetch(upcoming, line, i);
            put_narrowed(terms + start + i, real_exp(widened_at(patch.values + start + i)));
        }
}

/* ---- Sums and statistics ---- */

INLINE Sums sums_at(const TileFacts *facts, int64_t slice) {
    return (Sums){reals_at(facts->upper + slice), reals_at(facts->negated_lower + slice),
                  reals_at(facts->squares + slice)};
}

INLINE void add_across(NormId op, Patch terms, TileFacts *facts, Upcoming upcoming) {
    for (int64_t i = 0; i < terms.width; i += WIDE_LANES) {
        Real origin = widened_at(facts->origin + i);
        Sums sums = sums_zero();
        for (int64_t line = 0; line < terms.lines; line++) {
            fetch(upcoming, line, i);
            sums = sums_take(op, sums, widened_at(terms.values + line * terms.pitch + i), origin);
        }
        sums = sums_merge(op, sums_at(facts, i), sums);
        put_reals(facts->upper + i, sums.upper);
        put_reals(facts->negated_lower + i, sums.negated_lower);
        put_reals(facts->squares + i, sums.squares);
    }
}

/* Two Sums take turns, so that neither waits for its last addition. */
INLINE void add_along(NormId op, Patch terms, TileFacts *facts, Upcoming upcoming) {
    for (int64_t line = 0; line < terms.lines; line++, terms.values += terms.pitch) {
        Real origin = real_of(facts->origin[line]);
        Sums sums = sums_zero(), other = sums_zero();
        int64_t i = 0;
        for (; i + WIDE_LANES + WIDE_LANES <= terms.width; i += WIDE_LANES + WIDE_LANES) {
            fetch(upcoming, line, i);
            sums = sums_take(op, sums, widened_at(terms.values + i), origin);
            other = sums_take(op, other, widened_at(terms.values + i + WIDE_LANES), origin);
        }
        for (; i < terms.width; i += WIDE_LANES)
            sums = sums_take(op, sums, widened_at(terms.values + i),
                             first_lanes(origin, terms.width - i));
        sums = sums_merge(op, sums, other);
        for (int lanes = WIDE_LANES; lanes > 1; lanes /= 2)
            sums = sums_merge(op,
                              (Sums){even_reals(sums.upper), even_reals(sums.negated_lower),
                                     even_reals(sums.squares)},
                              (Sums){odd_reals(sums.upper), odd_reals(sums.negated_lower),
                                     odd_reals(sums.squares)});
        facts->upper[line] += first_real(sums.upper);
        facts->negated_lower[line] += first_real(sums.negated_lower);
        facts->squares[line] += first_real(sums.squares);
    }
}

INLINE void add_patch(NormId op, const Patch *terms, TileFacts *facts, Upcoming upcoming) {
    if (terms->is_across)
        add_across(op, *terms, facts, upcoming);
    else
        add_along(op, *terms, facts, upcoming);
}

static void add_sums(NormId op, const Patch *terms, TileFacts *facts, Upcoming upcoming) {
    if (is_softmax(op))
        add_patch(NORM_softmax, terms, facts, upcoming);
    else if (op == NORM_layer_norm)
        add_patch(NORM_layer_norm, terms, facts, upcoming);
    else
        add_patch(NORM_rms_norm, terms, facts, upcoming);
}

static bool find_statistics(const Normalisation *call, int64_t slices, int64_t depth,
                            TileFacts *facts) {
    NormId op = call->op;
    double count = (double)call->plan.slice_length;
    Wide any_open = wide_of(0);
    for (int64_t i = 0; i < slices; i += WIDE_LANES) {
        Sums sums = sums_at(facts, i);
        Wide open = wide_of(0);
        if (has_level(op)) {
            Statistic level = level_statistic(op, sums, count);
            put_narrowed(facts->level + i, level.value);
            open |= wide_select(level.is_open, wide_of(LEVEL_IS_OPEN), wide_of(0));
        }
        if (!is_softmax(op)) {
            Statistic r = r_statistic(op, sums, widened_at(facts->origin + i), count, (double)depth,
                                      call->eps);
            put_narrowed(facts->r + i, r.value);
            open |= wide_select(r.is_open, wide_of(R_IS_OPEN), wide_of(0));
        }
        memcpy(facts->open + i, &open, sizeof open);
        any_open |= open;
    }
    return any_lane(any_open != 0);
}

static void prepare_levels(NormId op, int64_t slices, TileFacts *facts) {
    for (int64_t i = 0; i < slices; i += WIDE_LANES)
        put_narrowed(facts->level + i, level_to_apply(op, widened_at(facts->level + i)));
}

/* ---- The last steps ---- */

INLINE const float *line_of(const Patch *patch, int64_t line) {
    return patch->lines > 1 ? patch->values + line * patch->pitch : patch->values;
}

INLINE void normalise_lines(NormId op, Patch patch, const TileFacts *restrict facts,
                            const Patch *weight, const Patch *bias, Upcoming upcoming,
                            bool is_across) {
    for (int64_t line = 0; line < patch.lines; line++, patch.values += patch.pitch) {
        const float *weights = is_softmax(op) ? NULL : line_of(weight, line);
        const float *biases = op == NORM_layer_norm ? line_of(bias, line) : NULL;
        for (int64_t i = 0; i < patch.width; i += SINGLE_LANES) {
            fetch(upcoming, line, i);
            Single y = normalised(op, singles_at(patch.values + i),
                                  fact_at(facts->level, is_across, line, i),
                                  fact_at(facts->r, is_across, line, i));
            if (weights)
                y = single_product_of_small(y, singles_at(weights + i));
            if (biases)
                y = y + singles_at(biases + i);
            put_singles(patch.values + i, y);
        }
    }
}

static void normalise(NormId op, const Patch *patch, const TileFacts *facts, const Patch *weight,
                      const Patch *bias, Upcoming upcoming) {
#define OP(name, ...)                                                                              \
    if (op == NORM_##name && patch->is_across)                                                     \
        normalise_lines(NORM_##name, *patch, facts, weight, bias, upcoming, true);                 \
    else if (op == NORM_##name)                                                                    \
        normalise_lines(NORM_##name, *patch, facts, weight, bias, upcoming, false);
#include "ops/normalisation/rows.def"
#undef OP
}

extern const NormLoops NORM_SYMBOL;
const NormLoops NORM_SYMBOL = {widen,          raise_maxima, subtract_maxima,
                               exponentiate,   add_sums,     find_statistics,
                               prepare_levels, normalise,    narrow};
