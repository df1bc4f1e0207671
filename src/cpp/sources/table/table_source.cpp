#include "sources/table/table_source.h"

#include "sources/table/table_rows.h"

namespace safeio {
namespace {

class TableSource final : public Source {
 public:
  TableSource(std::shared_ptr<const Table> table, std::span<const size_t> of_files,
              const Limits& limits)
      : Source(limits),
        table_(std::move(table)),
        of_files_(marked(table_->columns.size(), of_files)),
        rows_(*table_, of_files_, this->limits()) {
    for (const TableColumn& column : table_->columns) fields_.push_back(column.field);
  }

  [[nodiscard]] int64_t size() const override { return table_->rows; }
  [[nodiscard]] std::unique_ptr<Reader> reader() const override {
    return std::make_unique<RowReader>(*this);
  }
  [[nodiscard]] Location locate(int64_t row) const override { return rows_.locate(row); }

 private:
  class RowReader final : public Reader {
   public:
    explicit RowReader(const TableSource& source)
        : rows_(source.rows_),
          files_(source.table_.get(), source.fields().size(), source.limits()) {}

    void read(int64_t row, Sample& sample) override { rows_.read(row, sample, files_); }
    void will_need(int64_t row) override { rows_.will_need(row, files_); }
    bool read_many(std::span<const int64_t> rows, Sample& first) override {
      rows_.read_many(rows, first);
      return true;
    }

   private:
    const TableRows& rows_;
    TableRows::Files files_;
  };

  std::shared_ptr<const Table> table_;
  std::vector<bool> of_files_;
  TableRows rows_;
};

}  // namespace

std::shared_ptr<Source> table_source(std::shared_ptr<const Table> table,
                                     std::span<const size_t> of_files, const Limits& limits) {
  return std::make_shared<TableSource>(std::move(table), of_files, limits);
}

}  // namespace safeio
