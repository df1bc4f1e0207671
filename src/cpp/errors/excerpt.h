#pragma once

#include <string_view>

#include "errors/error.h"

namespace safeio {

/// Gives `error` the column of the byte `at` in `line`, counted in UTF-8 characters, and an
/// excerpt that shows that part of the line above a caret.
void point_at(Error& error, std::string_view line, size_t at);

}  // namespace safeio
