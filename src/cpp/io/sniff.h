#pragma once

#include <string>
#include <string_view>

#include "base/bytes.h"

namespace safeio {

/// What the first bytes of a file or record show it to be, such as "a PNG image". Empty if they
/// have no known signature.
std::string_view known_kind(Bytes start);

/// `known_kind`, or else the best description that can be given. For messages.
std::string describe(Bytes start);

}  // namespace safeio
