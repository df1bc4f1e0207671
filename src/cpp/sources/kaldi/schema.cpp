#include "sources/kaldi/schema.h"

#include <algorithm>

namespace safeio::kaldi {
namespace {

constexpr size_t kVoters = 32, kMostNames = 4096;

bool alike(const Part& one, const Part& other) {
  return one.name == other.name && one.form.matrix == other.form.matrix &&
         one.form.cols == other.form.cols && one.form.dtype == other.form.dtype;
}

std::string describe_form(const Form& form) {
  const char* type = form.dtype == kInt32     ? "integers"
                     : form.dtype == kFloat64 ? "doubles"
                                              : "floats";
  return form.matrix ? cat("a matrix of ", type, " with ", form.cols, " columns")
                     : cat("a vector of ", type);
}

}  // namespace

void Schema::add(const Object& object) {
  for (const Part& part : object.parts) {
    if (!is_field(part) || rows_.size() == kMostNames) continue;
    std::optional<int64_t>& rows = rows_.try_emplace(part.name, part.form.rows).first->second;
    if (rows != part.form.rows) rows.reset();
  }
  if (voters_.size() == kVoters) return;
  Object voter = object;
  std::erase_if(voter.parts, [&](const Part& part) { return !is_field(part); });
  // An empty array doesn't show how wide the others are.
  if (std::ranges::all_of(voter.parts, [](const Part& part) { return part.form.rows == 0; })) {
    empty_ = std::move(voter);
  } else {
    voters_.push_back(std::move(voter));
  }
}

bool Schema::settled() const {
  return voters_.size() == kVoters &&
         std::ranges::none_of(rows_, [](const auto& entry) { return entry.second.has_value(); });
}

std::optional<Object> Schema::usual() const {
  if (voters_.empty()) return empty_;
  return std::ranges::max(voters_, {}, [&](const Object& candidate) {
    return std::ranges::count_if(voters_, [&](const Object& voter) {
      return std::ranges::equal(voter.parts, candidate.parts, alike);
    });
  });
}

std::optional<int64_t> Schema::constant_rows(const std::string& name) const {
  const auto found = rows_.find(name);
  return found == rows_.end() ? std::nullopt : found->second;
}

void conform(Form form, const Form& usual, Values& values) {
  if (form.rows == 0) return;
  if (form.text && !form.matrix && usual.matrix) form = {form.dtype, true, true, 1, form.rows};
  const bool widens = form.dtype == kFloat32 && usual.dtype == kFloat64;
  if (form.matrix != usual.matrix || form.cols != usual.cols ||
      (form.dtype != usual.dtype && !widens)) {
    throw Error(
        ErrorKind::Schema,
        cat("this is ", describe_form(form), ", but the others hold ", describe_form(usual)),
        "the entries of a table must differ only in their length");
  }
  if (!widens) return;
  values.keep();
  const size_t count = values.bytes.size() / sizeof(float);
  auto* bytes = values.allocate<uint8_t>(count * sizeof(double));
  for (size_t i = count; i-- > 0;) {
    const double wide = load<float>(bytes + i * sizeof(float));
    std::memcpy(bytes + i * sizeof wide, &wide, sizeof wide);
  }
}

}  // namespace safeio::kaldi
