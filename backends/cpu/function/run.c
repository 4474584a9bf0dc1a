#include "backends/cpu/kinds.h"
#include "backends/cpu/map.h"
#include "ops/table.h"

SamebitsStatus cpu_run_function(const Call *call, const CpuIsa *isa, int threads) {
    Map map;
    map_prepare(call, &map);
    cpu_map(call, isa, &map, isa->functions[definition_of(call->op)->body], true, threads);
    return SAMEBITS_OK;
}
