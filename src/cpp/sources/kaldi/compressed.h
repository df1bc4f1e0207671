#pragma once

#include "sources/kaldi/array.h"

namespace safeio::kaldi {

/// The types CM, CM2 and CM3.
enum class Compression { ByColumn, TwoBytes, OneByte };

/// Reads a compressed matrix from just after its type, into the very floats that Kaldi gives.
Form read_compressed(Cursor& cursor, Compression compression, Values* values);

}  // namespace safeio::kaldi
