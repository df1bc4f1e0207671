#include "storage/wishes.h"

#include <algorithm>

#include "storage/errand.h"

namespace safeio {
namespace {

constexpr uint64_t kGap = 512, kLargestRequest = 4 << 20, kMostWished = 256 << 20;

struct Wish {
  const void* owner;
  uint64_t start, end;
  std::shared_ptr<Storage> storage;
};

std::vector<Wish> joined(std::vector<Wish> wishes) {
  std::ranges::sort(wishes, {},
                    [](const Wish& wish) { return Address{wish.owner, 0, wish.start}.key(); });
  std::vector<Wish> requests;
  for (Wish& wish : wishes) {
    Wish* last = requests.empty() ? nullptr : &requests.back();
    if (last != nullptr && last->owner == wish.owner && wish.start <= last->end + kGap &&
        wish.end <= std::max(last->end, last->start + kLargestRequest)) {
      last->end = std::max(last->end, wish.end);
    } else {
      requests.push_back(std::move(wish));
    }
  }
  return requests;
}

}  // namespace

ReadAhead::ReadAhead(const std::function<void()>& wish) {
  if (!RemoteStorage::any_was_opened() || Fetched::readable()) return;
  std::vector<Wish> wishes;
  uint64_t bytes = 0;
  try {
    const Recording recording([&](const File& file, uint64_t offset, uint64_t count) {
      bytes += count;
      if (is_url(file.path()) && bytes <= kMostWished)
        wishes.push_back({file.identity().get(), offset, offset + count, file.storage()});
    });
    wish();
  } catch (const Error& error) {
    if (!error.skippable()) throw;  // Reading will meet it again.
  }
  if (wishes.empty()) return;
  wishes = joined(std::move(wishes));
  std::vector<NamedCall> calls;
  calls.reserve(wishes.size());
  for (const Wish& request : wishes) {
    calls.push_back({request.storage->name(), [request] {
                       auto piece = std::make_shared<Piece>(request.end - request.start);
                       piece->size = request.storage->read(request.start, piece->data, piece->size);
                       return std::any(piece);
                     }});
  }
  const std::vector<std::any> pieces = hand_over_all(std::move(calls));
  scope_.emplace(&fetched_, &share_);
  for (size_t i = 0; i < pieces.size(); ++i) {
    Fetched::keep({wishes[i].owner, 0, wishes[i].start},
                  std::any_cast<std::shared_ptr<Piece>>(pieces[i]));
  }
  scope_.emplace(&fetched_);
}

}  // namespace safeio
