#include "errors/check_hdf5.h"

#include <hdf5.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <new>
#include <system_error>

namespace safeio {
namespace {

struct Walk {
  std::vector<HDF5Frame> frames;
  std::vector<std::pair<hid_t, hid_t>> codes;
};

herr_t keep_frame(unsigned /*number*/, const H5E_error2_t* frame, void* data) noexcept {
  const auto text = [](const char* value) { return std::string(value != nullptr ? value : ""); };
  try {
    auto& walk = *static_cast<Walk*>(data);
    walk.frames.push_back({.file = text(frame->file_name),
                           .line = static_cast<int>(frame->line),
                           .func = text(frame->func_name),
                           .description = text(frame->desc)});
    walk.codes.emplace_back(frame->maj_num, frame->min_num);
    return 0;
  } catch (const std::bad_alloc&) {
    return -1;
  }
}

std::string message_of(hid_t code) {
  std::array<char, 256> text{};
  return H5Eget_msg(code, nullptr, text.data(), text.size()) > 0 ? text.data() : "";
}

/// The frames, from the call that failed inwards.
std::vector<HDF5Frame> take_stack() {
  Walk walk;
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_DOWNWARD, keep_frame, &walk);
  for (size_t i = 0; i < walk.codes.size(); ++i) {
    walk.frames[i].major = message_of(walk.codes[i].first);
    walk.frames[i].minor = message_of(walk.codes[i].second);
  }
  H5Eclear2(H5E_DEFAULT);
  return std::move(walk.frames);
}

/// The number that follows the last `label` in a frame's description, or 0.
uint64_t number_after(std::string_view text, std::string_view label) {
  uint64_t number = 0;
  if (const size_t at = text.rfind(label); at != std::string_view::npos)
    std::from_chars(text.data() + at + label.size(), text.data() + text.size(), number);
  return number;
}

std::optional<Error> recognize(std::string_view text) {
  const auto says = [&](std::string_view part) { return text.find(part) != std::string::npos; };
  const auto error_number = static_cast<int>(number_after(text, "errno = "));
  if (error_number == ENOMEM || says("memory allocation failed")) throw std::bad_alloc();
  if (says("truncated file")) {
    const uint64_t size = number_after(text, ": eof = ") + number_after(text, "base_addr = ");
    Error error(ErrorKind::Format,
                cat("the HDF5 file is cut short: it has ", with_commas(size), " of its ",
                    with_commas(number_after(text, "stored_eof = ")), " bytes"),
                "copy or download it again; if its writer was killed, write it again");
    error.fault = Fault::CutShort;
    return error;
  }
  if (says("unable to lock file") && error_number == EWOULDBLOCK) {
    return Error(ErrorKind::HDF5, "the file is locked by a program that has it open for writing",
                 "close it there first; that may be an h5py.File in this very process");
  }
  if (says("unable to lock file") || says("file locking disabled")) {
    return Error(ErrorKind::HDF5, "this file system does not let HDF5 lock the file",
                 "set HDF5_USE_FILE_LOCKING=FALSE in the environment");
  }
  if (says("already open for write")) {
    return Error(ErrorKind::HDF5, "the file is marked as open for writing",
                 "close it in its writer; if that was killed, run `h5clear -s` on a copy");
  }
  if (says("bad version number") || says("bad superblock version")) {
    return Error(ErrorKind::HDF5,
                 cat("the file is damaged, or in a format too new for HDF5 ", H5_VERS_MAJOR, ".",
                     H5_VERS_MINOR, ", which safeio was built with: ", text),
                 "write it without libver=\"latest\", or build safeio with a newer HDF5");
  }
  if (error_number == 0 || error_number == ENOENT) return std::nullopt;
  Error error(ErrorKind::Storage,
              "cannot read the file: " + std::generic_category().message(error_number));
  error.error_number = error_number;
  return error;
}

}  // namespace

void throw_hdf5_error(std::string_view call) {
  std::vector<HDF5Frame> stack = take_stack();
  std::optional<Error> error;
  for (const HDF5Frame& frame : stack) {
    if (!error) error = recognize(frame.description);
  }
  if (!error) {
    const std::string cause = stack.empty() ? "it gave no reason" : stack.back().description;
    error.emplace(ErrorKind::HDF5,
                  cat(cause, " (from HDF5's ", call.substr(0, call.find('(')), ")"));
    if (cause.starts_with("too many links")) error->fault = Fault::TooManyLinks;
  }
  error->stack = std::move(stack);
  throw *std::move(error);
}

}  // namespace safeio
