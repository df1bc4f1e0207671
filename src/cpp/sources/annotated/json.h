#pragma once

#include <simdjson.h>

#include <optional>
#include <string>
#include <vector>

#include "errors/error.h"

namespace safeio::annotated {

using JsonValue = simdjson::ondemand::value;
using JsonObject = simdjson::ondemand::object;
using JsonType = simdjson::ondemand::json_type;

/// A JSON file in memory, to be read once from front to back. Broken syntax is thrown as
/// simdjson's own exception, for `explain`.
class JsonFile {
 public:
  explicit JsonFile(std::string path);

  simdjson::ondemand::document& parse();

  /// The error for broken syntax, with the place that reading had come to.
  [[nodiscard]] Error explain(const simdjson::simdjson_error& failure);

 private:
  std::string path_, text_;
  simdjson::ondemand::parser parser_;
  std::optional<simdjson::ondemand::document> document_;
};

inline bool is(JsonValue& value, JsonType type) {
  JsonType found = JsonType::null;
  return value.type().get(found) == simdjson::SUCCESS && found == type;
}

/// A finite number, which may be in quotes, or true or false. Nothing if it is anything else.
std::optional<double> number_in(JsonValue& value);

/// An id as text, the same for 7, 7.0 and "7". Empty if it is neither a number nor a string.
std::string id_in(JsonValue& value);

/// Empty unless it is a string.
std::string_view text_in(JsonValue& value);

/// Reads a list of numbers, or of short lists of them such as [[x, y], [x, y]]. False if it holds
/// anything else, or a number that is farther from 0 than `farthest`.
bool numbers_in(JsonValue& value, double farthest, std::vector<double>& numbers);

}  // namespace safeio::annotated
