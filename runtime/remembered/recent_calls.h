/* Recent calls, kept bound and planned. One with the same outline only has its addresses checked,
 * and put in the place of the earlier call's.
 *
 * Nothing outdates an entry: no op or runner is ever replaced, and refusals are not kept. */
#ifndef SAMEBITS_RUNTIME_REMEMBERED_RECENT_CALLS_H
#define SAMEBITS_RUNTIME_REMEMBERED_RECENT_CALLS_H

#include "runtime/remembered/outline.h"

enum { RECENT_CALL_COUNT = 16 }; /* on each shelf */

/* Has the same effect, status and message as call_afresh. */
SamebitsStatus recent_calls_run(const Request *request);

#endif
