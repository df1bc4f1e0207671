#include "errors/error.h"

#include <utility>

namespace safeio {

Error::Error(ErrorKind kind, std::string cause, std::string hint)
    : kind(kind), cause(std::move(cause)), hint(std::move(hint)) {}

Error& Error::at(const Location& outer) & {
  if (!where.path) where.path = outer.path;
  if (!where.record) where.record = outer.record;
  if (where.key.index() == 0) where.key = outer.key;
  if (!where.offset) where.offset = outer.offset;
  if (!where.lineno) where.lineno = outer.lineno;
  if (!where.colno) where.colno = outer.colno;
  if (!where.dataset) where.dataset = outer.dataset;
  return *this;
}

bool Error::skippable() const {
  return kind != ErrorKind::Internal && kind != ErrorKind::Config && kind != ErrorKind::Storage;
}

std::string with_commas(uint64_t number) {
  std::string text = std::to_string(number);
  for (size_t end = text.size(); end > 3; end -= 3) text.insert(end - 3, ",");
  return text;
}

std::string quote(std::string_view text) {
  constexpr size_t kLongest = 60;
  return cat("'", text.substr(0, kLongest), text.size() > kLongest ? "...'" : "'");
}

}  // namespace safeio
