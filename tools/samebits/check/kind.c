#include "kind.h"

#include "../row.h"

extern const Kind reduction_kind, elementwise_kind, function_kind, binary_reduction_kind,
    product_kind, normalisation_kind;

const Kind *kind_at(size_t index) {
    static const Kind *const kinds[] = {&reduction_kind,
                                        &elementwise_kind,
                                        &function_kind,
                                        &binary_reduction_kind,
                                        &product_kind,
                                        &normalisation_kind,
                                        NULL};
    return kinds[index];
}

const Kind *kind_of(const SamebitsRow *row) {
    size_t index = 0;
    while (kind_at(index) && strcmp(kind_at(index)->name, row->kind) != 0)
        index++;
    return row_is_understood(row) ? kind_at(index) : NULL;
}
