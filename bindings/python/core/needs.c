#include "needs.h"

#include <string.h>

enum { ENTRY_BITS = 6, MAX_KEY_WORDS = 40, MAX_KEPT_RANK = 6 };

/* All that a query's answer depends on: the op, its plain values, and the type, device and shape of
 * each tensor. Strides count on a GPU alone, where they change the workspace. No answer depends on
 * the address of the data. Nor does a plugin outdate one: it replaces no kernel, and refusals are
 * not kept. */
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

/* It is passed by value, which keeps it in registers. A key that is too long only counts on. */
typedef struct KeyWriter {
    uint64_t *words;
    int count;
    uint64_t hash;
} KeyWriter;

static inline KeyWriter with_word(KeyWriter writer, uint64_t word) {
    if (writer.count < MAX_KEY_WORDS)
        writer.words[writer.count] = word;
    return (KeyWriter){writer.words, writer.count + 1, writer.hash * 33 + word};
}

static inline KeyWriter with_words(KeyWriter writer, const int64_t *words, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        writer = with_word(writer, (uint64_t)words[i]);
    return writer;
}

static inline KeyWriter with_tensor(KeyWriter writer, const DLTensor *tensor, bool holds_axes) {
    uint32_t dtype;
    memcpy(&dtype, &tensor->dtype, sizeof dtype);
    bool has_strides = tensor->strides && tensor->device.device_type != kDLCPU;
    writer = with_word(writer, (uint64_t)dtype << 32 | (uint32_t)tensor->ndim << 1 | has_strides);
    writer = with_word(writer, (uint64_t)tensor->device.device_type << 32 |
                                   (uint32_t)tensor->device.device_id);
    writer = with_words(writer, tensor->shape, tensor->ndim);
    if (has_strides)
        writer = with_words(writer, tensor->strides, tensor->ndim);
    return holds_axes ? with_words(writer, tensor->data, tensor->shape[0]) : writer;
}

/* Gives the entry that may have the key, or NULL for a call that is not worth remembering. */
static Entry *make_key(const Packed *packed, Key *key) {
    KeyWriter writer = with_word((KeyWriter){key->words, 0, 0}, (uintptr_t)packed->op);
    for (int i = 0; i < packed->count; i++) {
        const SamebitsValue *value = &packed->values[i];
        if (value->type == SAMEBITS_VALUE_TEXT)
            return NULL;
        writer = with_word(writer, (uint32_t)value->type);
        const DLTensor *tensor = packed_tensor(packed, i);
        if (tensor)
            writer = with_tensor(writer, tensor, form_at(packed->row, i) == FORM_AXES);
        else if (value->type != SAMEBITS_VALUE_NONE)
            writer = with_word(writer, (uint64_t)value->as.integer);
    }
    key->count = writer.count;
    if (writer.count > MAX_KEY_WORDS)
        return NULL;
    return &entries[writer.hash * UINT64_C(0x9e3779b97f4a7c15) >> (64 - ENTRY_BITS)];
}

/* A word at a time: a vector's load would wait for the stores that have just written `a`. */
static bool is_same(const Key *a, const Key *b) {
    int same = 0;
    while (same < a->count && a->words[same] == b->words[same])
        same++;
    return same == a->count && same == b->count;
}

bool needs_of(Packed *packed, PyObject *dtype, SamebitsNeeds *needs) {
    Key key;
    Entry *entry = dtype == Py_None ? make_key(packed, &key) : NULL;
    if (!entry)
        return packed_query(packed, dtype, needs);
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
