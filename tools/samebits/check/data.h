/* The values that `check` puts in a slice. */
#ifndef SAMEBITS_TOOL_CHECK_DATA_H
#define SAMEBITS_TOOL_CHECK_DATA_H

#include "../encoding.h"
#include "../random.h"
#include "specials.h"

typedef enum Pattern {
    /* For every type. */
    DATA_ORDINARY,
    DATA_WHOLE_NUMBERS,
    DATA_FULL_RANGE,
    DATA_PEAK,
    DATA_TIED_PEAKS,
    DATA_LOWEST,
    DATA_HIGHEST,
    DATA_FACTORS,
    DATA_ODD_ONE_OUT,
    /* For floats. */
    DATA_ONE_NAN,
    DATA_MANY_NANS,
    DATA_ALL_NAN,
    DATA_ONE_NUMBER,
    DATA_INFINITIES,
    DATA_ZEROS,
    DATA_SUBNORMALS,
    DATA_CANCELLATION,
    DATA_EXACT_TIE,
    DATA_NEAR_TIE,
    DATA_NEIGHBOURS,
    DATA_OVERFLOW,
    DATA_MAGNITUDES_TIE,
    DATA_SQUARES_TIE,
    DATA_ROOT_TIE,
    DATA_PRODUCT_TIE,
    /* Each slice draws one of the patterns above: any; one that is hard to round for some op; or
     * mostly ordinary with a few of those. */
    DATA_MIXED,
    DATA_HARD,
    DATA_RARELY_HARD,
    /* For floats, in the long cases of states: a bell curve; and one that cancels, but for a few
     * elements from the far end of the exponents. */
    DATA_NORMAL,
    DATA_FEW_TINY,
    /* Whole tensors, which data_fill does not make: every ordered pair of special values, every
     * value of the type, and ones that give way to other values past position 2^32. */
    DATA_PAIRS,
    DATA_EVERY_VALUE,
    DATA_PAST_32_BITS
} Pattern;

const char *pattern_name(Pattern pattern);

/* The patterns from 0 to this count are those that suit the type, without the blends. */
int pattern_count(const Encoding *encoding);

/* The pattern itself, or the one that a blend draws for one slice. */
Pattern pattern_choose(const Encoding *encoding, Pattern pattern, Random *random);

/* Fills `length` elements, at least one. `position` is where the pattern's telling element goes:
 * the NaN, the peak, the term that breaks the tie. Returns the pattern that a blend drew, else
 * `pattern`. */
Pattern data_fill(const Encoding *encoding, Pattern pattern, Random *random, uint64_t *slice,
                  int64_t length, int64_t position);

/* One value: ordinary, or one time in `odds` special. */
uint64_t data_draw(const Encoding *encoding, const Specials *specials, int64_t odds,
                   Random *random);

#endif
