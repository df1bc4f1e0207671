#include "storage/recycler.h"

namespace safeio {

struct Recycler::Loan {
  Loan() = default;
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;

  // It never waits, since in a forked child the mutex may be held for ever.
  ~Loan() {
    const std::shared_ptr<Stock> stock = home.lock();
    if (!stock) return;
    const std::unique_lock lock(stock->mutex, std::try_to_lock);
    if (lock) stock->spare.insert(std::move(entry));
  }

  std::weak_ptr<Stock> home;
  decltype(Stock::spare)::node_type entry;
};

std::shared_ptr<Piece> Recycler::take(size_t size) {
  const auto loan = std::make_shared<Loan>();
  const std::lock_guard lock(stock_->mutex);
  auto& spare = stock_->spare;
  auto entry = spare.lower_bound(size);
  if (entry == spare.end() || entry->first > size + size / 16) {
    for (size_t freed = 0; freed < size && !spare.empty(); spare.erase(spare.begin()))
      freed += spare.begin()->first;
    entry = spare.emplace(size, stock_->arena.take(size));
  }
  loan->entry = spare.extract(entry);
  loan->home = stock_;
  loan->entry.mapped()->size = size;
  return {loan, loan->entry.mapped().get()};
}

}  // namespace safeio
