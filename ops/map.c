#include "ops/map.h"

#include "runtime/call.h"

_Static_assert(MAP_OPERANDS == MAP_INPUT + MAX_INPUTS, "a map has a place for every input");

void map_prepare(const Call *call, Map *map) {
    rule_from_call(call, &map->rule);
    map->input_count = call->input_count;
    PlanRequest request = {.operands[MAP_OUTPUT] = call->outputs};
    for (int i = 0; i < call->input_count; i++) {
        const Tensor *input = &call->inputs[i];
        request.operands[MAP_INPUT + i] = input;
        map->constants[MAP_INPUT + i] = input->is_constant ? input->constant : 0;
    }
    plan_make(call, &request, &map->plan);
}

bool map_only_first_moves(const Map *map) {
    for (int axis = 0; axis < map->plan.kept_rank; axis++)
        for (int i = 1; i < map->input_count; i++)
            if (map->plan.axes[axis].stride.of[MAP_INPUT + i] != 0)
                return false;
    return true;
}
