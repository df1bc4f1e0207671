#include "sources/views/view_source.h"

#include <algorithm>

#include "sources/fetching.h"

namespace safeio {
namespace {

bool same_form(const Field& one, const Field& other) {
  return one.dtype == other.dtype && one.shape == other.shape;
}

class ViewSource final : public FetchingSource {
 public:
  ViewSource(std::vector<std::shared_ptr<const Source>> parts,
             std::optional<std::vector<int64_t>> positions, const Limits& limits)
      : FetchingSource(limits), parts_(std::move(parts)), positions_(std::move(positions)) {
    fields_ = parts_.at(0)->fields();
    for (const auto& part : parts_) {
      if (!std::ranges::equal(part->fields(), fields_, same_form))
        throw Error(ErrorKind::Internal, "the parts of a view have different fields");
      starts_.push_back(starts_.back() + part->size());
    }
    const auto outside = [&](int64_t position) {
      return position < 0 || position >= starts_.back();
    };
    if (positions_ && std::ranges::any_of(*positions_, outside))
      throw Error(ErrorKind::Internal, "a view reaches outside its parts");
  }

  [[nodiscard]] int64_t size() const override {
    return positions_ ? std::ssize(*positions_) : starts_.back();
  }
  [[nodiscard]] std::unique_ptr<Reader> reader() const override {
    return std::make_unique<ViewReader>(*this);
  }
  [[nodiscard]] Location locate(int64_t position) const override {
    const auto [part, inner] = find(position);
    Location where = parts_[part]->locate(inner);
    where.record = position;
    return where;
  }
  [[nodiscard]] size_t fetchers() const override {
    size_t most = 0;
    for (const auto& part : parts_) most = std::max(most, fetchers_of(*part));
    return most;
  }

  /// The fewer samples it picks, the more of the stored data so many of them span.
  [[nodiscard]] size_t reach() const override {
    size_t most = 0;
    for (const auto& part : parts_) most = std::max(most, reach_of(*part));
    return most > 0 && size() < starts_.back() ? most * size() / starts_.back() + 1 : most;
  }

 private:
  struct Place {
    size_t part;
    int64_t position;
  };

  class ViewReader final : public Reader {
   public:
    explicit ViewReader(const ViewSource& view) : view_(view), readers_(view.parts_.size()) {}

    void read(int64_t position, Sample& sample) override {
      const auto [part, inner] = view_.find(position);
      sample.id = inner;
      try {
        reader(part).read(inner, sample);
      } catch (Error& error) {
        error.where.record = position;
        throw;
      }
      sample.id ^= inner ^ position;
    }

    bool read_many(std::span<const int64_t> positions, Sample& first) override {
      rest_.values = first.values;
      for (size_t done = 0; done < positions.size(); done += run_.size()) {
        const size_t part = view_.find(positions[done]).part;
        run_.clear();
        for (const int64_t position : positions.subspan(done)) {
          const Place place = view_.find(position);
          if (place.part != part) break;
          run_.push_back(place.position);
        }
        for (size_t i = 0; i < rest_.values.size(); ++i)
          rest_.values[i].into = first.values[i].into + done * view_.fields_[i].unit_bytes();
        if (!reader(part).read_many(run_, rest_)) return false;
      }
      return true;
    }

    void will_need(int64_t position) override {
      const auto [part, inner] = view_.find(position);
      reader(part).will_need(inner);
    }

   private:
    /// Each reader has buffers of its own, so of very many parts only the latest keep theirs.
    Reader& reader(size_t part) {
      constexpr size_t kMostReaders = 64;
      if (!readers_[part]) {
        readers_[part] = view_.parts_[part]->reader();
        open_.push_back(part);
        if (open_.size() > kMostReaders) {
          readers_[open_.front()] = nullptr;
          open_.erase(open_.begin());
        }
      }
      return *readers_[part];
    }

    const ViewSource& view_;
    std::vector<std::unique_ptr<Reader>> readers_;
    std::vector<size_t> open_;
    std::vector<int64_t> run_;
    Sample rest_;
  };

  [[nodiscard]] Place find(int64_t position) const {
    if (positions_) position = (*positions_)[position];
    if (parts_.size() == 1) return {0, position};
    const auto start = std::ranges::upper_bound(starts_, position) - 1;
    return {static_cast<size_t>(start - starts_.begin()), position - *start};
  }

  std::vector<std::shared_ptr<const Source>> parts_;
  std::optional<std::vector<int64_t>> positions_;
  std::vector<int64_t> starts_{0};
};

}  // namespace

std::shared_ptr<Source> view_source(std::vector<std::shared_ptr<const Source>> parts,
                                    std::optional<std::vector<int64_t>> positions,
                                    const Limits& limits) {
  return std::make_shared<ViewSource>(std::move(parts), std::move(positions), limits);
}

}  // namespace safeio
