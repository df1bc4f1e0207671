#include "sources/annotated/annotated_source.h"

#include <algorithm>
#include <utility>

#include "base/interrupt.h"
#include "sources/annotated/object_reader.h"
#include "storage/remote.h"
#include "storage/storage.h"

namespace safeio::annotated {

using Masks = Selection::Masks;

AnnotatedSource::AnnotatedSource(std::shared_ptr<const Annotations> data, std::string root,
                                 bool base_names, Selection selection, const Limits& limits,
                                 std::string access)
    : Source(limits),
      data_(std::move(data)),
      root_(std::move(root)),
      access_(std::move(access)),
      base_names_(base_names),
      selection_(std::move(selection)) {
  if (!root_.ends_with('/')) root_ += '/';
  const auto wide = [](auto value) { return std::cmp_greater(value, UINT8_MAX); };
  wide_masks_ = selection_.masks == Masks::Classes
                    ? wide(selection_.background) || std::ranges::any_of(selection_.labels, wide)
                    : std::ranges::any_of(data_->images, wide,
                                          [](const auto& image) { return image.objects.size; });
  add_fields();
  add_notices();
}

void AnnotatedSource::add_fields() {
  constexpr int64_t kAny = Field::kVarying;
  fields_ = {
      {"data", kUInt8, {kAny}, true}, {"boxes", kFloat32, {kAny, 4}}, {"labels", kInt64, {kAny}}};
  if (selection_.masks != Masks::None) fields_.push_back({"mask", kUInt8, {kAny}, true});
  if (selection_.masks == Masks::Instances) fields_.push_back({"instances", kInt64, {kAny}});
  if (selection_.keypoints)
    fields_.push_back(
        {"keypoints", kFloat32, {kAny, static_cast<int64_t>(data_->keypoint_count), 3}});
  if (!selection_.flag.empty()) fields_.push_back({selection_.flag, kInt64, {kAny}});
}

void AnnotatedSource::add_notices() {
  struct Tally {
    int64_t position;
    Finding first;
    size_t count;
  };
  std::map<Finding::Kind, Tally> tallies;
  for (int64_t position = 0; position < size(); ++position) {
    const Size stated = stated_size(data_->images[position]);
    if (stated.area() == 0 && !data_->in_fractions()) continue;
    for (const Finding& finding : review_.findings(position, stated)) {
      if (finding.mild())
        ++tallies.try_emplace(finding.kind, Tally{position, finding, 0}).first->second.count;
    }
  }
  for (const auto& [kind, tally] : tallies) {
    notices_.push_back(review_.notice(tally.position, stated_size(data_->images[tally.position]),
                                      tally.first, tally.count));
  }
  if (const size_t count = data_->strays.size(); count > 0) {
    notices_.push_back(
        {"stray annotations",
         cat("in ", data_->path, ", ", data_->strays[0].cause, ", so it is left out",
             count > 1 ? cat(", with ", with_commas(count - 1), " more like it") : "")});
  }
}

std::vector<Error> AnnotatedSource::audit() const {
  std::vector<Error> errors;
  errors.reserve(data_->strays.size());
  for (const Annotations::Damage& stray : data_->strays) errors.push_back(review_.error(-1, stray));
  ObjectReader reader(*this);
  for (int64_t position = 0; position < size(); ++position) {
    poll_interrupt();
    const Annotations::Image& image = data_->images[position];
    bool failed = false;  // Whether the error that a read gives has been passed over.
    const auto add = [&](Error error) {
      if (std::exchange(failed, true)) errors.push_back(std::move(error.at(locate(position))));
    };
    const auto [first, last] = data_->damage.equal_range(position);
    for (auto damage = first; damage != last; ++damage)
      add(review_.error(position, damage->second));

    Size size = stated_size(image);
    const bool unsized = size.area() == 0 && !data_->in_fractions();
    const auto grave = [](const Finding& finding) { return !finding.mild(); };
    bool opened = false;
    try {
      if (image.name.size > 0 && (failed || unsized || image.mask.size > 0 ||
                                  std::ranges::any_of(review_.findings(position, size), grave))) {
        reader.open_image(position);
        opened = true;
        if (unsized) size = reader.upright();
      }
    } catch (const Error& error) {
      if (!error.skippable()) throw;
      add(error);
    }
    for (const Finding& finding : review_.findings(position, size)) {
      const Error error = review_.error(position, size, finding);
      finding.mild() ? errors.push_back(error) : add(error);
    }
    try {
      if (!opened || image.mask.size == 0) continue;
      reader.stored_mask(position);
      failed = true;
      reader.stored_mask(position, true);
    } catch (const Error& error) {
      if (!error.skippable()) throw;
      add(error);
    }
  }
  return errors;
}

std::string AnnotatedSource::path_of(int64_t position) const {
  std::string_view name = data_->text_of(data_->images[position].name);
  if (base_names_) name.remove_prefix(name.rfind('/') + 1);
  return path_from(root_, name, access_);
}

std::unique_ptr<Reader> AnnotatedSource::reader() const {
  return std::make_unique<ObjectReader>(*this);
}

Location AnnotatedSource::locate(int64_t position) const {
  Location where = data_->locate(position);
  if (data_->images[position].name.size > 0) where.path = path_of(position);
  return where;
}

}  // namespace safeio::annotated
