#include "errors/check_hdf5.h"

#include <hdf5.h>

#include <array>
#include <new>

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

}  // namespace

void throw_hdf5_error(std::string_view call) {
  std::vector<HDF5Frame> stack = take_stack();
  for (const HDF5Frame& frame : stack) {
    if (frame.description.find("memory allocation failed") != std::string::npos)
      throw std::bad_alloc();
  }
  const std::string cause = stack.empty() ? "it gave no reason" : stack.back().description;
  Error error(ErrorKind::HDF5, cat(cause, " (from HDF5's ", call.substr(0, call.find('(')), ")"));
  error.stack = std::move(stack);
  throw std::move(error);
}

}  // namespace safeio
