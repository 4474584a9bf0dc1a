/* e^x as 2^k * (1 + excess), for the functions. Rounding is to nearest.
 *
 * k is the integer nearest to x / ln 2, and r = x - k ln 2 is at most 0.347 in magnitude. ln 2
 * comes in two parts, so r keeps its precision. Then excess = e^r - 1 = r + r^2 * series(r), which
 * is accurate near 0 too. tools/coefficients.py makes the two series. */
#ifndef SAMEBITS_OPS_MATH_EXPONENTIAL_H
#define SAMEBITS_OPS_MATH_EXPONENTIAL_H

typedef struct RealExponential {
    Real power, excess;
} RealExponential;

/* For |x| up to 700. The excess is within about one ulp. */
INLINE RealExponential real_exponential(Real x) {
    const double real_series[] = {0x1.1f7f7c3c5e32dp-29,
                                  0x1.af4e71a5813d4p-26,
                                  0x1.27e4d3eb7f83dp-22,
                                  0x1.71de01f008d38p-19,
                                  0x1.a01a01a9fac1bp-16,
                                  0x1.a01a01abfcb4fp-13,
                                  0x1.6c16c16c15a3fp-10,
                                  0x1.11111111100b6p-7,
                                  0x1.5555555555557p-5,
                                  0x1.5555555555557p-3,
                                  0x1p-1};
    Real shifted = real_fma(x, real_of(0x1.71547652b82fep0), real_of(INTEGER_SHIFTER));
    Real k = shifted - real_of(INTEGER_SHIFTER);
    Real r = real_fma(k, real_of(-0x1.abc9e3b39803fp-56),
                      real_fma(k, real_of(-0x1.62e42fefa39efp-1), x));
    /* The even and the odd terms apart, so that neither waits for the other. */
    Real square = r * r, even = real_of(real_series[0]), odd = real_of(real_series[1]);
    UNROLLED_LOOP
    for (int i = 2; i < 10; i += 2) {
        even = real_fma(even, square, real_of(real_series[i]));
        odd = real_fma(odd, square, real_of(real_series[i + 1]));
    }
    Real series = real_fma(real_fma(even, r, odd), r, real_of(real_series[10]));
    return (RealExponential){power_of_two(bits_of(shifted)), real_fma(square, series, r)};
}

typedef struct SingleExponential {
    SingleBits k; /* in two's complement */
    Single excess;
} SingleExponential;

/* For |x| up to 200. */
INLINE SingleExponential single_exponential(Single x) {
    const float single_series[] = {0x1.6d43d6p-10f, 0x1.120c04p-7f, 0x1.5554e8p-5f, 0x1.5554dcp-3f,
                                   0x1p-1f};
    Single shifter = single_of(0x1.8p23f),
           shifted = single_fma(x, single_of(0x1.715476p0f), shifter);
    Single k = shifted - shifter;
    Single r =
        single_fma(k, single_of(0x1.05c61p-29f), single_fma(k, single_of(-0x1.62e43p-1f), x));
    Single series = single_of(single_series[0]);
    UNROLLED_LOOP
    for (int i = 1; i < 5; i++)
        series = single_fma(series, r, single_of(single_series[i]));
    return (SingleExponential){single_bits(shifted) - single_bits(shifter),
                               single_fma(r * r, series, r)};
}

/* From its biased exponent, 1 to 254. That of 0 gives 0. */
INLINE Single single_power(SingleBits biased) { return single_with_bits(biased << 23); }

#endif
