// Vtable slots, which lead into a chain when the function's entry cannot.
#ifndef TL_HOOK_SLOTS_H
#define TL_HOOK_SLOTS_H

#include "hook/chain.h"

TALON_BEGIN

/// Finds which of the class `descriptor` and its ancestors implements `method`, and with what. `implementation` is 0
/// if the optimiser deleted it.
talon_status tl_slots_find_owner(tl_address descriptor, tl_address method, tl_address *owner,
                                 tl_address *implementation, talon_error *TALON_NULLABLE error);

/// Describes the slots of `owner`'s implementation of `method`, which the class `method_owner` declares.
talon_status tl_slots_describe(tl_address owner, tl_address method_owner, tl_address method, tl_slots *slots,
                               talon_error *TALON_NULLABLE error);

/// Queues the stores that lead the chain's slots to its head, or back to the function. `is_settled` says whether there
/// were none to queue and no class was being initialised.
talon_status tl_slots_queue(const tl_chain *chain, bool is_hooked, tl_transaction *transaction, bool *is_settled,
                            talon_error *TALON_NULLABLE error);

TALON_END

#endif
