#include "backends/cpu/map/run.h"
#include "backends/cpu/kinds.h"
#include "ops/table.h"

JobRun *cpu_prepare_function(const Call *call, const CpuIsa *isa, int threads, JobRoom *room) {
    Map *map = (Map *)room;
    map_prepare(call, map);
    return cpu_prepare_map(isa, map, isa->functions[definition_of(call->op)->body], true, threads);
}
