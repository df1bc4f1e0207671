#include "sources/annotated/object_reader.h"

#include <algorithm>
#include <numeric>

namespace safeio::annotated {
namespace {

using Masks = Selection::Masks;

}  // namespace

AnnotatedSource::ObjectReader::ObjectReader(const AnnotatedSource& source)
    : source_(source),
      data_(*source.data_),
      selection_(source.selection_),
      review_(source.review_),
      images_(&source, source.limits()),
      masks_(&source.selection_, source.limits()),
      decoder_(source.limits()),
      canvas_(source.limits()) {}

void AnnotatedSource::ObjectReader::read(int64_t position, Sample& sample) {
  if (const auto damage = data_.damage.lower_bound(position);
      damage != data_.damage.end() && damage->first == position) {
    throw review_.error(position, damage->second);
  }
  const Annotations::Image& image = data_.images[position];
  sample.values[0].bytes = open_image(position);
  const Size stated = stated_size(image), size = stated.area() > 0 ? stated : upright_;
  for (const Finding& finding : review_.findings(position, size)) {
    if (!finding.mild()) throw review_.error(position, size, finding);
    if (size != stated && !data_.in_fractions())
      sample.notices.push_back(review_.notice(position, size, finding, 1));
  }
  if (const Key key = data_.numeric_keys ? data_.key_of(image) : Key();
      const auto* id = std::get_if<int64_t>(&key)) {
    sample.id = *id;
  }
  sample.frame.reset();
  if (data_.in_fractions()) sample.frame = Frame{1, 1, true};
  if (size == stated) sample.frame = Frame{1.0 * size.width, 1.0 * size.height, false};

  // With no stated size, only the loader knows which way round a turned image is meant.
  const int longer = std::max(size.width, size.height);
  gather(image, size == stated || upright_ == stored_ ? size : Size{longer, longer});
  auto value = sample.values.begin();
  (++value)->bytes = bytes_of(boxes_);
  (++value)->bytes = bytes_of(labels_);
  if (selection_.masks != Masks::None)
    (++value)->bytes = image.mask.size > 0 ? stored_mask(position) : painted_mask(size);
  if (selection_.masks == Masks::Instances) (++value)->bytes = bytes_of(instances_);
  if (selection_.keypoints) (++value)->bytes = bytes_of(keypoints_);
  if (!selection_.flag.empty()) (++value)->bytes = bytes_of(flags_);
}

void AnnotatedSource::ObjectReader::will_need(int64_t position) {
  if (data_.damage.contains(position)) return;
  images_.will_need(position, source_.path_of(position));
  if (const auto mask = data_.images[position].mask; mask.size > 0)
    masks_.will_need(position, std::string(data_.text_of(mask)));
}

Bytes AnnotatedSource::ObjectReader::open_image(int64_t position) {
  const Bytes file = read_named(images_, position, source_.path_of(position), "image");
  stored_ = decoder_.open(file, true).size;
  upright_ = decoder_.size();
  const Size stated = stated_size(data_.images[position]);
  if (stated.area() == 0 || stated == upright_ || stated == stored_) return file;
  throw Error(
      ErrorKind::Schema,
      cat("the annotations are for an image of ", stated.width, "x", stated.height, ", but ",
          source_.path_of(position), " is ", upright_.width, "x", upright_.height),
      "if the image was resized or turned after it was labelled, use the original")
      .at(data_.locate(position));
}

Bytes AnnotatedSource::ObjectReader::stored_mask(int64_t position, bool decode) {
  const std::string path(data_.text_of(data_.images[position].mask));
  const Bytes file = read_named(masks_, position, path, "mask");
  try {
    decoder_.open(file, true);
    if (const Size size = decoder_.size(); size != upright_ && size != stored_) {
      throw Error(ErrorKind::Schema,
                  cat("the mask is ", size.width, "x", size.height, ", but the image ",
                      source_.path_of(position), " is ", upright_.width, "x", upright_.height),
                  "make the mask again at the image's size");
    }
    if (selection_.mask_table.empty() && !decode) return file;
    return canvas_.renumbered(decoder_.decode_labels(), selection_.mask_table, source_.wide_masks_);
  } catch (Error& error) {
    error.at({.path = path});
    throw;
  }
}

Bytes AnnotatedSource::ObjectReader::read_named(WholeFiles& files, int64_t position,
                                                const std::string& path, const char* what) {
  try {
    return files.read(position, path);
  } catch (Error& error) {
    error.at({.path = path});
    if (error.kind != ErrorKind::MissingFile) throw;
    throw Error(
        ErrorKind::MissingFile,
        cat("no such ", what, " as ", data_.locate(position).path.value_or(""), " describes"),
        "restore the file, or remove the sample from the annotations")
        .at(error.where);
  }
}

void AnnotatedSource::ObjectReader::gather(const Annotations::Image& image, Size size) {
  kept_.clear(), boxes_.clear(), labels_.clear();
  instances_.clear(), flags_.clear(), keypoints_.clear();
  const size_t width = selection_.keypoints ? 3 * data_.keypoint_count : 0;
  if (const uint64_t most = source_.limits().record_bytes;
      width * image.objects.size > most / sizeof(float)) {
    throw_past_limit("the image's keypoints take too much memory", "record_bytes", most);
  }
  for (const Object& object : data_.objects_of(image)) {
    const int64_t label = selection_.label_of(object);
    if (label < 0) continue;
    kept_.push_back(&object);
    boxes_.push_back(review_.clamped(object.box, size));
    labels_.push_back(label);
    instances_.push_back(data_.dialect == Annotations::Dialect::Voc ? object.number
                                                                    : std::ssize(kept_));
    flags_.push_back(object.flag ? 1 : 0);
    if (width == 0) continue;
    const auto own =
        std::span(data_.keypoints).subspan(object.keypoints.start, object.keypoints.size);
    keypoints_.insert(keypoints_.end(), own.begin(), own.end());
    keypoints_.resize(kept_.size() * width);
  }
}

// Where objects overlap, the one with the smaller box shows.
Bytes AnnotatedSource::ObjectReader::painted_mask(Size size) {
  const bool classes = selection_.masks == Masks::Classes;
  if (!classes && kept_.size() > UINT16_MAX)
    throw Error(ErrorKind::Schema, "the image has more objects than a 16-bit mask can number");
  order_.resize(kept_.size());
  std::iota(order_.begin(), order_.end(), 0);
  std::ranges::stable_sort(order_, std::greater(), [&](size_t row) {
    return (boxes_[row][2] - boxes_[row][0]) * (boxes_[row][3] - boxes_[row][1]);
  });
  canvas_.clear(size, source_.wide_masks_, classes ? selection_.background : 0);
  for (const size_t row : order_) {
    canvas_.paint(data_, *kept_[row], static_cast<uint16_t>((classes ? labels_ : instances_)[row]));
  }
  return canvas_.finish();
}

}  // namespace safeio::annotated
