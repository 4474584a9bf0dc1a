#include "backends/cpu/map/run.h"
#include "backends/cpu/kinds.h"
#include "ops/math/order_rule.h"

JobRun *cpu_prepare_elementwise(const Call *call, const CpuIsa *isa, int threads, JobRoom *room) {
    Map *map = (Map *)room;
    map_prepare(call, map);
    order_set(&map->rule);
    return cpu_prepare_map(
        isa, map, isa->elementwise[__builtin_ctz((unsigned)map->rule.input.bytes)], false, threads);
}
