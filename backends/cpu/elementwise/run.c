#include "backends/cpu/kinds.h"
#include "backends/cpu/map.h"
#include "ops/math/order_rule.h"

SamebitsStatus cpu_run_elementwise(const Call *call, const CpuIsa *isa, int threads) {
    Map map;
    map_prepare(call, &map);
    order_set(&map.rule);
    cpu_map(call, isa, &map, isa->elementwise[__builtin_ctz((unsigned)map.rule.input.bytes)], false,
            threads);
    return SAMEBITS_OK;
}
