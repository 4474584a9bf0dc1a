/* The copies of backends/cpu/gather.h move the right elements, and touch nothing beyond them. */
#include "backends/cpu/isa.h"
#include "tests/support/random.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

extern const CpuIsa cpu_scalar, cpu_avx2, cpu_avx512, cpu_neon;

static const struct {
    const char *name;
    const CpuIsa *isa;
} isas[] = {
    {"scalar", &cpu_scalar},
#ifdef __aarch64__
    {"neon", &cpu_neon},
#else
    {"avx2", &cpu_avx2},
    {"avx512", &cpu_avx512},
#endif
};

static bool can_run(const char *name) {
    for (int i = 0; samebits_backend_at(i); i++)
        if (strcmp(samebits_backend_at(i)->name, name) == 0)
            return samebits_backend_at(i)->device_count > 0;
    return false;
}

/* A multiple of every page size. */
enum { ROOM_BYTES = 1 << 20, MARGIN = 64, UNWRITTEN = 0xa5 };

static char *source; /* ROOM_BYTES of random bytes, between pages that fault */
static char found[ROOM_BYTES], wanted[ROOM_BYTES];

static void fill_source(void) {
    char *all = mmap(NULL, 3 * ROOM_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    cr_assert_neq(all, MAP_FAILED);
    source = all + ROOM_BYTES;
    cr_assert_eq(mprotect(source, ROOM_BYTES, PROT_READ | PROT_WRITE), 0);
    Random random = {1};
    for (int i = 0; i < ROOM_BYTES; i++)
        source[i] = (char)random_bits(&random);
}

TestSuite(copy, .init = fill_source);

/* The strides count elements. The piece touches one end of the source, and then the other. */
static void check_copy(int bytes, int64_t rows, int64_t width, int64_t row_stride,
                       int64_t column_stride, int64_t to_stride) {
    int64_t down = (rows - 1) * row_stride * bytes, across = (width - 1) * column_stride * bytes;
    int64_t firsts[] = {-smaller(down, 0) - smaller(across, 0),
                        ROOM_BYTES - bytes - larger(down, 0) - larger(across, 0)};
    size_t length = (size_t)(rows * llabs(to_stride) * bytes + 2 * MARGIN);
    int64_t start = MARGIN - smaller((rows - 1) * to_stride * bytes, 0);
    for (int end = 0; end < 2; end++) {
        Strided from = {source + firsts[end], row_stride * bytes, column_stride * bytes, bytes};
        memset(wanted, UNWRITTEN, length);
        for (int64_t row = 0; row < rows; row++)
            for (int64_t column = 0; column < width; column++)
                store_bits(
                    wanted + start + (row * to_stride + column) * bytes, bytes,
                    load_bits(from.data + row * from.row_stride + column * from.column_stride,
                              bytes));
        for (size_t turn = 0; turn < 2 * (sizeof isas / sizeof *isas); turn++) {
            const size_t i = turn / 2;
            if (!can_run(isas[i].name))
                continue;
            CpuCopy *copy = turn % 2 ? isas[i].isa->copy_out : isas[i].isa->copy_into_rows;
            memset(found, UNWRITTEN, length);
            copy(found + start, to_stride * bytes, from, rows, width);
            if (memcmp(found, wanted, length) != 0)
                cr_assert_fail("%s: %jd x %jd of %d bytes, strides %jd and %jd, to %jd",
                               isas[i].name, rows, width, bytes, row_stride, column_stride,
                               to_stride);
        }
    }
}

/* Around each size of a tile and of a vector. */
static const int64_t extents[] = {1,  2,  3,  4,  5,  6,  7,  8,  9,  13,
                                  16, 17, 24, 31, 32, 33, 64, 75, 130};

Test(copy, transposes_every_shape) {
    for (int bytes = 1; bytes <= 8; bytes *= 2)
        for (size_t i = 0; i < sizeof extents / sizeof *extents; i++)
            for (size_t j = 0; j < sizeof extents / sizeof *extents; j++) {
                int64_t rows = extents[i], width = extents[j];
                check_copy(bytes, rows, width, 1, rows, width);
                check_copy(bytes, rows, width, 1, rows + 1, width + 3);
                check_copy(bytes, rows, width, 1, -rows, -width);
                check_copy(bytes, rows, width, 1, 2, width);
            }
}

Test(copy, takes_rows_of_every_step) {
    for (int bytes = 1; bytes <= 8; bytes *= 2)
        for (int64_t step = -2; step <= 5; step++)
            for (int64_t width = 1; width < 700; width += 1 + width / 70 * 37) {
                check_copy(bytes, 3, width, width * step, step, width);
                check_copy(bytes, 3, width, width * step + 7, step, width + 1);
                check_copy(bytes, 2, width, 0, step, -width);
            }
}
