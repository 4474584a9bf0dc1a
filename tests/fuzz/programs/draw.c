#include "draw.h"

#include "tools/samebits/random.h"

#include <string.h>

/* A larger tensor gets no memory, so only a query can accept it. */
enum { MOST_ELEMENTS = 1 << 17, MOST_BYTES = 1 << 20 };
enum { MOST_RANK = SAMEBITS_MAX_RANK + 1 };

static const uint8_t *at, *end;

static struct {
    char *memory;
    size_t size;
} recent[4];
static size_t buffer_count;

void draw_from(const uint8_t *bytes, size_t size) {
    at = bytes;
    end = bytes + size;
    buffer_count = 0;
}

uint8_t draw_byte(void) { return at < end ? *at++ : 0; }

static void draw_bytes(void *target, size_t size) {
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)target)[i] = draw_byte();
}

int64_t draw_integer(void) {
    const uint8_t form = draw_byte();
    uint64_t bits = form % 8;
    if (form >= 224)
        draw_bytes(&bits, sizeof bits);
    else if (form >= 160)
        bits = (UINT64_C(1) << (form - 160)) - draw_below(3);
    return (int64_t)(form & 8 && draw_byte() & 1 ? 0 - bits : bits);
}

DLDataType draw_dtype(void) {
    const uint8_t form = draw_byte();
    if (form < 248)
        return samebits_dtype_at((int32_t)(form % count_dtypes()))->dlpack;
    DLDataType dtype;
    draw_bytes(&dtype, sizeof dtype);
    return dtype;
}

static int64_t draw_extent(void) {
    const uint8_t form = draw_byte();
    if (form >= 248)
        return draw_integer();
    return form < 192 ? (form + 3) % 6 : form < 244 ? draw_byte() : 37 * draw_byte();
}

void draw_shape(SamebitsNeeds *kind) {
    const uint8_t form = draw_byte();
    kind->rank = form < 248 ? (form + 2) % 5 : SAMEBITS_MAX_RANK - form % 4;
    for (int32_t axis = 0; axis < kind->rank; axis++)
        kind->shape[axis] = kind->rank < 5 || draw_rarely() ? draw_extent() : 1;
}

/* ---- Tensors ---- */

__attribute__((no_sanitize("coverage"))) static void fill(char *memory, size_t size, size_t unit) {
    const uint8_t form = draw_byte();
    uint8_t pattern[64] = {0};
    const size_t period = (1 + form / 4U % 8) * (unit && unit <= 8 ? unit : 1);
    Random random = {form};
    if (form % 4 >= 2)
        draw_bytes(pattern, period);
    for (size_t i = 0; i < size; i++) {
        /* Small random bytes make floats of about one size, and no NaN. */
        const uint64_t noise = form % 4 < 2 ? random_bits(&random) : 0;
        memory[i] = (char)(form % 4 ? noise ^ pattern[i % period] : 0x3c + noise % 8);
    }
}

static char *draw_memory(size_t size, size_t unit) {
    if (draw_rarely() && buffer_count) {
        const size_t old = draw_below(buffer_count) % LENGTH(recent);
        if (size <= recent[old].size)
            return recent[old].memory + draw_below(recent[old].size - size + 1);
    }
    char *memory = allocate(size);
    fill(memory, size, unit);
    recent[buffer_count % LENGTH(recent)].memory = memory;
    recent[buffer_count++ % LENGTH(recent)].size = size;
    return memory;
}

static void draw_strides(DLTensor *tensor) {
    enum { NONE, C_ORDER, FORTRAN_ORDER, GAPS, ANY, LAYOUTS };
    const size_t layout = draw_below(LAYOUTS);
    if (layout == NONE)
        return;
    tensor->strides = allocate(sizeof(int64_t) * (size_t)tensor->ndim);
    uint64_t stride = 1;
    for (int32_t i = 0; i < tensor->ndim; i++) {
        const int32_t axis = layout == FORTRAN_ORDER ? i : tensor->ndim - 1 - i;
        const uint8_t form = layout == GAPS ? draw_byte() : 0;
        stride += form % 4;
        tensor->strides[axis] =
            layout == ANY ? draw_integer() : (int64_t)(form & 4 ? 0 - stride : stride);
        stride *= (uint64_t)tensor->shape[axis];
    }
}

/* Worked out apart from the library, in a type that cannot overflow. */
static void give_memory(DLTensor *tensor) {
    const size_t unit = tensor->dtype.bits / 8U;
    long double count = 1, lowest = 0, highest = 0;
    for (int32_t axis = tensor->ndim - 1; axis >= 0; axis--) {
        const long double extent = tensor->shape[axis];
        const long double reach = (tensor->strides ? tensor->strides[axis] : count) * (extent - 1);
        *(reach < 0 ? &lowest : &highest) += reach * unit;
        count *= extent < 0 ? 0 : extent;
    }
    const long double span = count ? highest - lowest + unit : 0;
    const bool addresses_overflow = lowest < -0x1p48L || span > INT64_MAX;
    if (count == 0 || addresses_overflow) {
        tensor->data = draw_rarely() ? NULL : allocate(0);
    } else if (count <= MOST_ELEMENTS && span <= MOST_BYTES) {
        const size_t lead = draw_rarely() ? draw_below(8) : 0;
        const uintptr_t first = (uintptr_t)draw_memory(lead + (size_t)span, unit) + lead;
        tensor->byte_offset = draw_rarely() ? draw_byte() : 0;
        tensor->data = (void *)(first + (size_t)-lowest - tensor->byte_offset);
    }
}

static void spoil_description(DLTensor *tensor, size_t flaw) {
    static const int32_t ranks[] = {-1, INT32_MIN, MOST_RANK, INT32_MAX};
    if (flaw == 0)
        tensor->ndim = DRAW_ONE_OF(ranks);
    else if (flaw == 1)
        tensor->shape = NULL;
    else if (flaw == 2)
        tensor->data = NULL;
    else if (flaw == 3)
        tensor->byte_offset = (uint64_t)draw_integer() | UINT64_C(1) << 63;
    else if (flaw == 4)
        tensor->device = (DLDevice){kDLCUDAHost, (int32_t)draw_integer()};
    else
        tensor->device = (DLDevice){(DLDeviceType)(draw_byte() - 8), (int32_t)draw_integer()};
}

DLTensor *draw_tensor(const SamebitsNeeds *kind) {
    enum { OTHER_TYPE = 6, OTHER_SHAPE, OTHER_EXTENT, FLAWS };
    const size_t flaw = draw_rarely() ? draw_below(FLAWS) : FLAWS;
    SamebitsNeeds drawn = *kind;
    if (flaw == OTHER_TYPE)
        drawn.dtype = draw_dtype();
    else if (flaw == OTHER_SHAPE)
        draw_shape(&drawn);
    else if (flaw == OTHER_EXTENT && drawn.rank)
        drawn.shape[draw_below((size_t)drawn.rank)] = draw_extent();
    DLTensor *tensor = allocate(sizeof *tensor);
    *tensor = (DLTensor){.device = {kDLCPU, 0},
                         .ndim = drawn.rank,
                         .dtype = drawn.dtype,
                         .shape = allocate_copy(drawn.shape, sizeof(int64_t) * (size_t)drawn.rank)};
    draw_strides(tensor);
    give_memory(tensor);
    if (flaw < OTHER_TYPE)
        spoil_description(tensor, flaw);
    return tensor;
}

DLTensor *draw_list(const int64_t *numbers, size_t count) {
    SamebitsNeeds kind = {.dtype = {kDLInt, 64, 1}, .rank = 1, .shape = {(int64_t)count}};
    if (draw_rarely())
        return draw_tensor(&kind);
    DLTensor *tensor = allocate(sizeof *tensor);
    *tensor = (DLTensor){.data = allocate_copy(numbers, sizeof *numbers * count),
                         .device = {kDLCPU, 0},
                         .ndim = 1,
                         .dtype = {draw_byte() % 2, 64, 1},
                         .shape = allocate_copy(kind.shape, sizeof *kind.shape)};
    return tensor;
}

SamebitsValue draw_tensor_value(const DLTensor *tensor) {
    if (!draw_rarely())
        return tensor_value(tensor);
    DLManagedTensorVersioned *versioned = allocate(sizeof *versioned);
    versioned->version.major = DLPACK_MAJOR_VERSION + draw_rarely();
    versioned->flags = draw_byte();
    versioned->dl_tensor = *tensor;
    return (SamebitsValue){.type = SAMEBITS_VALUE_VERSIONED_TENSOR, .as.versioned = versioned};
}

const DLTensor *tensor_in(SamebitsValue value) {
    if (value.type == SAMEBITS_VALUE_STATE)
        return value.as.state->tensor;
    return value.type == SAMEBITS_VALUE_TENSOR ? value.as.tensor : &value.as.versioned->dl_tensor;
}

/* ---- Other values ---- */

static const char *draw_text(void) {
    static const char *const texts[] = {"1",     "-0",   "nan",      "-inf",  "1e-45",
                                        " true", "1e99", "0x1p-149", "1e5000"};
    if (draw_byte() < 128)
        return DRAW_ONE_OF(texts);
    const size_t length = draw_below(80);
    char *text = allocate(length + 1);
    draw_bytes(text, length);
    return text;
}

SamebitsValue draw_number(void) {
    static const int32_t types[] = {SAMEBITS_VALUE_INT, SAMEBITS_VALUE_FLOAT, SAMEBITS_VALUE_BOOL,
                                    SAMEBITS_VALUE_TEXT, SAMEBITS_VALUE_TENSOR};
    SamebitsValue value = {.type = DRAW_ONE_OF(types)};
    if (value.type == SAMEBITS_VALUE_TEXT)
        value.as.text = draw_text();
    else if (value.type == SAMEBITS_VALUE_TENSOR)
        value.as.tensor = draw_tensor(&(SamebitsNeeds){.dtype = draw_dtype()});
    else
        value.as.integer = draw_integer();
    return value;
}

SamebitsValue draw_any_value(void) {
    SamebitsValue value = {.type = (int32_t)draw_below(16) - 4};
    const bool has_tensor =
        value.type == SAMEBITS_VALUE_TENSOR || value.type == SAMEBITS_VALUE_VERSIONED_TENSOR ||
        value.type == SAMEBITS_VALUE_STATE || value.type == SAMEBITS_VALUE_SLICING;
    if (draw_rarely())
        return value;
    if (has_tensor) {
        SamebitsNeeds kind = {.dtype = draw_dtype()};
        draw_shape(&kind);
        if (value.type == SAMEBITS_VALUE_SLICING)
            return (SamebitsValue){.type = value.type, .as.slicing = draw_slicing(&kind)};
        return value.type == SAMEBITS_VALUE_STATE ? state_value(draw_state(&kind))
                                                  : draw_tensor_value(draw_tensor(&kind));
    }
    if (value.type == SAMEBITS_VALUE_TEXT)
        value.as.text = draw_text();
    else
        value.as.integer = draw_integer();
    return value;
}

/* Random bytes would nearly all be out of range. */
static DLTensor *draw_labels(int64_t length) {
    int64_t labels[256];
    const uint8_t form = draw_byte();
    if (form % 4 == 3 || (uint64_t)length > LENGTH(labels)) {
        const DLDataType dtype = form & 4 ? draw_dtype() : (DLDataType){kDLUInt, 8, 1};
        return draw_tensor(&(SamebitsNeeds){.dtype = dtype, .rank = 1, .shape = {length}});
    }
    for (int64_t i = 0; i < length; i++)
        labels[i] = form % 4 == 2 ? draw_integer() : i % (2 + form / 4);
    return draw_list(labels, (size_t)length);
}

SamebitsSlicing *draw_slicing(const SamebitsNeeds *input) {
    const uint8_t form = draw_byte();
    const int32_t axis = input->rank ? (int32_t)draw_below((size_t)input->rank) : 0;
    SamebitsSlicing *slicing = allocate(sizeof *slicing);
    *slicing = (SamebitsSlicing){sizeof *slicing, SAMEBITS_GROUPED + form % 3,
                                 .axis = form & 4 ? axis - input->rank : axis};
    if (slicing->kind == SAMEBITS_GROUPED) {
        slicing->labels = draw_labels(input->shape[axis]);
        slicing->count = draw_extent();
    }
    slicing->reverse = slicing->kind == SAMEBITS_RUNNING && form & 8;
    slicing->window = slicing->kind == SAMEBITS_ROLLING ? draw_extent() : 0;
    slicing->offset = form & 16 ? draw_integer() : 0;
    slicing->min_count = form & 32 ? draw_integer() : 0;

    int64_t *const numbers[] = {&slicing->axis, &slicing->count, &slicing->window};
    const size_t flaw = draw_rarely() ? draw_below(LENGTH(numbers) + 4) : SIZE_MAX;
    if (flaw == 0)
        slicing->size = draw_below(sizeof *slicing);
    else if (flaw <= 2)
        *(flaw == 1 ? &slicing->kind : &slicing->reverse) = (int32_t)draw_integer();
    else if (flaw == 3)
        slicing->labels = slicing->labels ? NULL : draw_labels(input->shape[axis]);
    else if (flaw != SIZE_MAX)
        *numbers[flaw - 4] = draw_integer();
    return slicing;
}

SamebitsState *draw_state(const SamebitsNeeds *kind) {
    const SamebitsState state = {.size = sizeof state, .tensor = draw_tensor(kind)};
    return allocate_copy(&state, sizeof state);
}

void draw_damage(SamebitsState *state) {
    const size_t field = draw_below(12);
    if (field == 0)
        state->size = draw_below(sizeof *state);
    else if (field == 1)
        state->tensor = NULL;
    else if (field == 2)
        state->op = samebits_op_at((int32_t)draw_below(count_ops() + 1));
    else if (field <= 4)
        *(field == 3 ? &state->input : &state->output) = draw_dtype();
    else if (field <= 6)
        *(field == 5 ? &state->last : &state->masked) = (int32_t)draw_integer();
    else if (field == 7)
        state->length = draw_integer();
    else if (buffer_count) {
        const size_t old = draw_below(buffer_count) % LENGTH(recent);
        const size_t words = recent[old].size / sizeof(int64_t);
        if (words)
            ((int64_t *)recent[old].memory)[draw_below(words)] = draw_integer();
    }
}

/* Backwards on one thread, so that a finding can be replayed. */
static void run_tasks(void *pool, int32_t count, void (*task)(void *, int32_t), void *closure) {
    (void)pool;
    while (count--)
        task(closure, count);
}

const SamebitsContext *draw_context(void) {
    static const char *const isas[] = {"scalar", NULL, "avx2", "avx512", "neon", "cuda", ""};
    const uint8_t form = draw_byte();
    if (form % 8 == LENGTH(isas))
        return NULL;
    SamebitsContext context = {.size = sizeof context,
                               .parallel_for = run_tasks,
                               .isa = isas[form % 8],
                               .threads = form & 8 ? draw_integer() : 0};
    if (draw_rarely())
        context.size = draw_below(2 * sizeof context);
    const size_t size = context.size < sizeof context.size ? sizeof context.size : context.size;
    return memcpy(allocate(size), &context, size < sizeof context ? size : sizeof context);
}
