/* The reader of stored states, and all that can be done with what it accepts. An input is a byte of
 * choices, then one or two bodies with the magic between them, which are sealed here. */
#include "harness.h"

#include <string.h>

enum { UNSEALED = 1, NO_PREAMBLE = 2, INITIAL = 4, ACCUMULATE = 8, CORRECTION = 16, GROW = 32 };
enum { MAGIC_BYTES = 4, CHECKSUM_BYTES = 4, MAX_ARGUMENTS = 16, WORD = sizeof(int64_t) };

typedef struct Bytes {
    uint8_t *at;
    size_t size;
} Bytes;

__attribute__((no_sanitize("coverage"))) static uint32_t crc32_of(Bytes bytes) {
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; i < bytes.size; i++) {
        crc ^= bytes.at[i];
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (0xedb88320 & (0 - (crc & 1)));
    }
    return ~crc;
}

static Bytes seal(const uint8_t *body, size_t size, int choices) {
    if (choices & UNSEALED)
        return (Bytes){allocate_copy(body, size), size};
    uint8_t preamble[16] = "SBST\x01";
    size_t used = MAGIC_BYTES + 1, rest = size;
    for (; rest >= 0x80; rest >>= 7)
        preamble[used++] = (uint8_t)(rest | 0x80);
    preamble[used++] = (uint8_t)rest;
    used = choices & NO_PREAMBLE ? 0 : used;
    uint8_t *sealed = allocate(used + size + CHECKSUM_BYTES);
    memcpy(sealed, preamble, used);
    memcpy(sealed + used, body, size);
    const uint32_t crc = crc32_of((Bytes){sealed, used + size});
    memcpy(sealed + used + size, &crc, CHECKSUM_BYTES);
    return (Bytes){sealed, used + size + CHECKSUM_BYTES};
}

static size_t tensor_bytes(const DLTensor *tensor) {
    size_t bytes = tensor->dtype.bits / 8U;
    for (int32_t axis = 0; axis < tensor->ndim; axis++)
        bytes *= (size_t)tensor->shape[axis];
    return bytes;
}

static DLTensor *new_tensor(DLDataType dtype, int32_t rank, const int64_t *shape) {
    DLTensor *tensor = allocate(sizeof *tensor);
    *tensor = (DLTensor){.device = {kDLCPU, 0},
                         .ndim = rank,
                         .dtype = dtype,
                         .shape = allocate_copy(shape, WORD * (size_t)rank)};
    tensor->data = allocate(tensor_bytes(tensor));
    return tensor;
}

static SamebitsState *new_state(int32_t rank, const int64_t *shape) {
    SamebitsState *state = allocate(sizeof *state);
    state->size = sizeof *state;
    state->tensor = new_tensor((DLDataType){kDLInt, 64, 1}, rank, shape);
    return state;
}

/* NULL if the bytes are refused. */
static SamebitsState *decode(Bytes bytes) {
    SamebitsNeeds *needs = allocate(sizeof *needs);
    needs->size = sizeof *needs;
    SamebitsState *state = new_state(1, &(int64_t){1});
    save_blocks();
    if (!ACCEPTS(samebits_state_decode(bytes.at, bytes.size, needs, NULL))) {
        REQUIRE(!ACCEPTS(samebits_state_decode(bytes.at, bytes.size, needs, state)));
        REQUIRE(blocks_are_as_saved());
        return NULL;
    }
    const DLTensor claimed = {.ndim = needs->rank, .dtype = needs->dtype, .shape = needs->shape};
    REQUIRE(tensor_bytes(&claimed) <= WORD * bytes.size);
    state = new_state(needs->rank, needs->shape);
    REQUIRE(ACCEPTS(samebits_state_decode(bytes.at, bytes.size, NULL, state)));
    return state;
}

static Bytes encode(const SamebitsState *state) {
    Bytes bytes = {0};
    REQUIRE(ACCEPTS(samebits_state_encode(state, NULL, &bytes.size)));
    bytes.at = allocate(bytes.size);
    REQUIRE(!ACCEPTS(samebits_state_encode(state, bytes.at, &(size_t){bytes.size - 1})));
    REQUIRE(bytes.at[0] == 0 && ACCEPTS(samebits_state_encode(state, bytes.at, &bytes.size)));
    return bytes;
}

static bool same_words(const SamebitsState *a, const SamebitsState *b) {
    return memcmp(a->tensor->data, b->tensor->data, tensor_bytes(a->tensor)) == 0;
}

static SamebitsValue option_value(const char *name, int choices) {
    if (choices & ACCUMULATE && strcmp(name, "accumulate") == 0)
        return (SamebitsValue){.type = SAMEBITS_VALUE_BOOL, .as.integer = 1};
    if ((choices & INITIAL && strcmp(name, "initial") == 0) ||
        (choices & CORRECTION && strcmp(name, "correction") == 0))
        return (SamebitsValue){.type = SAMEBITS_VALUE_INT, .as.integer = 1};
    return (SamebitsValue){0};
}

static void finish(SamebitsState *state, int choices) {
    const SamebitsRow *row = samebits_op_row(state->op);
    SamebitsValue arguments[MAX_ARGUMENTS] = {state_value(state)};
    int32_t count = 1;
    for (int32_t i = 0; i < row->option_count; i++)
        arguments[count++] = option_value(row->options[i]->name, choices);
    for (int32_t i = 0; i < row->output_count; i++)
        arguments[count++] =
            tensor_value(new_tensor(state->output, state->tensor->ndim - 1, state->tensor->shape));
    save_blocks();
    if (!ACCEPTS(samebits_finish(state->op, NULL, arguments, count)))
        REQUIRE(blocks_are_as_saved());
}

static bool merge(SamebitsState *a, SamebitsState *b, SamebitsState *out) {
    const SamebitsValue arguments[] = {state_value(a), state_value(b), state_value(out)};
    save_blocks();
    const bool is_merged = ACCEPTS(samebits_merge(a->op, NULL, arguments, 3));
    REQUIRE(is_merged || blocks_are_as_saved());
    return is_merged;
}

static void merge_both_ways(SamebitsState *a, SamebitsState *b, int choices) {
    SamebitsState *ab = new_state(a->tensor->ndim, a->tensor->shape);
    SamebitsState *ba = new_state(b->tensor->ndim, b->tensor->shape);
    const bool is_merged = merge(a, b, ab);
    REQUIRE(merge(b, a, ba) == is_merged);
    if (!is_merged)
        return;
    REQUIRE(ab->length == a->length + b->length && same_words(ab, ba));
    for (int doublings = 0; choices & GROW && doublings < 43 && merge(ab, ab, ab);)
        doublings++;
    finish(ab, choices);
}

static SamebitsState *open_body(const uint8_t *body, size_t size, int choices) {
    const Bytes stored = seal(body, size, choices);
    SamebitsState *state = decode(stored);
    if (!state)
        return NULL;
    const Bytes again = encode(state);
    /* A stored number may be padded. */
    REQUIRE(again.size < stored.size ||
            (again.size == stored.size && memcmp(again.at, stored.at, again.size) == 0));
    finish(state, choices);
    return state;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    if (size == 0)
        return 0;
    const int choices = *bytes++;
    const uint8_t *end = bytes + --size;
    const uint8_t *gap = size ? memmem(bytes + 1, size - 1, "SBST", MAGIC_BYTES) : NULL;
    SamebitsState *a = open_body(bytes, (size_t)((gap ? gap : end) - bytes), choices), *b = NULL;
    if (a && gap)
        b = open_body(gap + MAGIC_BYTES, (size_t)(end - gap) - MAGIC_BYTES, choices);
    if (a)
        merge_both_ways(a, b ? b : a, choices);
    free_blocks();
    return 0;
}

/* ---- Seeds ---- */

/* The stored state of a few elements, or no bytes if the op has none for that type. */
static Bytes sample(const SamebitsOp *op, DLDataType dtype, int32_t rank, size_t salt) {
    DLTensor *x = new_tensor(dtype, rank, (int64_t[]){3, 2});
    for (size_t i = 0; i < tensor_bytes(x); i++)
        ((uint8_t *)x->data)[i] = (uint8_t)(0x3c + (i + salt) % 5);
    SamebitsValue arguments[MAX_ARGUMENTS] = {0};
    int32_t count = 0;
    while (count < samebits_op_row(op)->input_count)
        arguments[count++] = tensor_value(x);
    arguments[count + 3].type = SAMEBITS_VALUE_INT; /* axis 0, after dtype, offset and shape */
    count += 5;
    SamebitsNeeds needs = {.size = sizeof needs};
    if (samebits_partial_query(op, arguments, count, &needs) != SAMEBITS_OK)
        return (Bytes){0};
    SamebitsState *state = new_state(needs.rank, needs.shape);
    arguments[count - 1] = state_value(state);
    REQUIRE(ACCEPTS(samebits_partial(op, NULL, arguments, count)));
    return encode(state);
}

static uint8_t *append_body(uint8_t *to, Bytes stored) {
    size_t start = MAGIC_BYTES + 1;
    while (stored.at[start++] >= 0x80)
        continue;
    return mempcpy(to, stored.at + start, stored.size - start - CHECKSUM_BYTES);
}

void generate_seeds(void) {
    for (size_t i = 0; i < count_ops() * count_dtypes(); i++) {
        const SamebitsOp *op = samebits_op_at((int32_t)(i / count_dtypes()));
        const DLDataType dtype = samebits_dtype_at((int32_t)(i % count_dtypes()))->dlpack;
        const int32_t rank = 1 + (i % 5 == 0);
        const Bytes a = sample(op, dtype, rank, 0), b = sample(op, dtype, rank, 1);
        uint8_t *seed = allocate(1 + a.size + b.size);
        if (a.size && i % 100 == 0) {
            *seed = UNSEALED;
            memcpy(seed + 1, a.at, a.size);
            add_seed(seed, 1 + a.size);
        }
        if (a.size) {
            *seed = (uint8_t)(i * INITIAL);
            uint8_t *second = mempcpy(append_body(seed + 1, a), "SBST", MAGIC_BYTES);
            add_seed(seed, (size_t)(append_body(second, b) - seed));
        }
        free_blocks();
    }
}
