/* Draws the call of an op whose shape rule is "broadcast". */
#ifndef SAMEBITS_TOOL_CHECK_MAPS_H
#define SAMEBITS_TOOL_CHECK_MAPS_H

#include "kind.h"

/* The result for one element of each input. It is not asked for where the row's NaN rule gives it.
 */
typedef Answer MapAnswer(const Reference *reference, const Question *question,
                         const uint64_t *operands);

/* Layouts of the inputs that, with a compact output, lead each back end into its tiles and its
 * loops for short rows. All inputs after the first have the second's. */
typedef struct MapLayouts {
    const char *name;
    Layout first, second;
} MapLayouts;

extern const MapLayouts map_layouts[];
extern const int map_layout_count;

/* Any input but one may go as a plain number. With `in_place` that one lies on the output, if it
 * has the same type. */
void maps_draw_call(Trial *trial, bool in_place, MapAnswer *answer);

int64_t maps_operand_count(const Trial *trial);
Operand maps_operand(const Trial *trial, int64_t result, int64_t index);

#endif
