#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <sstream>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace safeio {

/// One kind for each Python exception class. `Internal` is a bug of ours, never the input's.
enum class ErrorKind {
  Internal,
  Config,
  Storage,
  MissingFile,
  Format,
  Decode,
  Schema,
  Limit,
  OpenCV,
  HDF5,
  Data  ///< From the user's own Python code.
};

/// The causes that some caller acts on. Code tests these, and never the words of a message.
enum class Fault { Other, CutShort };

/// A record's own id: none, a number or a name.
using Key = std::variant<std::monostate, int64_t, std::string>;

/// Where in the user's data something is. Unset members don't apply.
struct Location {
  std::optional<std::string> path;
  std::optional<int64_t> record;
  Key key;
  std::optional<uint64_t> offset;
  std::optional<int64_t> lineno;
  std::optional<int64_t> colno;
  std::optional<std::string> dataset;
};

/// The members of a cv::Exception.
struct OpenCVDetails {
  int code = 0;
  int line = 0;
  std::string err, file, func, msg, what;
};

/// One frame of HDF5's error stack.
struct HDF5Frame {
  std::string file;
  int line = 0;
  std::string func, major, minor, description;
};

/// The one exception type of the core. It is a value, so it crosses threads with all its fields.
struct Error : std::exception {
  Error(ErrorKind kind, std::string cause, std::string hint = {});

  [[nodiscard]] const char* what() const noexcept override { return cause.c_str(); }

  /// Fills in what is not yet known of the location; inner code knows best.
  Error& at(const Location& outer) &;
  Error&& at(const Location& outer) && { return std::move(at(outer)); }

  /// Whether the fault lies in one sample, so that loading can go on without it.
  [[nodiscard]] bool skippable() const;

  ErrorKind kind;
  Fault fault = Fault::Other;
  std::string cause;    ///< The root cause, in lower case, with no location.
  std::string hint;     ///< What to do about it.
  std::string excerpt;  ///< Lines of the input to show under the location.
  Location where;
  int error_number = 0;
  OpenCVDetails opencv;
  std::vector<HDF5Frame> stack;
  std::shared_ptr<void> origin;  ///< The Python exception behind it, which only the bindings know.
};

/// Something that loads but that the user should know. Each topic becomes one warning a source.
struct Notice {
  std::string topic;
  std::string message;
};

/// Joins its arguments as `<<` prints them.
template <class... Parts>
[[gnu::cold, gnu::noinline]] std::string cat(const Parts&... parts) {
  std::ostringstream out;
  out.imbue(std::locale::classic());
  (out << ... << parts);
  return out.str();
}

/// 1234567 as "1,234,567".
std::string with_commas(uint64_t number);

/// Text from a user's file, in quotes and cut to a length that suits a message.
std::string quote(std::string_view text);

}  // namespace safeio
