#include "sources/table/grouped_source.h"

#include <algorithm>

#include "sources/fetching.h"
#include "sources/table/table_rows.h"

namespace safeio {
namespace {

class GroupedSource final : public FetchingSource {
 public:
  GroupedSource(std::shared_ptr<RowGroups> groups, std::vector<Field> fields,
                std::span<const size_t> of_files, GroupsAhead ahead, const Limits& limits)
      : FetchingSource(limits),
        groups_(std::move(groups)),
        of_files_(marked(fields.size(), of_files)),
        ahead_(ahead) {
    fields_ = std::move(fields);
  }

  [[nodiscard]] int64_t size() const override { return groups_->rows(); }
  [[nodiscard]] std::unique_ptr<Reader> reader() const override {
    return std::make_unique<GroupReader>(*this);
  }
  [[nodiscard]] Location locate(int64_t row) const override {
    const std::shared_ptr<const Table> table = groups_->find(groups_->group_of(row));
    if (!table) return {.path = groups_->path_of(row), .record = row};
    return rows_of(*table).locate(row);
  }
  [[nodiscard]] size_t fetchers() const override {
    return groups_->complete() ? 0 : ahead_.threads;
  }
  [[nodiscard]] size_t reach() const override { return ahead_.rows; }

 private:
  class GroupReader final : public Reader {
   public:
    explicit GroupReader(const GroupedSource& source)
        : source_(source),
          groups_(*source.groups_),
          files_(&groups_, source.fields().size(), source.limits()) {}

    void read(int64_t row, Sample& sample) override {
      held_ = nullptr;
      held_ = groups_.get(groups_.group_of(row));
      source_.rows_of(*held_).read(row, sample, files_);
    }

    void will_need(int64_t row) override {
      const size_t group = groups_.group_of(row);
      if (Fetched::filling()) {  // The run holds this until its workers have passed the row.
        std::shared_ptr<const Piece> kept;
        const Address address{&source_, group};
        if (Fetched::find(address, kept).empty()) Fetched::keep(address, groups_.await(group));
      }
      if (const auto table = Fetched::filling() ? groups_.fetch(group) : groups_.find(group))
        source_.rows_of(*table).will_need(row, files_);
    }

   private:
    const GroupedSource& source_;
    RowGroups& groups_;
    TableRows::Files files_;
    std::shared_ptr<const Table> held_;
  };

  [[nodiscard]] TableRows rows_of(const Table& table) const {
    const auto fits = [](const TableColumn& column, const Field& field) {
      return column.field.varies() == field.varies() &&
             column.field.unit_bytes() == field.unit_bytes();
    };
    if (!std::ranges::equal(table.columns, fields_, fits))
      throw Error(ErrorKind::Internal, "a row group has other fields than its table");
    return {table, of_files_, limits()};
  }

  std::shared_ptr<RowGroups> groups_;
  std::vector<bool> of_files_;
  GroupsAhead ahead_;
};

}  // namespace

std::shared_ptr<Source> grouped_source(std::shared_ptr<RowGroups> groups, std::vector<Field> fields,
                                       std::span<const size_t> of_files, GroupsAhead ahead,
                                       const Limits& limits) {
  return std::make_shared<GroupedSource>(std::move(groups), std::move(fields), of_files, ahead,
                                         limits);
}

}  // namespace safeio
