#include "npy_format.h"

#include "dtype.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAGIC "\x93NUMPY"
enum { MAGIC_SIZE = 6, VERSION_END = 8, WORD_SIZE = 32 };

/* NumPy's letters for the types that it has. It saves the others, such as bfloat16, as raw bytes.
 */
static const struct {
    char letter;
    uint8_t code;
} numeric_kinds[] = {{'b', kDLBool}, {'i', kDLInt}, {'u', kDLUInt}, {'f', kDLFloat}};
static const char raw_kind = 'V';

static const struct {
    const char *letters;
    const char *name;
} refused_kinds[] = {
    {"O", "Python objects (an object array, saved as a pickle)"},
    {"c", "complex numbers"},
    {"SUa", "strings"},
    {"M", "dates (datetime64)"},
    {"m", "durations (timedelta64)"},
};

#define SIGNATURE(bytes, name)                                                                     \
    { bytes, sizeof(bytes) - 1, name }
static const struct {
    const char *bytes;
    size_t size;
    const char *name;
} other_formats[] = {
    SIGNATURE("PK\x03\x04", "a zip archive, such as an .npz or PyTorch file"),
    SIGNATURE("PK\x05\x06", "an empty zip archive, such as an .npz file"),
    SIGNATURE("\x1f\x8b", "compressed with gzip"),
    SIGNATURE("\x89HDF", "an HDF5 file"),
    SIGNATURE("MATLAB", "a MATLAB file"),
    SIGNATURE("PAR1", "a Parquet file"),
    SIGNATURE("\x80\x02", "a Python pickle"),
    SIGNATURE("\x80\x03", "a Python pickle"),
    SIGNATURE("\x80\x04", "a Python pickle"),
    SIGNATURE("\x80\x05", "a Python pickle"),
    SIGNATURE("\xff\xfe", "UTF-16 text, such as CSV"),
    SIGNATURE("version https://git-lfs", "a Git LFS pointer, whose data `git lfs pull` fetches"),
};

__attribute__((format(printf, 2, 3))) static bool refuse(NpyContents *contents, const char *format,
                                                         ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(contents->error, sizeof contents->error, format, arguments);
    va_end(arguments);
    return false;
}

static const char *name_other_format(const unsigned char *file, size_t size) {
    for (size_t i = 0; i < sizeof other_formats / sizeof *other_formats; i++) {
        if (size >= other_formats[i].size &&
            memcmp(file, other_formats[i].bytes, other_formats[i].size) == 0)
            return other_formats[i].name;
    }
    for (size_t i = 0; i < size && i < 512; i++) {
        if (file[i] < ' ' && !isspace(file[i]))
            return "binary data without the \\x93NUMPY signature";
    }
    return "text, such as CSV";
}

/* ---- The header is a Python dict literal ---- */

typedef struct Scanner {
    const char *at;
    const char *end;
} Scanner;

/* The next character that is not a space, or '\0' at the end. */
static char peek(Scanner *scanner) {
    while (scanner->at < scanner->end && isspace((unsigned char)*scanner->at))
        scanner->at++;
    if (scanner->at == scanner->end)
        return '\0';
    return *scanner->at;
}

static bool take(Scanner *scanner, const char *token) {
    const size_t length = strlen(token);
    if (!peek(scanner) || (size_t)(scanner->end - scanner->at) < length ||
        memcmp(scanner->at, token, length) != 0)
        return false;
    scanner->at += length;
    return true;
}

/* Takes only short, printable strings, which are safe to quote in a message. */
static bool take_string(Scanner *scanner, char word[WORD_SIZE]) {
    (void)take(scanner, "u"); /* Python 2's unicode prefix */
    const char quote = peek(scanner);
    if (!take(scanner, "'") && !take(scanner, "\""))
        return false;
    for (int length = 0; length < WORD_SIZE && scanner->at < scanner->end; length++) {
        const char letter = *scanner->at++;
        if (letter == quote) {
            word[length] = '\0';
            return true;
        }
        if (!isprint((unsigned char)letter))
            break;
        word[length] = letter;
    }
    return false;
}

static bool take_extent(Scanner *scanner, int64_t *extent) {
    if (!isdigit((unsigned char)peek(scanner)))
        return false;
    *extent = 0;
    while (scanner->at < scanner->end && isdigit((unsigned char)*scanner->at)) {
        if (__builtin_mul_overflow(*extent, 10, extent) ||
            __builtin_add_overflow(*extent, *scanner->at++ - '0', extent))
            return false;
    }
    (void)take(scanner, "L"); /* Python 2's long suffix */
    return true;
}

static bool take_shape(Scanner *scanner, NpyContents *contents) {
    Array *array = &contents->array;
    if (!take(scanner, "("))
        return refuse(contents, "damaged header: 'shape' is not a tuple");
    for (array->rank = 0; !take(scanner, ")"); array->rank++) {
        if (array->rank == SAMEBITS_MAX_RANK)
            return refuse(contents, "has more than %d axes", SAMEBITS_MAX_RANK);
        if (!take_extent(scanner, &array->shape[array->rank]) ||
            (!take(scanner, ",") && peek(scanner) != ')'))
            return refuse(contents,
                          "damaged header: extent %d of 'shape' is not a whole number from 0 to "
                          "2^63 - 1",
                          array->rank);
    }
    return true;
}

typedef struct Fields {
    char descr[WORD_SIZE];
    bool fortran_order;
    bool has_descr, has_order, has_shape;
} Fields;

static bool take_value(Scanner *scanner, const char *key, Fields *fields, NpyContents *contents) {
    if (strcmp(key, "descr") == 0) {
        if (peek(scanner) == '[')
            return refuse(contents, "holds structured records, not numbers; save one field");
        fields->has_descr = true;
        return take_string(scanner, fields->descr) ||
               refuse(contents, "damaged header: 'descr' is not the name of a type");
    }
    if (strcmp(key, "fortran_order") == 0) {
        fields->has_order = true;
        fields->fortran_order = take(scanner, "True");
        return fields->fortran_order || take(scanner, "False") ||
               refuse(contents, "damaged header: 'fortran_order' is not True or False");
    }
    if (strcmp(key, "shape") == 0) {
        fields->has_shape = true;
        return take_shape(scanner, contents);
    }
    return refuse(contents, "damaged header: unknown key '%s'", key);
}

static bool take_dict(Scanner *scanner, Fields *fields, NpyContents *contents) {
    if (!take(scanner, "{"))
        return refuse(contents, "damaged header: it does not start with '{'");
    while (!take(scanner, "}")) {
        char key[WORD_SIZE];
        if (!take_string(scanner, key) || !take(scanner, ":"))
            return refuse(contents, "damaged header: expected a key or '}'");
        if (!take_value(scanner, key, fields, contents))
            return false;
        if (!take(scanner, ",") && peek(scanner) != '}')
            return refuse(contents, "damaged header: expected ',' or '}' after '%s'", key);
    }
    if (peek(scanner))
        return refuse(contents, "damaged header: it goes on after '}'");
    if (!fields->has_descr || !fields->has_order || !fields->has_shape)
        return refuse(contents, "damaged header: it needs 'descr', 'fortran_order' and 'shape'");
    return true;
}

/* ---- Element types ---- */

/* NumPy's own raw bytes have no byte order ("|V2"), and may be anything. With one ("<V2") they are
 * a type of ml_dtypes, though not float8_e5m2, which it saves as "<f1". */
static bool is_saved_as_ordered_bytes(DLDataType dtype) {
    return dtype.code == kDLBfloat || dtype.code == kDLFloat8_e4m3fn;
}

static const char *suggest_types(size_t size, bool is_ordered) {
    if (size != 1)
        return size == 2 ? ", as in --dtype bfloat16" : "";
    return is_ordered ? ", as in --dtype float8_e4m3fn. Other types of ml_dtypes, such as "
                        "float8_e4m3fnuz and int4, are saved alike but cannot be read"
                      : ", as in --dtype float8_e4m3fn or float8_e5m2. The file does not say which";
}

static bool name_raw_bytes(const char *descr, size_t size, const DLDataType *named,
                           NpyContents *contents) {
    const bool is_ordered = descr[0] == '<' || descr[0] == '>';
    if (!named)
        return refuse(contents,
                      "holds raw %zu-byte elements ('%s'); name their type with --dtype%s", size,
                      descr, suggest_types(size, is_ordered));
    if (dtype_size(*named) != size)
        return refuse(contents, "holds %zu-byte elements ('%s'), but a %s has %zu bytes", size,
                      descr, dtype_name(*named), dtype_size(*named));
    if (is_ordered && !is_saved_as_ordered_bytes(*named))
        return refuse(contents, "holds a type of ml_dtypes ('%s')%s, not %s", descr,
                      size == 1   ? ", such as float8_e4m3fn"
                      : size == 2 ? ", such as bfloat16"
                                  : "",
                      dtype_name(*named));
    contents->array.dtype = *named;
    return true;
}

/* A descr is an optional byte order, a letter for the kind, and a size in bytes: "<f4". */
static bool parse_descr(const char *descr, const DLDataType *named, NpyContents *contents) {
    contents->big_endian = descr[0] == '>';
    const char *kind = descr[0] && strchr("<>|=", descr[0]) ? descr + 1 : descr;
    if (!*kind)
        return refuse(contents, "damaged header: 'descr' is not the name of a type");
    for (size_t i = 0; i < sizeof refused_kinds / sizeof *refused_kinds; i++) {
        if (strchr(refused_kinds[i].letters, *kind))
            return refuse(contents, "holds %s, type '%s'; only floats, integers and bool are read",
                          refused_kinds[i].name, descr);
    }
    char *end = NULL;
    const size_t size = strtoul(kind + 1, &end, 10);
    if (!*end && *kind == raw_kind)
        return name_raw_bytes(descr, size, named, contents);
    if (!*end && *kind == 'f' && size == 1) {
        contents->array.dtype = (DLDataType){kDLFloat8_e5m2, 8, 1};
        return true;
    }
    for (size_t i = 0; i < sizeof numeric_kinds / sizeof *numeric_kinds; i++) {
        const DLDataType dtype = {numeric_kinds[i].code, (uint8_t)(8 * size), 1};
        if (*kind != numeric_kinds[i].letter || *end || size > 8 || !dtype_name(dtype))
            continue;
        contents->array.dtype = dtype;
        return true;
    }
    return refuse(contents, "holds the unsupported element type '%s'%s", descr,
                  *kind == 'f' && size > 8 ? " (long double)" : "");
}

/* ---- Whole files ---- */

/* Checks the signature and version, and finds the header's text. */
static bool find_header(const unsigned char *file, size_t size, Scanner *header,
                        NpyContents *contents) {
    if (size == 0)
        return refuse(contents, "is empty, not a .npy file");
    if (memcmp(file, MAGIC, size < MAGIC_SIZE ? size : MAGIC_SIZE) != 0)
        return refuse(contents, "is not a .npy file: it is %s. numpy.save writes one",
                      name_other_format(file, size));
    if (size < VERSION_END + sizeof(uint32_t))
        return refuse(contents, "is truncated: it ends after %zu bytes, inside the header", size);
    const int major = file[MAGIC_SIZE];
    const int minor = file[MAGIC_SIZE + 1];
    if (major < 1 || major > 3 || minor != 0)
        return refuse(contents, "has .npy format version %d.%d; 1.0, 2.0 and 3.0 are read", major,
                      minor);
    const size_t length_size = major == 1 ? sizeof(uint16_t) : sizeof(uint32_t);
    uint32_t length = 0;
    memcpy(&length, file + VERSION_END, length_size);
    contents->data_offset = VERSION_END + length_size + length;
    if (contents->data_offset > size)
        return refuse(contents, "is truncated: the header claims %zu bytes, but the file has %zu",
                      contents->data_offset, size);
    if (contents->data_offset >= NPY_MAX_HEADER_BYTES)
        return refuse(contents, "has a header of %zu bytes; wanted less than %d",
                      contents->data_offset, NPY_MAX_HEADER_BYTES);
    header->at = (const char *)file + VERSION_END + length_size;
    header->end = header->at + length;
    /* The header's last byte was a newline. Every such byte of the data has been changed too. */
    if (contents->data_offset < size && memcmp(header->end - 1, "\r\n", 2) == 0)
        return refuse(contents, "was damaged by a copy in text mode: its newlines are CR LF");
    return true;
}

bool npy_parse(const void *file, size_t size, const DLDataType *named_dtype,
               NpyContents *contents) {
    *contents = (NpyContents){0};
    Scanner header = {0};
    Fields fields = {0};
    if (!find_header(file, size, &header, contents) || !take_dict(&header, &fields, contents) ||
        !parse_descr(fields.descr, named_dtype, contents))
        return false;
    Array *array = &contents->array;
    char shape[SHAPE_TEXT_SIZE];
    if (!array_lay_out(array, fields.fortran_order))
        return refuse(contents, "has shape %s, whose size overflows 64 bits",
                      array_format_shape(array, shape));
    if (array->bytes > size - contents->data_offset)
        return refuse(contents, "is truncated: %s %s needs %zu bytes of data, but the file has %zu",
                      dtype_name(array->dtype), array_format_shape(array, shape), array->bytes,
                      size - contents->data_offset);
    return true;
}

size_t npy_format_header(const Array *array, char header[NPY_HEADER_SIZE]) {
    enum { TEXT_START = VERSION_END + 2, ALIGNMENT = 64, GROWTH_DIGITS = 21 };
    char kind = raw_kind;
    for (size_t i = 0; i < sizeof numeric_kinds / sizeof *numeric_kinds; i++) {
        if (numeric_kinds[i].code == array->dtype.code)
            kind = numeric_kinds[i].letter;
    }
    const size_t size = dtype_size(array->dtype);
    /* That leaves float8_e5m2 as "|V1", since numpy.load refuses the "<f1" of numpy.save. */
    const char order = size > 1 || is_saved_as_ordered_bytes(array->dtype) ? '<' : '|';
    char shape[SHAPE_TEXT_SIZE];
    const int text_end =
        TEXT_START + snprintf(header + TEXT_START, NPY_HEADER_SIZE - TEXT_START,
                              "{'descr': '%c%c%zu', 'fortran_order': False, 'shape': %s, }", order,
                              kind, size, array_format_shape(array, shape));
    /* NumPy leaves room for the first extent to grow. Doing the same gives the same file. */
    const int spare =
        array->rank ? GROWTH_DIGITS - snprintf(NULL, 0, "%" PRId64, array->shape[0]) : 0;
    const size_t end = ((size_t)(text_end + spare + 1) / ALIGNMENT + 1) * ALIGNMENT;
    memset(header + text_end, ' ', end - (size_t)text_end);
    header[end - 1] = '\n';
    static const char version_1[VERSION_END] = MAGIC "\x01";
    memcpy(header, version_1, sizeof version_1);
    const uint16_t length = (uint16_t)(end - TEXT_START);
    memcpy(header + VERSION_END, &length, sizeof length);
    return end;
}
