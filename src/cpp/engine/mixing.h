#pragma once

#include "engine/batch.h"

namespace safeio {

/// Writes a label, which is a class's number or has a share for each class, as such shares.
void write_shares(const Field& field, Bytes stored, std::span<float> shares);

/// MixUp or CutMix of a batch's first `rows`: each takes from the one before, and the first from
/// the last.
void mix_rows(const Pipeline& pipeline, BatchDraft& draft, size_t rows, Rng rng);

}  // namespace safeio
