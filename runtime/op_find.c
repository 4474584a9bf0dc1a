/* Finding an op by its name, or else the name that the caller may have meant. */
#include "runtime/error.h"
#include "runtime/registry.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

/* Ops that other libraries have and we lack. Whoever types one has not misspelt one of ours. */
static const char *const lacking_ops[] = {
    "acos",     "asin", "atanh", "celu",  "corr", "cosh",         "cov",    "cumprod", "elu",
    "erfc",     "exp2", "glu",   "log10", "log2", "logcumsumexp", "median", "mode",    "percentile",
    "quantile", "relu", "selu",  "sign",  "sinc", "sinh",         "sort",   "sub",     "tan",
};

static bool is_lacking(const char *typed) {
    const char *stem = strncasecmp(typed, "nan", 3) == 0 ? typed + 3 : typed;
    for (size_t i = 0; i < sizeof lacking_ops / sizeof *lacking_ops; i++)
        if (strcasecmp(stem, lacking_ops[i]) == 0)
            return true;
    return false;
}

/* The letters to add, drop, change or swap with a neighbour, ignoring the case of `typed`. */
static int edit_distance(const char *typed, const char *name) {
    int rows = (int)strnlen(typed, MAX_NAME), columns = (int)strnlen(name, MAX_NAME);
    uint8_t cost[MAX_NAME + 1][MAX_NAME + 1] = {{0}};
    for (int i = 0; i <= rows; i++)
        for (int j = 0; j <= columns; j++) {
            int64_t best = i + j;
            if (i > 0 && j > 0) {
                best = cost[i - 1][j - 1] + (tolower((unsigned char)typed[i - 1]) != name[j - 1]);
                best = smaller(best, smaller(cost[i - 1][j], cost[i][j - 1]) + 1);
            }
            if (i > 1 && j > 1 && typed[i - 1] == name[j - 2] && typed[i - 2] == name[j - 1])
                best = smaller(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = (uint8_t)best;
        }
    return cost[rows][columns];
}

/* NULL if nothing is near. Another library's name for an op counts as near. */
static const char *nearest_name(const char *typed) {
    const char *nearest = NULL;
    /* Two changes to a short name give another word, such as mean for median. */
    int least = strnlen(typed, MAX_NAME) < 8 ? 2 : 3;
    const SamebitsOp *op;
    for (int i = 0; (op = samebits_op_at(i)); i++) {
        const SamebitsRow *row = op->row;
        if (*typed && (strcmp(typed, row->onnx) == 0 || strcmp(typed, row->numpy) == 0 ||
                       strcmp(typed, row->pytorch) == 0))
            return row->name;
        int distance = edit_distance(typed, row->name);
        if (distance < least) {
            least = distance;
            nearest = row->name;
        }
    }
    return nearest;
}

const SamebitsOp *samebits_op_find(const char *name) {
    if (!name) {
        error_set("samebits_op_find", "the name is a null pointer; wanted text");
        return NULL;
    }
    const SamebitsOp *op = registry_find_op(name);
    if (op)
        return op;
    error_set("unknown op", "'%.*s'; ", MAX_NAME, name);
    const char *nearest = is_lacking(name) ? NULL : nearest_name(name);
    if (nearest) {
        error_append("did you mean '%s'?", nearest);
        return NULL;
    }
    for (int i = 0; (op = samebits_op_at(i)); i++)
        error_append("%s%s", i ? ", " : "samebits has no such op. It has ", op->row->name);
    return NULL;
}
