#include "sources/annotated/coco.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "base/interrupt.h"
#include "io/decimal.h"
#include "sources/annotated/coco_masks.h"
#include "sources/annotated/json.h"

namespace safeio::annotated {
namespace {

constexpr const char* kCorrectIt = "correct the annotation, or remove it";

/// Numbers ids in the order in which they are met, since the file's lists come in any order.
class Ids {
 public:
  int32_t number(const std::string& id) {
    const auto [entry, is_new] = numbers_.try_emplace(id, static_cast<int32_t>(ids_.size()));
    if (is_new) ids_.push_back({&entry->first, -1});
    return entry->second;
  }
  [[nodiscard]] const std::string& text(int32_t number) const { return *ids_[number].first; }
  /// The place of what has the id, or -1.
  int64_t& place(int32_t number) { return ids_[number].second; }

 private:
  std::unordered_map<std::string, int32_t> numbers_;
  std::vector<std::pair<const std::string*, int64_t>> ids_;
};

class CocoReader {
 public:
  CocoReader(const std::string& path, Wanted wanted) : wanted_(wanted) {
    data_.path = path;
    data_.numeric_keys = true;
  }

  Coco read() {
    {
      JsonFile file(data_.path);
      try {
        read_lists(file.parse());
      } catch (const simdjson::simdjson_error& failure) {
        throw file.explain(failure);
      }
    }
    join();
    data_.shapes.shrink_to_fit();
    return std::move(coco_);
  }

 private:
  [[noreturn]] void refuse(std::string cause, std::string hint) const {
    throw Error(ErrorKind::Format, std::move(cause), std::move(hint)).at({.path = data_.path});
  }

  void read_lists(simdjson::ondemand::document& document) {
    const char* hint =
        R"(a COCO file is {"images": [...], "annotations": [...], "categories": [...]})";
    if (document.type() != JsonType::object)
      refuse("the JSON is a list, as a detector's results are, and no data set", hint);
    bool has_images = false;
    for (auto field : document.get_object()) {
      const std::string key(field.unescaped_key().value());
      const auto read_one = key == "images"        ? &CocoReader::read_image
                            : key == "annotations" ? &CocoReader::read_annotation
                            : key == "categories"  ? &CocoReader::read_category
                                                   : nullptr;
      JsonValue list = field.value();
      if (read_one == nullptr || is(list, JsonType::null)) continue;
      if (!is(list, JsonType::array)) refuse(cat(quote(key), " is not a list"), hint);
      has_images |= key == "images";
      int64_t place = 0;
      for (JsonValue item : list.get_array()) {
        if (!is(item, JsonType::object)) refuse(cat(key, "[", place, "] is not an object"), hint);
        if (place % 1024 == 0) poll_interrupt();
        (this->*read_one)(item.get_object(), place++);
      }
    }
    if (!has_images) refuse(R"(the JSON has no "images")", hint);
    if (document.current_location().error() == simdjson::SUCCESS)
      refuse("the JSON has text after its end", "if files were joined, open each for itself");
  }

  void read_category(JsonObject entry, int64_t place) {
    std::string id, name;
    for (auto field : entry) {
      const std::string_view key = field.unescaped_key();
      JsonValue value = field.value();
      if (key == "id") id = id_in(value);
      if (key == "name") name = id_in(value);
    }
    Coco::Category category{0, name.empty() ? id : name};
    if (!parse_integer(id, category.id))
      refuse(cat("categories[", place, "] has no whole number for its id"), "give it one");
    int64_t& known = categories_.place(categories_.number(id));
    if (known < 0) {
      known = std::ssize(coco_.categories);
      coco_.categories.push_back(category);
    } else if (coco_.categories[known].name != category.name) {
      refuse(cat("the categories ", quote(coco_.categories[known].name), " and ", quote(name),
                 " both have the id ", id),
             "give each an id of its own");
    }
  }

  void read_image(JsonObject entry, int64_t place) {
    std::string id, name, url;
    std::array<double, 2> size{};
    for (auto field : entry) {
      const std::string_view key = field.unescaped_key();
      JsonValue value = field.value();
      if (key == "id") id = id_in(value);
      if (key == "file_name") name = text_in(value);
      if (key == "coco_url") url = text_in(value);
      if (key == "width" || key == "height")
        size[key == "width" ? 0 : 1] = std::clamp(number_in(value).value_or(0), 0.0, kFarthest);
    }
    // LVIS names its images only so: http://images.cocodataset.org/val2017/000000397133.jpg
    if (name.empty()) name = url.substr(url.rfind('/', url.rfind('/') - 1) + 1);
    std::ranges::replace(name, '\\', '/');
    Annotations::Image& image = data_.add_image(name, id);
    image.width = static_cast<int64_t>(size[0]);
    image.height = static_cast<int64_t>(size[1]);
    int64_t number = 0;
    data_.numeric_keys &= id.empty() || (parse_integer(id, number) && std::to_string(number) == id);
    if (id.empty() || name.empty() || name.find('\0') != std::string::npos) {
      data_.add_damage({cat("images[", place, "] has no ", id.empty() ? "id" : "file_name"),
                        "give it one, or remove the image"});
    }
    if (id.empty()) return;
    int64_t& first = images_.place(images_.number(id));
    if (first < 0) {
      first = data_.size() - 1;
      return;
    }
    const Annotations::Damage twice{
        cat("images[", first, "] and images[", place, "] both have the id ", id,
            ", so their annotations cannot be told apart"),
        "give each image an id of its own"};
    data_.add_damage(twice);
    if (!data_.damage.contains(first)) data_.damage.emplace(first, twice);
  }

  void read_annotation(JsonObject entry, int64_t place) {
    Annotations::Object object{.number = place, .has_id = false};
    std::string image, category, wrong;
    std::array<float, 4> hull = kNoBox;
    bool boxed = false;
    const auto note = [&](std::string what) { wrong = wrong.empty() ? std::move(what) : wrong; };
    for (auto field : entry) {
      const std::string_view key = field.unescaped_key();
      JsonValue value = field.value();
      if (key == "id") {
        int64_t id = 0;
        object.has_id = parse_integer(id_in(value), id);
        object.number = object.has_id ? id : place;
      } else if (key == "image_id") {
        image = id_in(value);
      } else if (key == "category_id") {
        category = id_in(value);
      } else if (key == "iscrowd") {
        object.flag = number_in(value).value_or(0) != 0;
      } else if (key == "bbox" && !is(value, JsonType::null)) {
        const bool good = numbers_in(value, kFarthest, numbers_);
        boxed = good && numbers_.size() == 4;
        if (!boxed && !(good && numbers_.empty())) note("has a bbox that is not four numbers");
        for (size_t i = 0; boxed && i < 4; ++i)
          object.box[i] = static_cast<float>(numbers_[i] + (i < 2 ? 0 : numbers_[i - 2]));
      } else if (key == "segmentation" && wanted_.masks) {
        note(segmentations_.read(value, object, hull));
      } else if (key == "keypoints" && wanted_.keypoints && !is(value, JsonType::null)) {
        note(read_keypoints(value, object));
      } else if (key == "segments_info") {
        refuse("these are panoptic annotations, whose objects are in PNG files",
               "give the file of instances, such as instances_val2017.json");
      }
    }
    if (!boxed && !wanted_.masks) note(read_hull(entry, hull));
    if (!boxed) object.box = hull;
    if (object.box == kNoBox) note("has no bbox, and no segmentation to take one from");
    if (category.empty()) note("has no category_id");
    object.category = categories_.number(category);
    if (!wrong.empty()) wrong_.emplace(data_.objects.size(), std::move(wrong));
    owners_.push_back(images_.number(image));
    data_.objects.push_back(object);
  }

  /// Goes back for a segmentation that was passed over, and keeps only its hull.
  std::string read_hull(JsonObject& entry, std::array<float, 4>& hull) {
    JsonValue value;
    if (entry.find_field_unordered("segmentation").get(value) != simdjson::SUCCESS) return "";
    Annotations::Object unused;
    std::string wrong = segmentations_.read(value, unused, hull);
    data_.shapes.clear();
    return wrong;
  }

  std::string read_keypoints(JsonValue& value, Annotations::Object& object) {
    if (!numbers_in(value, kFarthest, numbers_) || numbers_.size() % 3 != 0)
      return "has keypoints that are not triples of x, y and visibility";
    object.keypoints = {data_.keypoints.size(), numbers_.size()};
    for (const double number : numbers_) data_.keypoints.push_back(static_cast<float>(number));
    data_.keypoint_count = std::max(data_.keypoint_count, numbers_.size() / 3);
    return "";
  }

  /// Puts each image's objects together, in the file's order.
  void join() {
    std::vector<std::pair<int64_t, size_t>> kept;
    for (size_t i = 0; i < data_.objects.size(); ++i) {
      Annotations::Object& object = data_.objects[i];
      const int64_t image = images_.place(owners_[i]);
      const int64_t category = categories_.place(object.category);
      if (image < 0) {
        const std::string& id = images_.text(owners_[i]);
        data_.strays.push_back(
            {cat(data_.name_of(object),
                 id.empty() ? " has no image_id"
                            : cat(" has the image_id ", quote(id), ", which no image has")),
             "add the image, or remove the annotation"});
      } else if (const auto wrong = wrong_.find(i); wrong != wrong_.end()) {
        data_.damage.insert({image, {cat(data_.name_of(object), " ", wrong->second), kCorrectIt}});
      } else if (category < 0) {
        data_.damage.insert(
            {image,
             {cat(data_.name_of(object), " has the category_id ",
                  quote(categories_.text(object.category)), ", which no category has"),
              "add the category, or correct the annotation", std::nullopt, ErrorKind::Schema}});
      } else {
        object.category = static_cast<int32_t>(category);
        kept.emplace_back(image, i);
      }
    }
    std::ranges::sort(kept);
    std::vector<Annotations::Object> sorted;
    sorted.reserve(kept.size());
    for (Annotations::Image& image : data_.images) image.objects = {};
    for (const auto& [image, object] : kept) {
      Annotations::Part& part = data_.images[image].objects;
      if (part.size++ == 0) part.start = sorted.size();
      sorted.push_back(data_.objects[object]);
    }
    data_.objects = std::move(sorted);
  }

  Wanted wanted_;
  Coco coco_{std::make_shared<Annotations>(Annotations::Dialect::Coco)};
  Annotations& data_ = *coco_.annotations;
  SegmentationReader segmentations_{data_};
  Ids images_, categories_;
  std::vector<int32_t> owners_;          // For each object, the number of its image's id.
  std::map<size_t, std::string> wrong_;  // By the object's place.
  std::vector<double> numbers_;
};

}  // namespace

Coco read_coco(const std::string& path, Wanted wanted) { return CocoReader(path, wanted).read(); }

}  // namespace safeio::annotated
