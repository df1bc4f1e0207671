#include "base/limits.h"

#include "errors/error.h"

namespace safeio {

void throw_past_limit(std::string_view what, std::string_view option, uint64_t limit) {
  throw Error(ErrorKind::Limit, cat(what, ", past the limit of ", with_commas(limit)),
              cat("if that is real, pass limits=safeio.Limits(", option, "=...)"));
}

}  // namespace safeio
