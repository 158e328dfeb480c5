#pragma once

#include <arrow/array.h>

#include <functional>

#include "src/io/table/table_panel.hpp"

namespace symnmf {

/// A Parquet or Feather file, or a folder of them, whose key=value folders are further columns. It
/// is read a column of one group of rows at a time, so that a rank never holds the whole table.
class ArrowTable {
 public:
  explicit ArrowTable(const std::filesystem::path& path);

  int groups() const { return static_cast<int>(groups_.size()); }
  Index rows_in(int group) const { return groups_[group].rows; }
  std::vector<double> numbers(int group, Index column);
  /// As a text table would have them; a null is blank.
  std::vector<std::string> texts(int group, Index column);

  std::string name;
  std::string format;
  Index rows = 0;
  std::vector<Column> columns;

 private:
  /// An open file.
  struct Part {
    std::shared_ptr<arrow::Schema> schema;
    std::vector<Index> rows;  ///< of each group
    std::function<arrow::ArrayVector(int group, int field)> read;
  };
  struct Group {
    std::size_t file;
    int number;
    Index rows;
  };

  static Part open_part(const std::filesystem::path& file);
  const Part& part(std::size_t file);
  arrow::ArrayVector chunks(int group, Index column);
  void add_columns_of_folders(const std::filesystem::path& folder);
  Column describe(Index column, bool is_index);
  std::string text_at(const arrow::Array& array, Index i, const std::string& frequency);

  std::vector<std::filesystem::path> files_;
  std::vector<Group> groups_;
  std::shared_ptr<arrow::Schema> schema_;
  std::vector<std::vector<std::string>> constants_;  ///< of each further column, for each file
  std::pair<std::size_t, Part> open_;
  std::string clock_zone_;
  std::unordered_map<Index, std::string> clock_texts_;  ///< in that zone
};

}  // namespace symnmf
