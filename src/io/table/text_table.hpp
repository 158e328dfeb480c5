#pragma once

#include "src/io/table/head.hpp"
#include "src/io/table/records.hpp"

namespace symnmf {

/// The first table of a text file, read as a stream of rows of numbers.
class TextTable {
 public:
  TextTable(std::filesystem::path path, TableHead head, TableLayout layout, Decimal decimal);

  const TableLayout& layout() const { return layout_; }
  std::string description() const;
  /// About how many numbers the file holds.
  double estimated_values() const;

  /// Visits each row of data; every row has a cell for each column.
  void for_rows(const std::function<void(const Record&)>& visit);
  /// NaN if the value is missing. Throws if the cell is text.
  double number(const Record& record, Index column) const;
  std::string place(const Record& record) const;

 private:
  enum class RowKind { blank, data, header, text };

  RowKind classify(const Record& record, bool after_blank) const;
  void check_width(const Record& record) const;
  bool uses_decimal_comma();

  std::filesystem::path path_;
  TableHead head_;
  TableLayout layout_;
  bool decimal_comma_ = false;
  bool told_of_rest_ = false;
};

}  // namespace symnmf
