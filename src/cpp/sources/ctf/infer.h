#pragma once

#include <string>
#include <vector>

#include "base/limits.h"
#include "sources/ctf/syntax.h"

namespace safeio::ctf {

/// The streams that a file appears to hold. It goes by the majority, so that a bad line is then
/// reported instead of being taken for the rule. A sparse stream's size is its top index plus one.
std::vector<Stream> infer_streams(const std::string& path, const Limits& limits);

}  // namespace safeio::ctf
