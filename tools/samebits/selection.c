#include "selection.h"

#include "dtype.h"
#include "report.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *op_name_at(int32_t index) {
    const SamebitsRow *row = samebits_op_row(samebits_op_at(index));
    return row ? row->name : NULL;
}

static void add_index(Selection *selection, int32_t index) {
    for (int32_t i = 0; i < selection->count; i++)
        if (selection->indices[i] == index)
            return;
    if (selection->count < SELECTION_CAPACITY)
        selection->indices[selection->count++] = index;
}

static int32_t find_name(NameAt *name_at, const char *name) {
    for (int32_t i = 0; name_at(i); i++)
        if (strcmp(name_at(i), name) == 0)
            return i;
    return -1;
}

/* `respell`, or NULL, turns what was typed into a name of the list. */
static bool add_names(Selection *selection, const char *command, const char *noun, NameAt *name_at,
                      const char *(*respell)(const char *typed), const char *names) {
    for (const char *name = names;; name++) {
        const size_t length = strcspn(name, ",");
        char typed[256];
        (void)snprintf(typed, sizeof typed, "%.*s", (int)length, name);
        const int32_t index = find_name(name_at, respell ? respell(typed) : typed);
        if (index < 0) {
            char known[1024] = "";
            size_t used = 0;
            for (int32_t i = 0; name_at(i) && used < sizeof known; i++)
                used += (size_t)snprintf(known + used, sizeof known - used, " %s", name_at(i));
            report_usage(command, "no %s is named '%.*s'; there are:%s", noun, (int)length, name,
                         known);
            return false;
        }
        add_index(selection, index);
        name += length;
        if (*name == '\0')
            return true;
    }
}

bool selection_add(Selection *selection, const char *command, const char *noun, NameAt *name_at,
                   const char *names) {
    return add_names(selection, command, noun, name_at, NULL, names);
}

bool selection_add_dtypes(Selection *selection, const char *command, const char *names) {
    return add_names(selection, command, "type", dtype_name_at, dtype_standard_name, names);
}

void selection_add_all(Selection *selection, NameAt *name_at) {
    for (int32_t i = 0; name_at(i); i++)
        add_index(selection, i);
}

bool parse_count(const char *command, const char *flag, const char *text, int64_t least,
                 int64_t most, int64_t *count) {
    char *end = NULL;
    errno = 0;
    *count = strtoll(text, &end, 10);
    if (errno == 0 && end != text && *end == '\0' && *count >= least && *count <= most)
        return true;
    report_usage(command, "%s wants a whole number from %" PRId64 " to %" PRId64 ", got '%s'", flag,
                 least, most, text);
    return false;
}

bool parse_device(const char *command, const char *text) {
    if (strcmp(text, "cpu") == 0 || strcmp(text, "cuda") == 0)
        return true;
    report_usage(command, "--device wants cpu or cuda, got '%s'", text);
    return false;
}
