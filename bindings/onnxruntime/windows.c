/* The steps that copy out the windows of a convolution or a pool. They only move elements. */

#include "step.h"

enum { IN_PADDING = -1, BEYOND_PADDING = -2 };
enum { PADS_GIVEN, PADS_SAME_UPPER, PADS_SAME_LOWER };
/* With these limits, no product of a setting and an extent overflows. */
enum { MOST_SETTING = 1 << 20 };

/* A row of `settings`, with ONNX's meanings. samebits/onnx/_strict/windows.py writes them. */
typedef struct WindowAxis {
    int64_t taps, stride, dilation; /* 1 or more; the others are 0 or more */
    int64_t before, after, auto_pad, ceil_mode;
    int64_t transposed, output_padding;
    int64_t count; /* of windows; 0 to have it worked out */
} WindowAxis;

enum { SETTING_COUNT = sizeof(WindowAxis) / sizeof(int64_t) };

/* Fills in `count`, and the padding if that is automatic. */
static void settle(WindowAxis *axis, int64_t length) {
    int64_t reach = (axis->taps - 1) * axis->dilation + 1, stride = axis->stride, padding;
    if (axis->transposed) {
        int64_t whole = (length - 1) * stride + reach + axis->output_padding;
        if (!axis->count && axis->auto_pad == PADS_GIVEN) {
            axis->count = whole - axis->before - axis->after;
            return;
        }
        if (!axis->count) /* As in the runtime, automatic padding never lengthens the result. */
            axis->count = length * stride < whole ? length * stride : whole;
        padding = whole - axis->count;
    } else if (axis->auto_pad == PADS_GIVEN) {
        int64_t room = length + axis->before + axis->after - reach;
        room += axis->ceil_mode ? stride - 1 : 0;
        axis->count = room < 0 ? 0 : room / stride + 1;
        if (axis->ceil_mode && (axis->count - 1) * stride >= length + axis->before)
            axis->count--; /* No window starts in the padding at the end. */
        return;
    } else {
        axis->count = (length + stride - 1) / stride;
        padding = (axis->count - 1) * stride + reach - length;
    }
    padding = padding < 0 ? 0 : padding;
    axis->before = (padding + (axis->auto_pad != PADS_SAME_UPPER)) / 2;
    axis->after = padding - axis->before;
}

static int64_t place_along(const WindowAxis *axis, int64_t length, int64_t tap, int64_t window) {
    int64_t place;
    if (axis->transposed) {
        place = window + axis->before - tap * axis->dilation;
        place = place % axis->stride ? IN_PADDING : place / axis->stride;
    } else {
        place = window * axis->stride + tap * axis->dilation - axis->before;
    }
    if (place >= length + axis->after)
        return BEYOND_PADDING;
    return place < 0 || place >= length ? IN_PADDING : place;
}

/* Writes one tap's places, for the windows of the `rank` axes that remain, and returns their end.
 * `outer` is the place along the earlier axes. The tap's lowest digit is for the last axis. */
static int64_t *write_places(int64_t *out, const WindowAxis *axes, const int64_t *lengths,
                             int32_t rank, int64_t tap, int64_t outer) {
    int64_t digit = tap;
    for (int32_t later = 1; later < rank; later++)
        digit /= axes[later].taps;
    digit %= axes->taps;
    for (int64_t window = 0; window < axes->count; window++) {
        int64_t place = place_along(axes, *lengths, digit, window);
        if (place >= 0 && outer >= 0)
            place += outer * *lengths;
        else if (outer < place)
            place = outer;
        if (rank == 1)
            *out++ = place;
        else
            out = write_places(out, axes + 1, lengths + 1, rank - 1, tap, place);
    }
    return out;
}

OrtStatus *step_window_places(const Step *step, OrtKernelContext *context, Operand *inputs) {
    const Operand *x = &inputs[0], *settings = &inputs[1];
    int32_t rank = x->tensor.ndim - 2;
    if (rank < 1 || !is_int64(settings) || elements_from(settings, 0) != rank * SETTING_COUNT)
        return refuse(&step->host, "the input has rank %d, which the settings are not for",
                      x->tensor.ndim);
    const int64_t *numbers = settings->tensor.data, *lengths = x->shape + 2;
    for (int32_t i = 0; i < rank * SETTING_COUNT; i++)
        if (numbers[i] < (i % SETTING_COUNT < 3) || numbers[i] > MOST_SETTING)
            return refuse(&step->host, "a setting is %lld; wanted %d to %d", (long long)numbers[i],
                          i % SETTING_COUNT < 3, MOST_SETTING);
    WindowAxis axes[SAMEBITS_MAX_RANK];
    int64_t shape[SAMEBITS_MAX_RANK] = {1}, plane = 1;
    for (int32_t i = 0; i < rank; i++) {
        memcpy(&axes[i], numbers + i * SETTING_COUNT, sizeof *axes);
        if (__builtin_mul_overflow(plane, lengths[i], &plane) || plane > SAMEBITS_MAX_ELEMENTS ||
            lengths[i] > SAMEBITS_MAX_ELEMENTS ||
            __builtin_mul_overflow(shape[0], axes[i].taps, &shape[0]))
            return refuse(&step->host, "a plane or a window has too many elements");
        settle(&axes[i], lengths[i]);
        bool may_be_empty = lengths[i] == 0 && axes[i].taps == 1;
        if ((shape[1 + i] = axes[i].count) < (may_be_empty ? 0 : 1))
            return refuse(&step->host, "no window fits along axis %d, of length %lld", 2 + i,
                          (long long)lengths[i]);
    }
    Operand output;
    TRY(make_output(&step->host, context, shape, 1 + rank, &output));
    if (!is_int64(&output))
        return refuse(&step->host, "the result is %s; wanted int64", output.type->name);
    if (elements_from(&output, 0) == 0)
        return NULL;
    int64_t *out = output.tensor.data;
    for (int64_t tap = 0; tap < shape[0]; tap++)
        out = write_places(out, axes, lengths, rank, tap, 0);
    return NULL;
}

typedef struct Taking {
    const char *planes, *fill;
    const int64_t *places;
    char *out;
    size_t bytes, plane_length, place_count;
} Taking;

static void take_from_plane(void *opaque, size_t index) {
    Taking job = *(const Taking *)opaque;
    const char *plane = job.planes + index * job.plane_length * job.bytes;
    char *out = job.out + index * job.place_count * job.bytes;
    for (size_t i = 0; i < job.place_count; i++) {
        size_t place = (size_t)job.places[i];
        copy_bytes(out + i * job.bytes,
                   place < job.plane_length ? plane + place * job.bytes : job.fill, job.bytes);
    }
}

OrtStatus *step_take(const Step *step, OrtKernelContext *context, Operand *inputs) {
    const Operand *x = &inputs[0], *places = &inputs[1], *fill = &inputs[2];
    int32_t rank = 2 + places->tensor.ndim;
    if (x->tensor.ndim < 2 || rank > SAMEBITS_MAX_RANK || !is_int64(places) ||
        fill->type != x->type || fill->tensor.ndim != 0)
        return refuse(&step->host, "wanted planes, int64 places, and a fill of the planes' type");
    int64_t shape[SAMEBITS_MAX_RANK] = {x->shape[0], x->shape[1]};
    memcpy(shape + 2, places->shape, (size_t)places->tensor.ndim * sizeof *shape);
    Operand output;
    TRY(make_output(&step->host, context, shape, rank, &output));
    if (output.type != x->type)
        return refuse(&step->host, "the result is %s; wanted %s", output.type->name, x->type->name);
    if (elements_from(&output, 0) == 0)
        return NULL;
    Taking job = {
        .planes = x->tensor.data,
        .fill = fill->tensor.data,
        .places = places->tensor.data,
        .out = output.tensor.data,
        .bytes = element_bytes(x),
        .plane_length = (size_t)elements_from(x, 2),
        .place_count = (size_t)elements_from(places, 0),
    };
    return step->host.api->KernelContext_ParallelFor(context, take_from_plane,
                                                     (size_t)(shape[0] * shape[1]), 0, &job);
}
