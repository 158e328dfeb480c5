#pragma once

// What every decoder gives: rows of typed cells, in batches. A decoder knows nothing of what the
// cells mean.

#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "src/io/source/bytes.hpp"
#include "src/io/table/cells.hpp"
#include "symnmf/input.hpp"

namespace symnmf {

struct InputFile;

class Batch {
 public:
  virtual ~Batch() = default;
  virtual Index rows() const = 0;
  virtual Index width(Index row) const = 0;
  /// From 1, for messages.
  virtual Index line(Index row) const = 0;
  /// A cell past the end of its row is blank.
  virtual Cell cell(Index row, Index column) const = 0;
  /// Readies some columns, so that several threads may read them.
  virtual void load(std::span<const Index> /*columns*/) const {}
  /// Whether the format says that the column holds real numbers, which spares a look at it.
  virtual bool holds_reals(Index /*column*/) const { return false; }
};

/// It lasts as long as its batch does.
struct Row {
  const Batch* batch = nullptr;
  Index at = 0;

  Cell operator[](Index column) const { return batch->cell(at, column); }
  Index width() const { return batch->width(at); }
  Index line() const { return batch->line(at); }
};

class Grid {
 public:
  virtual ~Grid() = default;
  /// From the first row on, blank rows included, until `visit` returns false.
  virtual void for_batches(const std::function<bool(const Batch&)>& visit) = 0;
  /// Consecutive columns of numbers that lie in the caller's memory, with all their rows.
  virtual std::optional<Borrowed> block(Range /*columns*/) const { return {}; }

  std::string name;    ///< for messages
  std::string format;  ///< for the line that says how it was read
  char delimiter = 0;  ///< of text, and otherwise 0
  double size = 0;     ///< about so many bytes of text, or else rows
  /// If the format keeps headings apart from its rows, it gives them here and not in a batch.
  std::optional<std::vector<std::vector<std::string>>> headings;
  Index index_columns = 0;  ///< the first so many label the rows, and hold no values
  /// What the rows are if neither names nor dates tell. With `automatic`, the values must.
  Layout usual_layout = Layout::time_by_instruments;
};

/// Delimited text or a workbook's sheet. Without a delimiter, it is found from the first rows.
std::unique_ptr<Grid> text_grid(const TableSource& source, char delimiter = 0);
/// Parquet or Feather, or a folder of them.
std::unique_ptr<Grid> arrow_grid(const std::filesystem::path& path);
std::unique_ptr<Grid> lent_grid(const HostTable& table, const std::string& name);
/// Whichever of those the input is. A list of names may be on a sheet that has no numbers.
std::unique_ptr<Grid> open_grid(const InputFile& source, bool lists_names = false);

}  // namespace symnmf
