#pragma once

#include <filesystem>
#include <unordered_map>

#include "src/io/layout/layout.hpp"
#include "src/io/panel.hpp"
#include "src/io/table/records.hpp"

namespace symnmf {

/// This rank's instruments of a table, held in memory.
class TablePanel : public Panel {
 public:
  TablePanel() { in_memory = true; }
  void read(Range rows, View<double> host) const override;

  Range mine;
  /// A line for each observation if `by_time`, else one for each instrument.
  std::vector<std::vector<double>> lines;
  bool by_time = false;
};

/// Numbers distinct texts in order of first appearance.
class Dictionary {
 public:
  Index number(std::string_view text);
  std::vector<std::string> texts;

 private:
  std::unordered_map<std::string, Index> numbers_;
  Index last_ = -1;
};

/// Builds a panel from (date, ticker, value) rows in two sweeps: all keys, then all values.
class LongBuilder {
 public:
  void add_keys(std::string_view date, std::string_view ticker);
  void allocate(const Comm& comm, const std::string& file);
  bool owns(std::string_view ticker) { return panel_->mine.contains(tickers_.number(ticker)); }
  /// For a ticker that this rank owns. False if the cell already has another value.
  bool add_value(std::string_view date, std::string_view ticker, double value);
  std::unique_ptr<TablePanel> finish(DateOrder order, const std::string& file);

 private:
  Dictionary dates_;
  Dictionary tickers_;
  std::unique_ptr<TablePanel> panel_ = std::make_unique<TablePanel>();
};

/// Throws unless the ranks of this node can hold their shares of so many values. Not collective.
void require_table_memory(const Comm& comm, double values, const std::string& file);

/// These three do not communicate. Arrow's are of Parquet or Feather.
std::unique_ptr<Panel> read_text_panel(const Comm& comm, const TableSource& source,
                                       const ReadOptions& options);
std::unique_ptr<Panel> read_arrow_panel(const Comm& comm, const std::filesystem::path& path,
                                        const ReadOptions& options);
void read_arrow_records(const std::filesystem::path& path,
                        const std::function<bool(const Record&)>& visit);
/// Collective.
std::unique_ptr<Panel> read_folder_panel(const Comm& comm, const std::string& folder,
                                         const std::vector<TableSource>& files,
                                         const ReadOptions& options);

}  // namespace symnmf
