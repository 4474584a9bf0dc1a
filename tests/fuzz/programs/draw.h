/* Turns a fuzzer's bytes into arguments. Zeros, which are also drawn once the bytes run out, give
 * valid ones. A pointer is null, or leads to just the memory that its description claims. */
#ifndef SAMEBITS_TESTS_FUZZ_DRAW_H
#define SAMEBITS_TESTS_FUZZ_DRAW_H

#include "harness.h"

#include <samebits/slicing.h>

void draw_from(const uint8_t *bytes, size_t size);

uint8_t draw_byte(void);
static inline size_t draw_below(size_t bound) { return draw_byte() % bound; }
static inline bool draw_rarely(void) { return draw_byte() >= 240; }
#define DRAW_ONE_OF(array) (array)[draw_below(LENGTH(array))]

int64_t draw_integer(void);
DLDataType draw_dtype(void);
void draw_shape(SamebitsNeeds *kind);

/* Usually of that type and shape. Its layout is drawn, and it may share another's memory. */
DLTensor *draw_tensor(const SamebitsNeeds *kind);
/* The same, holding the numbers if it turns out dense. */
DLTensor *draw_list(const int64_t *numbers, size_t count);
SamebitsValue draw_tensor_value(const DLTensor *tensor);
const DLTensor *tensor_in(SamebitsValue value);

SamebitsValue draw_number(void);
SamebitsValue draw_any_value(void);
/* Usually a valid one for that input. It has no start. */
SamebitsSlicing *draw_slicing(const SamebitsNeeds *input);
SamebitsState *draw_state(const SamebitsNeeds *kind);
/* Changes one field of its label, or one word. */
void draw_damage(SamebitsState *state);
const SamebitsContext *draw_context(void);

#endif
