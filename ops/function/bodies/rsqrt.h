/* 1 / sqrt(x). No result is within 2^-52 of a tie, so the words' errors change no rounding. */

INLINE Real evaluate(Real x) { return real_inverse_root(x); }

#define ESTIMATE_ERROR 0x1p-21f

INLINE Single estimate(Single x) { return single_inverse_root(x); }
