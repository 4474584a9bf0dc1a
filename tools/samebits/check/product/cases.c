/* The products that are checked. Shape and type alone choose a back end's method, so each list
 * here has the shapes for one: few lines, tiles, or residues. float64 takes pairs in all three. */
#include "product.h"

typedef struct Shape {
    int64_t rows, columns, inner;
    int64_t batches[2]; /* 0 for an axis that is absent */
} Shape;

/* A case in the making. */
typedef struct Draft {
    Suite *suite;
    Case current;
    Problem problem;
} Draft;

static const DLDataType floats[] = {{kDLFloat, 32, 1},        {kDLBfloat, 16, 1},
                                    {kDLFloat, 16, 1},        {kDLFloat, 64, 1},
                                    {kDLFloat8_e4m3fn, 8, 1}, {kDLFloat8_e5m2, 8, 1}};
enum { FLOAT32, BFLOAT16, FLOAT16, FLOAT64, OUTPUT_TYPE_COUNT, FLOAT_COUNT = COUNT(floats) };

static Encoding float_at(int64_t index) {
    Encoding type;
    encoding_init(&type, floats[index]);
    return type;
}

/* ---- Making a case ---- */

/* Compact factors of the suite's type. The two lowest bits of `turn` say how each is stored. */
static Draft draft(Suite *suite, const char *name, Shape shape, LineData data, unsigned turn) {
    Draft made = {suite,
                  {.name = name, .is_plain = true, .has_compact_output = true, .share = 1},
                  {.inner = shape.inner, .data = data, .bias_type = *suite->type}};
    Layout *layout = &made.current.layout;
    for (int i = 0; i < 2 && shape.batches[i] > 0; i++)
        layout->shape[layout->rank++] = shape.batches[i];
    for (int i = 0; i < 2; i++) {
        const int64_t lines = layout->shape[layout->rank++] = i ? shape.columns : shape.rows;
        made.problem.factors[i] =
            (Factor){.type = *suite->type,
                     .lines = lines,
                     .storage = turn >> (1 - i) & 1 ? STORED_BY_POSITION : STORED_BY_LINE};
    }
    return made;
}

static Draft with_bias(Draft made, BiasShape shape) {
    made.problem.bias = shape;
    if (random_one_in(&made.suite->random, 3))
        made.problem.bias_type = float_at(random_below(&made.suite->random, FLOAT_COUNT));
    return made;
}

/* Every third turn has a bias, of each shape in turn. */
static Draft with_bias_at_times(Draft made, unsigned turn) {
    return turn % 3 == 2 ? with_bias(made, 1 + (turn / 3 % (BIAS_SHAPE_COUNT - 1))) : made;
}

static Draft with_odd_strides(Draft made) {
    Random *random = &made.suite->random;
    made.current.has_compact_output = false;
    for (int i = 0; i < 2; i++)
        made.problem.factors[i].storage =
            random_one_in(random, 2) ? STORED_SHIFTED : STORED_SCRAMBLED;
    return made;
}

static Draft with_factor_type(Draft made, int64_t factor, int64_t type) {
    made.problem.factors[factor].type = float_at(type);
    return made;
}

static Draft with_output_type(Draft made, int64_t type) {
    made.problem.has_chosen_output = true;
    made.problem.output = float_at(type);
    return made;
}

/* On each batch axis, at most one factor is broadcast. */
static Draft with_broadcast(Draft made, unsigned first, unsigned second) {
    made.problem.factors[0].broadcast = first;
    made.problem.factors[1].broadcast = second & ~first;
    return made;
}

static void add(Draft made) {
    static const int64_t most_terms_on_cpu[] = {
        [SUITE_QUICK] = 60000, [SUITE_FULL] = 1500000, [SUITE_LARGE] = 1 << 27};
    made.current.is_for_gpu = layout_count(&made.current.layout, ~0U) * made.problem.inner >
                              most_terms_on_cpu[made.suite->size];
    made.current.data_name = line_data_name(made.problem.data);
    made.current.details = &made.problem;
    suite_add(made.suite, made.current);
}

static Shape swapped(Shape shape) {
    return (Shape){shape.columns, shape.rows, shape.inner, {shape.batches[0], shape.batches[1]}};
}

/* Each kind of data, on the shapes and the compact layouts in turn. The seed shifts the turns. */
static void add_each_data(Suite *suite, const char *name, const Shape *shapes, unsigned count) {
    unsigned turn = (unsigned)random_below(&suite->random, 60);
    for (LineData data = 0; data < LINE_DATA_COUNT; data++, turn++)
        add(with_bias_at_times(draft(suite, name, shapes[turn / 4 % count], data, turn), turn));
}

/* Each type beside the suite's, and each type of output. */
static void add_each_type(Suite *suite, const char *name, Shape shape, int64_t output_types) {
    for (unsigned type = 0; type < FLOAT_COUNT; type++) {
        const Draft made = draft(suite, name, shape, type % 2 ? LINES_TIES : LINES_MIXED, type);
        add(with_factor_type(made, random_below(&suite->random, 2), type));
    }
    for (unsigned type = 0; type < output_types; type++)
        add(with_output_type(draft(suite, name, shape, LINES_TIES, type), type));
}

/* ---- Small products ---- */

static void add_edges(Suite *suite) {
    static const Shape empty[] = {{3, 4, 0, {0}}, {0, 4, 3, {0}}, {3, 0, 4, {0}}, {20, 12, 0, {2}}};
    for (unsigned i = 0; i < 2 * COUNT(empty); i++) {
        const Draft made = draft(suite, "empty", empty[i / 2], LINES_MIXED, i);
        add(i % 2 ? with_bias(made, BIAS_PER_COLUMN) : made);
    }
    for (unsigned vectors = 1; vectors < 4; vectors++) {
        const Shape shape = {vectors & 1 ? 1 : 5, vectors & 2 ? 1 : 7, 70, {vectors < 3 ? 3 : 0}};
        Draft made = draft(suite, "vectors", shape, LINES_MIXED, vectors);
        for (int i = 0; i < 2; i++)
            made.problem.factors[i].is_vector = vectors >> i & 1;
        add(made);
        add(with_bias(with_odd_strides(made), BIAS_RANDOM));
    }
    for (int64_t inner = 1; inner <= 3; inner++) {
        Draft made = draft(suite, "constants", (Shape){7, 6, inner, {0}},
                           inner == 1 ? LINES_NONFINITE : LINES_MIXED, 1);
        made.current.has_constants = true;
        add(made);
    }
}

static int64_t random_size(Random *random, int64_t most) {
    return 1 + random_below(random, random_one_in(random, 3) ? 9 : most);
}

static void add_random(Suite *suite, int64_t most_lines, int64_t most_inner) {
    Random *random = &suite->random;
    Shape shape = {0};
    shape.rows = random_size(random, most_lines);
    shape.columns = random_size(random, most_lines);
    shape.inner = random_size(random, most_inner);
    for (int i = 0; i < 2 && random_one_in(random, 2); i++)
        shape.batches[i] = 1 + random_below(random, 3);
    Draft made = draft(suite, "random", shape, (LineData)random_below(random, LINE_DATA_COUNT), 0);
    const unsigned broadcast = (unsigned)random_below(random, 16);
    made = with_broadcast(made, broadcast & 3, broadcast >> 2);
    made.current.has_compact_output = false;
    for (int i = 0; i < 2; i++) {
        made.problem.factors[i].storage = (Storage)random_below(random, STORAGE_COUNT);
        if (random_one_in(random, 6))
            made = with_factor_type(made, i, random_below(random, FLOAT_COUNT));
    }
    if (random_one_in(random, 4))
        made = with_output_type(made, random_below(random, OUTPUT_TYPE_COUNT));
    add(random_one_in(random, 2) ? made : with_bias(made, BIAS_RANDOM));
}

/* ---- One factor has few lines ---- */

static void add_few_lines(Suite *suite) {
    static const char name[] = "few lines";
    static const Shape shapes[] = {
        {1, 136, 520, {0}}, {4, 67, 259, {0}}, {72, 2, 256, {0}}, {8, 40, 136, {0}}};
    add_each_data(suite, name, shapes, COUNT(shapes));
    add_each_type(suite, name, (Shape){3, 48, 264, {0}}, OUTPUT_TYPE_COUNT);
    for (unsigned lines = 1; lines <= 8; lines++) {
        for (unsigned turn = 0; turn < 2; turn++) {
            const Shape shape = {lines, lines % 2 ? 2048 : 1000, lines % 3 ? 2048 : 1096, {0}};
            add(draft(suite, name, shape, LINES_RARELY_HARD, turn));
        }
        const Shape ragged = {lines, 131, 203, {lines % 2 * 2}};
        add(with_bias_at_times(
            with_odd_strides(
                draft(suite, name, lines % 3 ? ragged : swapped(ragged), LINES_MIXED, 0)),
            lines));
    }
    static const Shape long_shapes[] = {
        {1, 1, 300007, {0}}, {2, 16, 40000, {0}}, {24, 7, 30011, {0}}, {1, 264, 65536, {0}}};
    for (unsigned turn = 0; turn < 2 * COUNT(long_shapes); turn++)
        add(with_bias_at_times(draft(suite, "few lines, long", long_shapes[turn / 2],
                                     turn % 3 ? LINES_RARELY_HARD : LINES_TIES, turn % 2 * 3),
                               turn));
    add(draft(suite, name, (Shape){2, 70001, 24, {0}}, LINES_MIXED, 1));
    add(draft(suite, name, (Shape){3, 4, 5, {70001}}, LINES_MIXED, 1));
    add(draft(suite, name, (Shape){1, 200, 128, {4, 6}}, LINES_RARELY_HARD, 0));
}

/* ---- Middle sizes ---- */

static void add_tiles(Suite *suite) {
    static const char name[] = "tiles";
    static const Shape shapes[] = {{33, 50, 70, {0}}, {64, 64, 48, {0}}, {35, 37, 301, {0}}};
    add_each_data(suite, name, shapes, COUNT(shapes));
    add_each_type(suite, name, (Shape){67, 70, 72, {0}}, OUTPUT_TYPE_COUNT);
    for (unsigned turn = 0; turn < 4; turn++) {
        add(draft(suite, name, (Shape){256, 384, 512, {0}}, turn % 3 ? LINES_NORMAL : LINES_TIES,
                  turn));
        add(with_bias(draft(suite, name, (Shape){301, 259, 203, {0}}, LINES_MIXED, turn),
                      1 + turn));
        add(with_odd_strides(draft(suite, name, (Shape){135, 70, 37, {0}}, LINES_MIXED, 0)));
        add(with_broadcast(
            draft(suite, "tiles, batched", (Shape){130, 72, 64, {3, 5}}, LINES_RARELY_HARD, turn),
            turn == 1 ? 3 : turn / 3, turn >= 2 ? 3 : 0));
        add(with_bias_at_times(draft(suite, "tiles, long", (Shape){40, 33, 20000 + turn, {0}},
                                     turn % 2 ? LINES_TIES : LINES_RARELY_HARD, turn),
                               turn));
    }
    /* A linear layer. An undecided result would have its whole tile written again, another way. */
    const Shape layer = {192, 256, 200, {2}};
    add(with_bias(draft(suite, name, layer, LINES_NORMAL, 0), BIAS_PER_COLUMN));
    add(with_bias(draft(suite, name, layer, LINES_NORMAL, 1), BIAS_SCALAR));
    add(draft(suite, "tiles, long", (Shape){34, 70, 5000, {0}}, LINES_MIXED, 1));
    add(draft(suite, "few lines", (Shape){9, 530, 290, {0}}, LINES_RARELY_HARD, 1));
    add(draft(suite, "few lines", (Shape){11, 13, 4500, {0}}, LINES_RARELY_HARD, 0));
    add(draft(suite, name, (Shape){384, 3072, 768, {0}}, LINES_RARELY_HARD, 0));
    add(draft(suite, "tiles, batched", (Shape){512, 512, 128, {6}}, LINES_RARELY_HARD, 0));
    add(draft(suite, "small", (Shape){9, 10, 3, {66000}}, LINES_MIXED, 1));
}

/* ---- Both factors have 1024 lines or more, of 512 elements or more ---- */

static const Shape whole_tiles = {1024, 1024, 512, {0}}, ragged_tiles = {1030, 1157, 531, {0}};

static void add_residues(Suite *suite) {
    static const char name[] = "residues";
    if (suite->type->size == 1 || suite->type->size == 8) {
        add(draft(suite, name, whole_tiles, LINES_NORMAL, 1));
        add(with_bias(draft(suite, name, ragged_tiles, LINES_MIXED, 0), BIAS_PER_COLUMN));
        return;
    }
    for (unsigned turn = 0; turn < 4; turn++)
        add(draft(suite, name, turn % 3 ? ragged_tiles : whole_tiles, LINES_NORMAL, turn));
    const Shape shapes[] = {whole_tiles, ragged_tiles};
    add_each_data(suite, name, shapes, COUNT(shapes));
    add(with_bias(with_odd_strides(draft(suite, name, ragged_tiles, LINES_RARELY_HARD, 0)),
                  BIAS_RANDOM));
    add(with_output_type(draft(suite, name, whole_tiles, LINES_RARELY_HARD, 0),
                         suite->type->size == 2 ? FLOAT32 : BFLOAT16));
    add(draft(suite, name, (Shape){1280, 1024, 4096, {0}}, LINES_RARELY_HARD, 1));
    Draft distinct = draft(suite, "residues, distinct lines", whole_tiles, LINES_NORMAL, 1);
    distinct.problem.has_distinct_lines = true;
    add(distinct);
}

/* ---- The quick and the large suites ---- */

static void add_quick(Suite *suite) {
    for (unsigned turn = 0; turn < 2; turn++) {
        const LineData data = turn ? LINES_MIXED : LINES_TIES;
        add(draft(suite, "few lines", (Shape){1 + (4 * turn), 24, 72, {0}}, data, turn));
        add(draft(suite, "few lines", (Shape){8 - (6 * turn), 37, 61, {0}}, data, 1 - turn));
        add(draft(suite, "few lines, long", (Shape){2, 8, 40000, {0}}, LINES_MIXED, turn));
        add(with_bias_at_times(draft(suite, "tiles", (Shape){35, 33, 40, {0}}, data, turn),
                               1 + turn));
        add(draft(suite, "tiles, batched", (Shape){136, 131, 72, {2}}, LINES_MIXED, 1 + turn));
    }
    add(draft(suite, "tiles, long", (Shape){33, 34, 20001, {0}}, LINES_RARELY_HARD, 1));
    if (suite->type->size == 2 || suite->type->size == 4)
        add(with_bias(draft(suite, "residues", ragged_tiles, LINES_RARELY_HARD,
                            (unsigned)random_below(&suite->random, 4)),
                      BIAS_PER_COLUMN));
    for (int i = 0; i < 4; i++)
        add_random(suite, 14, 30);
}

static void add_large(Suite *suite) {
    if (suite->type->size == 1)
        return;
    const bool is_float32 = suite->type->size == 4;
    add(draft(suite, "few lines, 2^24 long", (Shape){1, 2, 1 << 24, {0}},
              is_float32 ? LINES_NORMAL : LINES_CONSTANT, 0));
    if (suite->type->size == 8)
        return;
    add(with_bias(
        draft(suite, "residues, batched", (Shape){1030, 1024, 520, {3}}, LINES_RARELY_HARD, 1),
        BIAS_RANDOM));
    add(with_factor_type(draft(suite, "residues, two types", ragged_tiles, LINES_RARELY_HARD, 0), 1,
                         suite->type->dtype.code == kDLBfloat ? FLOAT16 : BFLOAT16));
    /* Constant lines have constant residues, whose sum soon passes 2^31. */
    Draft repeated =
        draft(suite, "residues, long", (Shape){1024, 1024, 65536, {0}}, LINES_CONSTANT, 0);
    repeated.problem.factors[0].storage = repeated.problem.factors[1].storage = STORED_ONCE;
    add(repeated);
    if (suite->type->dtype.code == kDLBfloat || is_float32)
        for (unsigned is_too_long = 0; is_too_long < 2; is_too_long++)
            add(draft(suite, is_too_long ? "tiles, long" : "residues, long",
                      (Shape){1024, 1030, is_too_long ? 140000 : 60001, {0}}, LINES_NORMAL, 0));
    if (suite->type->dtype.code == kDLBfloat)
        add(draft(suite, "few lines, 2^24 long", (Shape){9, 10, 1 << 24, {0}}, LINES_CONSTANT, 0));
    if (is_float32)
        add(with_bias(draft(suite, "residues, in panels", (Shape){20000, 9000, 4096, {0}},
                            LINES_RARELY_HARD, 0),
                      BIAS_PER_COLUMN));
}

void product_add_cases(Suite *suite) {
    if (suite->size == SUITE_LARGE) {
        add_large(suite);
        return;
    }
    add_edges(suite);
    if (suite->size == SUITE_QUICK) {
        add_quick(suite);
        return;
    }
    for (int i = 0; i < 30; i++)
        add_random(suite, 40, 100);
    if (suite->type->size > 1) {
        add_few_lines(suite);
        add_tiles(suite);
    } else {
        add_quick(suite);
    }
    add_residues(suite);
}
