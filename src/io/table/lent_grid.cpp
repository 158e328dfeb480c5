#include <fmt/core.h>

#include "src/io/arrays/array_file.hpp"
#include "src/io/borrowed.hpp"
#include "src/io/table/grid.hpp"

namespace symnmf {
namespace {

class LentGrid : public Grid, Batch {
 public:
  LentGrid(const HostTable& table, const std::string& place) {
    name = place;
    format = "in memory";
    headings = table.headings;
    index_columns = table.index_columns;
    usual_layout = table.layout;
    for (const auto& part : table.columns) {
      const auto* numbers = std::get_if<Borrowed>(&part);
      const auto* texts = std::get_if<HostTexts>(&part);
      if (numbers != nullptr) check_borrowed(*numbers, name);
      const Index length = numbers != nullptr ? numbers->rows : std::ssize(texts->codes);
      const auto is_known = [&](int code) { return code < std::ssize(texts->values); };
      if ((std::exchange(rows_, length) != length && !columns_.empty()) ||
          (texts != nullptr && !std::ranges::all_of(texts->codes, is_known)))
        throw InputError(name + " has columns of unequal length, or a code without a text");
      for (Index c = 0; c < (numbers != nullptr ? numbers->cols : 1); ++c)
        columns_.push_back({numbers, texts, c});
    }
    size = static_cast<double>(rows_);
  }

  void for_batches(const std::function<bool(const Batch&)>& visit) override { visit(*this); }

  std::optional<Borrowed> block(Range columns) const override {
    const Source& first = columns_[columns.begin];
    if (first.numbers == nullptr || first.numbers != columns_[columns.end - 1].numbers) return {};
    Borrowed part = *first.numbers;
    std::visit([&](auto& data) { data += first.at * part.column_step; }, part.data);
    part.cols = columns.size();
    return part;
  }

 private:
  struct Source {
    const Borrowed* numbers;
    const HostTexts* texts;
    Index at;  ///< among the columns of `numbers`
  };

  Index rows() const override { return rows_; }
  Index width(Index) const override { return std::ssize(columns_); }
  Index line(Index row) const override { return row + 1; }
  Cell cell(Index row, Index column) const override {
    if (column >= std::ssize(columns_)) return {};
    const auto [numbers, texts, at] = columns_[column];
    if (texts != nullptr)
      return texts->codes[row] < 0 ? Cell() : Cell{trimmed(texts->values[texts->codes[row]])};
    const Index place = row * numbers->row_step + at * numbers->column_step;
    return {{}, std::visit([&](const auto* data) -> double { return data[place]; }, numbers->data)};
  }

  std::vector<Source> columns_;
  Index rows_ = 0;
};

}  // namespace

std::unique_ptr<Grid> lent_grid(const HostTable& table, const std::string& name) {
  return std::make_unique<LentGrid>(table, name);
}

std::unique_ptr<Grid> open_grid(const InputFile& source, bool lists_names) {
  if (source.lent != nullptr) return lent_grid(*source.lent, source.path);
  if (source.is_arrow()) return arrow_grid(source.path);
  TableSource text = source.text();
  text.lists_names = lists_names;
  return text_grid(text);
}

}  // namespace symnmf
