/* A row from outside the library: checked, then copied. */
#ifndef SAMEBITS_RUNTIME_PLUGINS_PLUGIN_ROW_H
#define SAMEBITS_RUNTIME_PLUGINS_PLUGIN_ROW_H

#include "runtime/draft.h"
#include "runtime/error.h"
#include "runtime/plugins/arena.h"

/* Refuses a null pointer and what is not printable ASCII, in the name of `subject`'s `field`. */
SamebitsStatus text_check(const char *subject, const char *field, const char *text);

/* The copy points only into `arena` and to the library's own options. */
SamebitsStatus row_adopt(const SamebitsRow *given, Arena *arena, const SamebitsRow **copy,
                         const Kind **kind);

/* Rows may name each other, so this waits until a plugin has added all of its own. */
SamebitsStatus row_check_references(const SamebitsRow *row, Registry *draft);

/* ---- For a Kind's adopt_row ---- */

#define REFUSE_ROW(...) FAIL(SAMEBITS_ERROR_VALUE, __VA_ARGS__)

/* What a field may hold besides its words. */
enum { OR_EMPTY = 1, OR_NUMBER = 2 };

/* `words` lists those that the field may have, with spaces between them. */
SamebitsStatus row_check_word(const SamebitsRow *row, const char *field, const char *word,
                              const char *words, int others);

SamebitsStatus row_check_count(const SamebitsRow *row, const char *field, int count, int least,
                               int most);

#endif
