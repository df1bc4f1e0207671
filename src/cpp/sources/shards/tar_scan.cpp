#include "sources/shards/tar_scan.h"

#include <algorithm>
#include <unordered_set>

namespace safeio::shards::tar {
namespace {

/// Neighbouring members with one key or, with no members, bytes that make no sense.
struct Group {
  uint64_t start = 0, end = 0;
  size_t members = 0, extensions = 0;  ///< The latter is a hash of their set.
  bool only_notes = true;              ///< Labels and text, with nothing that they are about.
  Damage damage = Damage::None;

  [[nodiscard]] bool damaged() const { return damage != Damage::None; }
};

/// Whether zeros that end at `end` may be an archive's end, and not lost data.
bool is_filling(uint64_t zeros, uint64_t end, bool ends_file) {
  constexpr uint64_t kLargestRecord = 1 << 20;
  if (zeros <= kEndMark + kRecord)
    return ends_file || zeros == kEndMark || (zeros > kEndMark && end % kRecord == 0);
  const uint64_t record = std::bit_ceil(zeros - kEndMark);  // As `tar -b 2048` writes.
  return ends_file && record <= kLargestRecord && end % record == 0;
}

class Scanner {
 public:
  explicit Scanner(Window& window) : window_(window) {}

  std::vector<Group> run(uint64_t offset) && {
    for (std::optional<uint64_t> next = offset; next;) next = step(*next);
    return std::move(groups_);
  }

 private:
  /// Each of these three deals with what lies at `offset`, and returns where to go on.
  std::optional<uint64_t> step(uint64_t offset) {
    Member member;
    const Found found = read_member(window_, offset, member);
    if (found == Found::Zeros) return pass_zeros(offset);
    if (found != Found::Member)
      return recover(offset, found == Found::BadHeader ? Damage::Framing : Damage::Cut);
    add(member);
    last_ = member;
    if (window_.reaches(member.data + member.size)) return member.end();
    if (const std::optional<uint64_t> inside = header_within_last()) return inside;
    spoil_last(Damage::Cut);
    return std::nullopt;
  }

  std::optional<uint64_t> pass_zeros(uint64_t offset) {
    const uint64_t end = end_of_zeros(window_, offset, UINT64_MAX), zeros = end - offset;
    if (!window_.reaches(end + 1)) {
      if (zeros < kEndMark || zeros % kBlock != 0) {
        if (const std::optional<uint64_t> inside = header_within_last()) return inside;
      }
      if (!is_filling(zeros, end, true)) add_junk(offset, Damage::Framing);
      return std::nullopt;
    }
    // Archives may have been joined with cat.
    if (is_filling(zeros, end, false) && is_header(window_.at(end, kBlock))) {
      last_.reset();
      key_.reset();
      return end;
    }
    return recover(offset, Damage::Framing);
  }

  std::optional<uint64_t> recover(uint64_t offset, Damage damage) {
    if (const std::optional<uint64_t> inside = header_within_last()) return inside;
    add_junk(offset, damage);
    return next_header(window_, offset + 1, UINT64_MAX);
  }

  /// If the last member has lost bytes, the next header lies within what it claims.
  std::optional<uint64_t> header_within_last() {
    if (!last_ || last_->size == 0 || !window_.may_look_back()) return std::nullopt;
    if (last_->name.ends_with(".tar")) return std::nullopt;  // It has headers of its own.
    const std::optional<uint64_t> inside = next_header(window_, last_->data, last_->end());
    if (inside) spoil_last(Damage::Framing);
    return inside;
  }

  void spoil_last(Damage damage) {
    if (!groups_.empty() && groups_.back().end > last_->start) {
      groups_.back().damage = damage;
      groups_.back().end = last_->data;
      last_.reset();
    } else {
      add_junk(last_->start, damage);
    }
  }

  void add_junk(uint64_t offset, Damage damage) {
    last_.reset();
    if (groups_.empty() || !groups_.back().damaged())
      groups_.push_back({.start = offset, .end = offset, .damage = damage});
  }

  void add(const Member& member) {
    const std::optional<Name> name = member.regular ? split_name(member.name) : std::nullopt;
    if (!name) return;
    const bool after_junk = !groups_.empty() && groups_.back().members == 0;
    if (after_junk && !last_ && member.name_may_be_cut) return;  // Its long name is lost.
    if (key_ != name->key) {
      groups_.push_back({.start = member.start});
      key_ = name->key;
    } else if (after_junk) {
      groups_.pop_back();
      groups_.back().damage = Damage::Framing;
    }
    Group& group = groups_.back();
    group.end = member.end();
    ++group.members;
    const Coding coding = coding_of(name->extension);
    group.only_notes = group.only_notes && (coding == Coding::Number || coding == Coding::Text);
    group.extensions += std::hash<std::string>()(name->extension);
  }

  Window& window_;
  std::vector<Group> groups_;
  std::optional<std::string> key_;  ///< Of the last group that has members.
  std::optional<Member> last_;      ///< If nothing has come after it.
};

/// Tells the remains of a sample from a whole one, by the shard's other samples.
class Usual {
 public:
  explicit Usual(const std::vector<Group>& groups) {
    for (size_t i = 0; i < groups.size(); ++i) {
      most_members_ = std::max(most_members_, groups[i].members);
      const auto near = std::span(groups).subspan(i - std::min<size_t>(i, 1));
      if (std::ranges::none_of(near.first(std::min<size_t>(near.size(), i > 0 ? 3 : 2)),
                               &Group::damaged)) {
        extensions_.insert(groups[i].extensions);
      }
    }
  }

  [[nodiscard]] bool lacks_members(const Group& group) const {
    return !group.damaged() && (group.members < most_members_ || group.only_notes) &&
           !extensions_.contains(group.extensions);
  }

 private:
  size_t most_members_ = 0;
  std::unordered_set<size_t> extensions_;
};

}  // namespace

Index scan(Window& window, uint64_t offset) {
  const std::vector<Group> groups = Scanner(window).run(offset);
  const Usual usual(groups);
  Index index;
  for (size_t i = 0; i < groups.size(); ++i) {
    Group group = groups[i];
    const auto next_is = [&](const auto& test) {
      return i + 1 < groups.size() && test(groups[i + 1]);
    };
    const auto junk = [](const Group& other) { return other.members == 0; };
    const auto remains = [&](const Group& other) { return usual.lacks_members(other); };
    if (remains(group) && next_is(junk)) group.damage = groups[++i].damage;
    if (group.damaged() && next_is(remains)) ++i;
    index.add(group.start, groups[i].end, group.damage);
  }
  return index;
}

}  // namespace safeio::shards::tar
