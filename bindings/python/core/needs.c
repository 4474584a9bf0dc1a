#include "needs.h"

#include <string.h>

enum { ENTRY_BITS = 6, MAX_KEY_WORDS = 40, MAX_KEPT_RANK = 6 };

/* All that a query's answer depends on: the op, its plain values, and the type, device, shape and
 * strides of each tensor. It never depends on the address of the data. Nor does a plugin outdate an
 * answer: it replaces no kernel, and refusals are not kept. */
typedef struct Key {
    int count;
    uint64_t words[MAX_KEY_WORDS];
} Key;

typedef struct Entry {
    Key key;
    size_t workspace_bytes;
    DLDataType dtype;
    int32_t rank;
    int64_t shape[MAX_KEPT_RANK];
} Entry;

static Entry entries[1 << ENTRY_BITS];

/* A key that is too long only counts on. */
static void add_word(Key *key, uint64_t word) {
    if (key->count < MAX_KEY_WORDS)
        key->words[key->count] = word;
    key->count++;
}

static void add_tensor(Key *key, const DLTensor *tensor, bool holds_axes) {
    uint32_t dtype;
    memcpy(&dtype, &tensor->dtype, sizeof dtype);
    add_word(key, (uint64_t)dtype << 32 | (uint32_t)tensor->ndim << 1 | !tensor->strides);
    add_word(key, (uint64_t)tensor->device.device_type << 32 | (uint32_t)tensor->device.device_id);
    for (int axis = 0; axis < tensor->ndim; axis++) {
        add_word(key, (uint64_t)tensor->shape[axis]);
        if (tensor->strides)
            add_word(key, (uint64_t)tensor->strides[axis]);
    }
    for (int i = 0; holds_axes && i < tensor->shape[0]; i++)
        add_word(key, ((const uint64_t *)tensor->data)[i]);
}

/* False for a call that is not worth remembering. */
static bool make_key(const Packed *packed, Key *key) {
    key->count = 0;
    add_word(key, (uintptr_t)packed->op);
    for (int i = 0; i < packed->count; i++) {
        const SamebitsValue *value = &packed->values[i];
        if (value->type == SAMEBITS_VALUE_NONE)
            continue;
        if (value->type == SAMEBITS_VALUE_TEXT)
            return false;
        add_word(key, (uint64_t)i << 32 | (uint32_t)value->type);
        const DLTensor *tensor = packed_tensor(packed, i);
        if (tensor)
            add_tensor(key, tensor, form_at(packed->row, i) == FORM_AXES);
        else
            add_word(key, (uint64_t)value->as.integer);
    }
    return key->count <= MAX_KEY_WORDS;
}

static Entry *entry_for(const Key *key) {
    uint64_t hash = 0;
    for (int i = 0; i < key->count; i++)
        hash = hash * 33 + key->words[i];
    return &entries[hash * UINT64_C(0x9e3779b97f4a7c15) >> (64 - ENTRY_BITS)];
}

static bool is_same(const Key *a, const Key *b) {
    uint64_t difference = a->count != b->count;
    for (int i = 0; i < a->count; i++)
        difference |= a->words[i] ^ b->words[i];
    return difference == 0;
}

bool needs_of(Packed *packed, PyObject *dtype, SamebitsNeeds *needs) {
    Key key;
    if (dtype != Py_None || !make_key(packed, &key))
        return packed_query(packed, dtype, needs);
    Entry *entry = entry_for(&key);
    if (is_same(&key, &entry->key)) {
        needs->workspace_bytes = entry->workspace_bytes;
        needs->dtype = entry->dtype;
        needs->rank = entry->rank;
        memcpy(needs->shape, entry->shape, sizeof entry->shape);
        return true;
    }
    if (!packed_query(packed, dtype, needs))
        return false;
    if (needs->rank <= MAX_KEPT_RANK) {
        *entry = (Entry){key, needs->workspace_bytes, needs->dtype, needs->rank, {0}};
        memcpy(entry->shape, needs->shape, (size_t)needs->rank * sizeof *needs->shape);
    }
    return true;
}
