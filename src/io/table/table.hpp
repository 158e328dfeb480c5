#pragma once

#include "src/io/table/head.hpp"

namespace symnmf {

/// The first table of a grid, without its titles, notes and footers. Prices, matrices, groups and
/// holdings are all read through it. It never communicates.
class Table : public Head {
 public:
  using Rows = std::span<const Row>;

  Table(std::unique_ptr<Grid> source, Holds holds)
      : Head(read_head(*source, holds)), grid(std::move(source)), holds_(holds) {}

  /// Gives the columns their roles, and finds the decimal mark of the values. If that stays open,
  /// it adds a question. A mark that every number has is left open only if `scale_matters`.
  void use(Schema roles, Decimal decimal, bool scale_matters = false);
  /// Throws once, with every question that is open.
  void require_answers() const;
  /// Turns to another grid, if that has the same header in the same place.
  bool turn_to(std::unique_ptr<Grid> other);

  /// Visits the rows of data that the schema's conditions pick.
  void for_batches(const std::function<void(Rows)>& visit);
  void for_rows(const std::function<void(const Row&)>& visit);
  /// Calls read(at) on the rank's threads, for each of some `schema.values`, once it is loaded.
  void for_values(Rows rows, Range values, const std::function<void(Index at)>& read) const;

  /// NaN if the value is missing. Throws if the cell is text.
  double number(const Row& row, Index column) const {
    const Cell cell = row[column];
    if (cell.text.empty()) return cell.number;
    if (const auto usual = read_short_decimal(cell.text); usual && !decimal_comma_) return *usual;
    return unusual_number(row, column);
  }
  std::string place(const Row& row) const;
  std::string place(const Row& row, Index column) const;
  std::string description() const;
  double estimated_rows() const;

  std::unique_ptr<Grid> grid;
  Schema schema;
  bool has_second_table = false;  ///< below this one. It is known once the rows have been visited
  /// The places and texts of the lines of words in or under a list of names. Likewise.
  std::vector<std::pair<std::string, std::string>> notes;

 private:
  enum class RowKind { blank, data, header, note };

  RowKind classify(const Row& row, bool after_data) const;
  bool repeats_header(const Row& row) const;
  void check_width(const Row& row) const;
  double unusual_number(const Row& row, Index column) const;

  Holds holds_;
  bool decimal_comma_ = false;
};

}  // namespace symnmf
