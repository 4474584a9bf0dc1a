#include "suite.h"

#include "kind.h"

static bool takes_mask(const SamebitsOp *op) {
    Invocation call;
    invocation_init(&call, op);
    return invocation_find_option(&call, "where", SAMEBITS_OPTION_MASK) >= 0;
}

bool case_suits(const Case *source, int32_t op_index) {
    const SamebitsRow *row = samebits_op_row(samebits_op_at(op_index));
    if (strcmp(row->kind, source->kind->name) != 0)
        return false;
    if (source->data == DATA_PAST_32_BITS)
        return strcmp(row->name, "sum") == 0 || strcmp(row->name, "count_nonzero") == 0 ||
               strcmp(row->name, "argmax") == 0;
    if (source->is_masked && !takes_mask(samebits_op_at(op_index)))
        return false;
    return (source->always_for && strcmp(row->name, source->always_for) == 0) ||
           (source->share > 0 &&
            (source->random.state + (uint64_t)op_index) % (uint64_t)source->share == 0);
}

void suite_add(Suite *suite, Case current) {
    current.number = suite->count++;
    current.kind = suite->kind;
    current.specials = &suite->specials;
    current.random = (Random){random_bits(&suite->random)};
    suite->visit(suite->closure, &current);
}

void suite_visit(const Kind *kind, const Encoding *type, uint64_t seed, SuiteSize size,
                 CaseVisitor *visit, void *closure) {
    const uint64_t label = (uint64_t)type->dtype.code << 8 | type->dtype.bits;
    Suite suite = {.kind = kind,
                   .type = type,
                   .size = size,
                   .random = random_branch((Random){seed}, label),
                   .visit = visit,
                   .closure = closure};
    specials_init(&suite.specials, type, size == SUITE_QUICK);
    kind->add_cases(&suite);
}
