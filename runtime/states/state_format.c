/* States as bytes that every architecture reads alike. docs/states.md defines the format. */
#include "runtime/arguments/overlap.h"
#include "runtime/error.h"
#include "runtime/sized.h"
#include "runtime/states/state.h"

#include <inttypes.h>
#include <string.h>

static const char magic[4] = {'S', 'B', 'S', 'T'};
enum { FORMAT_VERSION = 1, CHECKSUM_BYTES = 4, MAX_STORED_NAME = 32 };
enum { FLAG_LAST = 1, FLAG_MASKED = 2 };

/* zlib's. The table is linear in the byte's bits, so each entry takes one step. */
static uint32_t crc32_of(const uint8_t *bytes, size_t size) {
    uint32_t table[256], crc = UINT32_MAX;
    table[0] = 0;
    for (uint32_t bit = 128, of_bit = 1; bit; bit >>= 1) {
        of_bit = of_bit >> 1 ^ (of_bit & 1 ? 0xedb88320 : 0);
        for (uint32_t higher = 0; higher < 256; higher += 2 * bit)
            table[higher + bit] = table[higher] ^ of_bit;
    }
    for (size_t i = 0; i < size; i++)
        crc = crc >> 8 ^ table[(crc ^ bytes[i]) & 0xff];
    return ~crc;
}

/* A state's tensor is compact, so all that lies between its ends is its own. */
static SamebitsStatus require_apart(const Call *call, const Tensor *tensor, const void *bytes,
                                    size_t size) {
    if (!overlap_of_span(tensor, bytes, size))
        return SAMEBITS_OK;
    return FAIL(SAMEBITS_ERROR_VALUE, call->name,
                "the bytes overlap the state's tensor; wanted separate memory");
}

/* ---- Writing ---- */

typedef struct Writer {
    uint8_t *bytes; /* NULL to count only */
    size_t size;
} Writer;

static void put_byte(Writer *writer, uint8_t byte) {
    if (writer->bytes)
        writer->bytes[writer->size] = byte;
    writer->size++;
}

static void put_number(Writer *writer, uint64_t number) {
    for (; number >= 0x80; number >>= 7)
        put_byte(writer, (uint8_t)(number | 0x80));
    put_byte(writer, (uint8_t)number);
}

static void put_name(Writer *writer, const char *name) {
    put_number(writer, strlen(name));
    for (; *name; name++)
        put_byte(writer, (uint8_t)*name);
}

static void put_body(Writer *writer, const Call *call, const SamebitsState *state) {
    const Tensor *tensor = call->lead;
    put_name(writer, call->name);
    put_name(writer, dtype_name(call->input_dtype));
    put_name(writer, dtype_name(call->output_dtype));
    put_number(writer, (state->last ? FLAG_LAST : 0) | (state->masked ? FLAG_MASKED : 0));
    put_number(writer, (uint64_t)state->length);
    put_number(writer, (uint64_t)tensor->rank);
    for (int axis = 0; axis < tensor->rank; axis++)
        put_number(writer, (uint64_t)tensor->shape[axis]);
    const uint64_t *words = (const uint64_t *)tensor->data;
    for (int64_t i = 0; i < tensor->count; i++) {
        uint64_t change = words[i] - (i ? words[i - 1] : 0);
        put_number(writer, change << 1 ^ (0 - (change >> 63)));
    }
}

static void put_preamble(Writer *writer, size_t body_size) {
    for (size_t i = 0; i < sizeof magic; i++)
        put_byte(writer, (uint8_t)magic[i]);
    put_number(writer, FORMAT_VERSION);
    put_number(writer, body_size);
}

SamebitsStatus samebits_state_encode(const SamebitsState *state, void *bytes, size_t *size) {
    TRY(sized_check("samebits_state_encode", "state", state, SIZED_STATE));
    Call call = {.lead = &call.inputs[0]};
    TRY(state_call_begin(state->op, NULL, STAGE_FINISH, &call));
    TRY(state_read("state", state, &call, &call.inputs[0]));
    TRY(tensor_require_cpu(call.name, call.lead));
    if (!size)
        return FAIL(SAMEBITS_ERROR_VALUE, call.name, "size is a null pointer; wanted its address");
    Writer body = {0}, preamble = {0}, writer = {bytes, 0};
    put_body(&body, &call, state);
    put_preamble(&preamble, body.size);
    size_t wanted = preamble.size + body.size + CHECKSUM_BYTES;
    if (bytes && *size < wanted)
        return FAIL(SAMEBITS_ERROR_VALUE, call.name, "there is room for %zu bytes; wanted %zu",
                    *size, wanted);
    if (bytes)
        TRY(require_apart(&call, call.lead, bytes, wanted));
    *size = wanted;
    if (!bytes)
        return SAMEBITS_OK;
    put_preamble(&writer, body.size);
    put_body(&writer, &call, state);
    uint32_t crc = crc32_of(bytes, writer.size);
    for (int i = 0; i < CHECKSUM_BYTES; i++)
        put_byte(&writer, (uint8_t)(crc >> 8 * i));
    return SAMEBITS_OK;
}

/* ---- Reading ---- */

#define READING "state"

/* Once `failed`, it stays so, and what was read means nothing. */
typedef struct Reader {
    const uint8_t *at, *end;
    bool failed;
} Reader;

/* Fails at the end of the bytes, or on a number past 64 bits. */
static uint64_t get_number(Reader *reader) {
    uint64_t number = 0;
    for (int shift = 0; shift < 64 && reader->at < reader->end; shift += 7) {
        uint8_t byte = *reader->at++;
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < (shift == 63 ? 2 : 0x80))
            return number;
    }
    reader->failed = true;
    return 0;
}

static uint64_t get_at_most(Reader *reader, uint64_t most) {
    uint64_t number = get_number(reader);
    reader->failed |= number > most;
    return number > most ? 0 : number;
}

static void get_name(Reader *reader, char name[MAX_STORED_NAME + 1]) {
    size_t length = get_at_most(reader, MAX_STORED_NAME);
    for (size_t i = 0; i < length; i++)
        name[i] = (char)get_at_most(reader, 'z');
    name[length] = '\0';
    reader->failed |= strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_") != length;
}

static SamebitsStatus refuse_damaged(const char *what) {
    return FAIL(SAMEBITS_ERROR_VALUE, READING, "the bytes are damaged: %s", what);
}

/* Checks the preamble and the checksum, and leaves the reader on the body. */
static SamebitsStatus open_body(const uint8_t *bytes, size_t size, Reader *reader) {
    if (!bytes && size)
        return FAIL(SAMEBITS_ERROR_VALUE, READING, "bytes is a null pointer; wanted %zu", size);
    size_t start = size < sizeof magic ? size : sizeof magic;
    if (size && memcmp(bytes, magic, start) != 0)
        return FAIL(SAMEBITS_ERROR_VALUE, READING,
                    "these bytes are not a state; wanted them to start with SBST");
    *reader = size ? (Reader){bytes + start, bytes + size, false} : (Reader){0};
    uint64_t version = size ? get_number(reader) : 0;
    if (version > FORMAT_VERSION)
        return FAIL(SAMEBITS_ERROR_VALUE, READING,
                    "the format has version %" PRIu64 ", from a newer samebits; wanted version %d",
                    version, FORMAT_VERSION);
    uint64_t body_size = size ? get_number(reader) : 0;
    size_t left = size ? (size_t)(reader->end - reader->at) : 0;
    if (reader->failed && left)
        return refuse_damaged("a number has more than 64 bits");
    if (left < CHECKSUM_BYTES || left - CHECKSUM_BYTES < body_size)
        return FAIL(SAMEBITS_ERROR_VALUE, READING,
                    "the bytes are truncated: they end after %zu, before the state does", size);
    if (left - CHECKSUM_BYTES > body_size)
        return refuse_damaged("more follow the state's end");
    reader->end -= CHECKSUM_BYTES;
    uint32_t stored = 0;
    for (int i = 0; i < CHECKSUM_BYTES; i++)
        stored |= (uint32_t)reader->end[i] << 8 * i;
    if (stored != crc32_of(bytes, size - CHECKSUM_BYTES))
        return refuse_damaged("the checksum does not match");
    return version == FORMAT_VERSION ? SAMEBITS_OK : refuse_damaged("there is no version 0");
}

static SamebitsStatus find_dtype(const char *name, DLDataType *type) {
    for (int dtype = 0; dtype < DTYPE_COUNT; dtype++)
        if (strcmp(name, dtype_name(dtype)) == 0) {
            *type = dtype_to_dlpack(dtype);
            return SAMEBITS_OK;
        }
    return FAIL(SAMEBITS_ERROR_VALUE, READING,
                "the type '%s' is unknown here; a newer samebits may have made the state", name);
}

/* Starts the call, whose output is the state's tensor. */
static SamebitsStatus get_header(Reader *reader, SamebitsState *label, Call *call) {
    char op[MAX_STORED_NAME + 1], input[MAX_STORED_NAME + 1], output[MAX_STORED_NAME + 1];
    get_name(reader, op);
    get_name(reader, input);
    get_name(reader, output);
    uint64_t flags = get_at_most(reader, FLAG_LAST | FLAG_MASKED);
    label->last = (flags & FLAG_LAST) != 0;
    label->masked = (flags & FLAG_MASKED) != 0;
    label->length = (int64_t)get_at_most(reader, SAMEBITS_MAX_ELEMENTS);
    call->output_rank = (int)get_at_most(reader, SAMEBITS_MAX_RANK);
    int64_t nonzero = 1, count = 1;
    for (int axis = 0; axis < call->output_rank; axis++) {
        int64_t extent = (int64_t)get_at_most(reader, (uint64_t)(INT64_MAX / nonzero));
        call->output_shape[axis] = extent;
        nonzero *= larger(extent, 1);
        count *= extent;
    }
    if (reader->failed || call->output_rank == 0 || count > reader->end - reader->at)
        return refuse_damaged("the header is malformed, or claims more words than follow");
    label->op = registry_find_built_in(op);
    if (!label->op)
        return FAIL(SAMEBITS_ERROR_VALUE, READING,
                    "the op '%s' is unknown here; a newer samebits may have made the state", op);
    TRY(find_dtype(input, &label->input));
    TRY(find_dtype(output, &label->output));
    TRY(state_call_begin(label->op, NULL, STAGE_FINISH, call));
    TRY(state_read_label("the state", label, call));
    call->slice_length = call->op->states->words(call);
    call->slice_count = count / call->slice_length;
    if (call->output_shape[call->output_rank - 1] != call->slice_length)
        return refuse_damaged("a slice has the wrong number of words");
    return SAMEBITS_OK;
}

static void get_words(Reader *reader, int64_t *words, int64_t count, uint64_t *previous) {
    for (int64_t i = 0; i < count; i++) {
        uint64_t change = get_number(reader);
        *previous += change >> 1 ^ (0 - (change & 1));
        words[i] = (int64_t)*previous;
    }
}

static SamebitsStatus check_words(Reader reader, const Call *call, int64_t length) {
    int64_t words[MAX_STATE_WORDS], together = MAX_STATE_WORDS / call->slice_length;
    uint64_t previous = 0;
    for (int64_t done = 0; done < call->slice_count; done += together) {
        int64_t slices = smaller(together, call->slice_count - done);
        get_words(&reader, words, slices * call->slice_length, &previous);
        if (!call->op->states->are_sound(call, words, slices, length))
            return state_refuse_words(call, "the state");
    }
    return reader.failed || reader.at != reader.end
               ? refuse_damaged("the words do not fill the state's shape")
               : SAMEBITS_OK;
}

SamebitsStatus samebits_state_decode(const void *bytes, size_t size, SamebitsNeeds *needs,
                                     SamebitsState *state) {
    if (needs)
        TRY(sized_check("samebits_state_decode", "needs", needs, SIZED_NEEDS));
    Reader reader;
    SamebitsState label = {0};
    Call call = {0};
    TRY(open_body(bytes, size, &reader));
    TRY(get_header(&reader, &label, &call));
    TRY(check_words(reader, &call, label.length));
    if (state) {
        Tensor *tensor = &call.outputs[0];
        TRY(sized_check(call.name, "state", state, SIZED_STATE));
        TRY(state_read_tensor(&call, "state", state, tensor));
        TRY(tensor_require_cpu(call.name, tensor));
        TRY(tensor_require_shape(call.name, tensor, call.output_shape, call.output_rank));
        TRY(require_apart(&call, tensor, bytes, size));
        get_words(&reader, (int64_t *)tensor->data, tensor->count, &(uint64_t){0});
        state_copy_label(state, &label);
    }
    if (needs)
        needs_fill(&call, NULL, DTYPE_INT64, needs);
    return SAMEBITS_OK;
}
