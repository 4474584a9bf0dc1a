/* The walk of an area whose rows are slices. */
#include "backends/cpu/reduction/area.h"
#include "backends/cpu/tuning.h"

#include <string.h>

static void fold_in_place(const Job *job, const Area *area, char *totals, char *buffer) {
    Block block = block_in_place(job, area, buffer);
    job->fold->along(&job->reduction.rule, &block, totals);
}

/* The area is one row. */
static void fold_gathered(const Job *job, const Area *area, char *total, char *buffer) {
    int64_t most = buffer_positions(area);
    for (int64_t column = 0; column < area->width; column += most) {
        Area piece = area_from(job, *area, 0, column);
        piece.width = smaller(piece.width, most);
        piece = area_gathered(job, piece, round_up(piece.width, job->fold->key_lanes), buffer);
        fold_in_place(job, &piece, total, buffer);
    }
}

/* How many of the bytes at the end are 0. */
static int64_t trailing_zeros(const char *bytes, int64_t count) {
    int64_t end = count;
    while (end >= 8 && load_bits(bytes + end - 8, 8) == 0)
        end -= 8;
    while (end > 0 && bytes[end - 1] == 0)
        end--;
    return count - end;
}

static int64_t leading_zeros(const char *bytes, int64_t count) {
    int64_t start = 0;
    while (count - start >= 8 && load_bits(bytes + start, 8) == 0)
        start += 8;
    while (start < count && bytes[start] == 0)
        start++;
    return start;
}

/* If all that its mask wants of a row is in one piece, as with padding, that piece without a mask.
 * Otherwise the row as it is. */
static Area trimmed(const Job *job, Area row) {
    if (masks_rows(&row)) {
        row.width = *row.mask.data ? row.width : 0;
        row.mask.data = NULL;
    }
    if (!row.mask.data || row.mask.column_stride != 1 || row.width < SHORT_ROW)
        return row;
    int64_t end = row.width - trailing_zeros(row.mask.data, row.width);
    int64_t start = leading_zeros(row.mask.data, end);
    if (memchr(row.mask.data + start, 0, (size_t)(end - start)))
        return row;
    Area piece = area_from(job, row, 0, start);
    piece.width = end - start;
    piece.fresh = row.fresh;
    piece.mask.data = NULL;
    return piece;
}

static void fold_row(const Job *job, Area row, char *total, char *buffer) {
    row = trimmed(job, row);
    if (row.width == 0 && row.fresh)
        job->fold->clear(total, job->isa->wide_lanes);
    Area first = row;
    /* A mask is read in whole steps. A short row does not repay taking its end separately. */
    if (row.mask.data && row.width & (job->fold->key_lanes - 1))
        first.width = row.width > JOINED_STRETCH ? row.width & -(int64_t)job->fold->key_lanes : 0;
    if (!is_in_place(job, &row))
        first.width = 0;
    if (first.width > 0)
        fold_in_place(job, &first, total, buffer);
    if (first.width < row.width) {
        row = area_from(job, row, 0, first.width);
        fold_gathered(job, &row, total, buffer);
    }
}

void walk_along(const Job *job, Area area, char *totals, const Scratch *scratch) {
    if (job->in_place && !area.mask.data) {
        fold_in_place(job, &area, totals, scratch->buffer);
        return;
    }
    for (int64_t number = 0; number < area.rows; number++) {
        Area row = area_from(job, area, number, 0);
        row.rows = 1;
        fold_row(job, row, totals + number * row_total_bytes(job), scratch->buffer);
    }
}
