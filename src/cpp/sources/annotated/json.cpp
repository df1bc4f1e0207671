#include "sources/annotated/json.h"

#include <algorithm>
#include <cmath>

#include "base/interrupt.h"
#include "errors/excerpt.h"
#include "io/sniff.h"
#include "io/text.h"
#include "io/typed_number.h"
#include "storage/file.h"
#include "storage/remote.h"

namespace safeio::annotated {
namespace {

/// A number's or a word's own characters, without quotes.
std::string_view token_of(JsonValue& value) {
  constexpr std::string_view kAround = " \t\r\n\"";
  std::string_view token = value.raw_json_token();
  token.remove_prefix(std::min(token.find_first_not_of(kAround), token.size()));
  return token.substr(0, token.find_last_not_of(kAround) + 1);
}

bool add_numbers(JsonValue& value, double farthest, bool inner, std::vector<double>& numbers) {
  bool good = true;
  for (JsonValue item : value.get_array()) {
    if (!inner && is(item, JsonType::array)) {
      good &= add_numbers(item, farthest, true, numbers);
    } else if (const auto number = number_in(item); number && std::abs(*number) <= farthest) {
      numbers.push_back(*number);
    } else {
      good = false;
    }
  }
  return good;
}

}  // namespace

JsonFile::JsonFile(std::string path) : path_(std::move(path)) {
  const File file(path_);
  if (file.size() > simdjson::SIMDJSON_MAXSIZE_BYTES) {
    throw Error(ErrorKind::Limit,
                cat("the file has ", with_commas(file.size()), " bytes, but JSON may have 4 GiB"),
                "split it, and join the parts' sources with safeio.ConcatSource")
        .at({.path = path_});
  }
  std::string block(1 << 16, '\0');
  const std::string_view start(block.data(), file.read_some(0, block.data(), 1024));
  if (const size_t first = decode_start(start).find_first_not_of(" \t\r\n");
      first == std::string::npos || std::ranges::count("{[", decode_start(start)[first]) == 0) {
    throw Error(ErrorKind::Format, cat("expected JSON, but found ", describe(as_bytes(start))))
        .at({.path = path_});
  }
  const Scanning scanning(file);
  TextDecoder decoder(start);
  text_.reserve(file.size() + simdjson::SIMDJSON_PADDING);
  for (uint64_t offset = 0, used = 1; used > 0; offset += used) {
    poll_interrupt();
    used =
        decoder.decode({block.data(), file.read_some(offset, block.data(), block.size())}, text_);
  }
  text_.erase(0, text_.size() - unmarked(text_).size());
  text_.append(simdjson::SIMDJSON_PADDING, ' ');
}

simdjson::ondemand::document& JsonFile::parse() {
  const size_t size = text_.size() - simdjson::SIMDJSON_PADDING;
  return document_.emplace(parser_.iterate(text_.data(), size, text_.size()).value());
}

Error JsonFile::explain(const simdjson::simdjson_error& failure) {
  if (failure.error() == simdjson::MEMALLOC) throw std::bad_alloc();
  const std::string_view text =
      std::string_view(text_).substr(0, text_.find_last_not_of(" \t\r\n") + 1);
  Error error(ErrorKind::Format, cat("the JSON is broken: ", failure.what()),
              "correct the file, or export it again");
  error.where.path = path_;
  if (failure.error() == simdjson::UTF8_ERROR) {
    error.cause = "the JSON is not UTF-8";
    error.hint = "save it as UTF-8";
  } else if (!text.ends_with('}') || failure.error() == simdjson::UNCLOSED_STRING) {
    error.cause = "the JSON is cut short, or has text after its end";
    error.hint = "download or export it again";
    error.fault = Fault::CutShort;
  } else if (const char* at = nullptr;
             document_ && document_->current_location().get(at) == simdjson::SUCCESS) {
    const auto offset = std::min<size_t>(at - text.data(), text.size() - 1);
    const size_t start = offset == 0 ? 0 : text.rfind('\n', offset - 1) + 1;
    error.where.lineno = 1 + std::ranges::count(text.substr(0, start), '\n');
    point_at(error, text.substr(start, text.find_first_of("\r\n", offset) - start), offset - start);
  }
  return error;
}

std::optional<double> number_in(JsonValue& value) {
  if (double number = 0; value.get_double().get(number) == simdjson::SUCCESS) return number;
  const std::string_view token = token_of(value);
  if (token == "true" || token == "false") return token == "true" ? 1 : 0;
  const std::optional<double> number = plain_number<double>(token);
  return number && std::isfinite(*number) ? number : std::nullopt;
}

std::string id_in(JsonValue& value) {
  if (!is(value, JsonType::number)) return std::string(text_in(value));
  const std::string_view token = token_of(value);
  return std::string(token.substr(0, token.size() - (token.ends_with(".0") ? 2 : 0)));
}

std::string_view text_in(JsonValue& value) {
  return is(value, JsonType::string) ? value.get_string().value() : std::string_view();
}

bool numbers_in(JsonValue& value, double farthest, std::vector<double>& numbers) {
  numbers.clear();
  return is(value, JsonType::array) && add_numbers(value, farthest, false, numbers);
}

}  // namespace safeio::annotated
