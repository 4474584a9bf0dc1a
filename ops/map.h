/* A map: a call whose every result comes from one element of each input. The kinds "elementwise"
 * and "function" are planned alike. */
#ifndef SAMEBITS_OPS_MAP_H
#define SAMEBITS_OPS_MAP_H

#include "ops/rule.h"
#include "runtime/plan.h"

/* The places of its operands in the plan, whose axes are all kept. */
enum { MAP_OUTPUT, MAP_INPUT, MAP_OPERANDS = MAP_INPUT + 3 };

typedef struct Map {
    Rule rule;
    int input_count;
    uint64_t constants[MAP_OPERANDS]; /* the bits of each input that has no data in the plan */
    Plan plan;
} Map;

#ifndef __CUDACC__
void map_prepare(const struct Call *call, Map *map);

/* Whether every other input is a single element. */
bool map_only_first_moves(const Map *map);
#endif

#endif
