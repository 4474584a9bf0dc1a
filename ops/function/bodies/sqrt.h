/* The square root, which IEEE rounds correctly. A root that is rounded to 2p + 2 bits or more and
 * then to p is still the nearest, so float32 serves the 16-bit types. */
#define FUNCTION_IS_NATIVE 1

INLINE Real evaluate(Real x) { return real_sqrt(x); }
INLINE Single estimate(Single x) { return native_sqrt(x); }
