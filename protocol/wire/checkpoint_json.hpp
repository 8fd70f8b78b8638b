#pragma once

#include "protocol/base/json_fields.hpp"
#include "protocol/base/json_tree.hpp"
#include "protocol/wire/documents.hpp"

// The JSON about checkpoints that the wire and the record share. The readers throw `JsonError`.
namespace holdfast {

Json json_of(const CheckpointPlace& place);
Json json_of(const CheckpointTerms& terms);

CheckpointPlace read_checkpoint_place(const JsonFields& json);
CheckpointTerms read_checkpoint_terms(const JsonFields& json);
/// A count that is absent is 0, except for `names`.
Restored read_restored(const JsonFields& json);

} // namespace holdfast
