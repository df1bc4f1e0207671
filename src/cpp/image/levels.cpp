#include "image/levels.h"

#include <numeric>

#include "image/kernels/look_up.h"

namespace safeio {
namespace {

using Histogram = std::array<int64_t, 256>;

template <class Level>
Table tabulate(const Level& level) {
  Table table;
  for (int x = 0; x < 256; ++x) table[x] = static_cast<uint8_t>(level(x));
  return table;
}

const Table kUnchanged = tabulate([](int x) { return x; });

float clamped(float level) { return std::clamp(level, 0.0F, 255.0F); }

/// The lowest and the highest level that occur.
std::pair<int, int> extremes(const Histogram& counts) {
  int least = 0, most = 255;
  while (counts[least] == 0) ++least;
  while (counts[most] == 0) --most;
  return {least, most};
}

Table autocontrast(const Histogram& counts) {
  const auto [least, most] = extremes(counts);
  if (least == most) return kUnchanged;
  const float step = static_cast<float>(most - least) * (1.0F / 255);
  return tabulate(
      [step, first = least](int x) { return clamped(static_cast<float>(x - first) / step); });
}

Table equalize(const Histogram& counts) {
  Histogram below;
  std::exclusive_scan(counts.begin(), counts.end(), below.begin(), int64_t{0});
  const int64_t step = below[extremes(counts).second] / 255;
  if (step == 0) return kUnchanged;
  return tabulate([&](int x) { return std::min<int64_t>((below[x] + step / 2) / step, 255); });
}

bool reads_histogram(LevelChange change) {
  return change.kind == LevelChange::Kind::Autocontrast ||
         change.kind == LevelChange::Kind::Equalize;
}

Table table_of(LevelChange change, const Histogram& counts) {
  const float amount = change.amount;
  switch (change.kind) {
    case LevelChange::Kind::Invert:
      return tabulate([](int x) { return 255 - x; });
    case LevelChange::Kind::Solarize:
      return tabulate([=](int x) { return static_cast<float>(x) >= amount ? 255 - x : x; });
    case LevelChange::Kind::SolarizeAdd:
      return tabulate(
          [=](int x) { return clamped(static_cast<float>(x) + (x < 128 ? amount : 0)); });
    case LevelChange::Kind::Posterize:
      return tabulate([=](int x) { return x & 0xFF00 >> static_cast<int>(amount); });
    case LevelChange::Kind::Brightness:
      return tabulate([=](int x) { return clamped(static_cast<float>(x) * amount); });
    case LevelChange::Kind::Autocontrast:
      return autocontrast(counts);
    case LevelChange::Kind::Equalize:
      return equalize(counts);
  }
  return kUnchanged;
}

std::array<Histogram, 4> histograms(const View& image) {
  // Neighbours often have the same level, and would wait for each other's count. So a run of
  // bytes, which is whole pixels of any kind, has a histogram for each byte.
  constexpr size_t kRun = 12;
  std::array<Histogram, kRun> parts{};
  const size_t count = image.row_bytes();
  for (int y = 0; y < image.height; ++y) {
    const uint8_t* row = image.row(y);
    size_t i = 0;
    for (; i + kRun <= count; i += kRun) {
      for (size_t k = 0; k < kRun; ++k) ++parts[k][row[i + k]];
    }
    for (size_t k = 0; i + k < count; ++k) ++parts[k][row[i + k]];
  }
  std::array<Histogram, 4> counts{};
  for (size_t k = 0; k < kRun; ++k) {
    Histogram& sum = counts[k % image.channels];
    std::ranges::transform(sum, parts[k], sum.begin(), std::plus());
  }
  return counts;
}

class LevelsOp final : public Op {
 public:
  static constexpr bool kCommutesWithMirror = true;

  explicit LevelsOp(LevelChange change) : changes_{change} {}

  /// Takes on a further change, if there is room.
  bool join(LevelChange change) {
    if (count_ == changes_.size()) return false;
    changes_[count_++] = change;
    return true;
  }

  [[nodiscard]] Rect needs(Rect window) const override {
    return sees_all() ? Rect::whole(input) : window;
  }

  View run(const View& in, Rect window, Workspace& workspace) const override {
    std::array<Table, 4> tables{kUnchanged, kUnchanged, kUnchanged, kUnchanged};
    const auto stored = sees_all() ? histograms(in) : std::array<Histogram, 4>{};
    for (int c = 0; c < std::min(in.channels, 3); ++c) {
      for (const LevelChange change : changes()) {
        Histogram counts{};
        for (int x = 0; reads_histogram(change) && x < 256; ++x)
          counts[tables[c][x]] += stored[c][x];
        const Table next = table_of(change, counts);
        for (uint8_t& level : tables[c]) level = next[level];
      }
    }
    const View out = workspace.image(window.size(), in.channels);
    look_up(in.part(window.within(needs(window))), tables, out);
    return out;
  }

 private:
  [[nodiscard]] std::span<const LevelChange> changes() const { return {changes_.data(), count_}; }
  [[nodiscard]] bool sees_all() const { return std::ranges::any_of(changes(), reads_histogram); }

  std::array<LevelChange, 16> changes_;
  size_t count_ = 1;
};

}  // namespace

void change_levels(Plan& plan, LevelChange change) {
  plan.paint([change](Chain& chain) {
    auto* before = chain.last<LevelsOp>();
    if (before == nullptr || !before->join(change)) chain.add<LevelsOp>(chain.size(), change);
  });
}

}  // namespace safeio
