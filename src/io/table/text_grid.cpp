#include <csv.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "src/core/phrase.hpp"
#include "src/core/timer.hpp"
#include "src/io/table/grid.hpp"

namespace symnmf {
namespace {

constexpr std::size_t most_cell_bytes = 1 << 16;
constexpr Index most_columns = 5'000'000;

class TextBatch : public Batch {
 public:
  explicit TextBatch(const TextRows& rows) : held_(rows) {}

  Index rows() const override { return std::ssize(held_.rows); }
  Index width(Index row) const override {
    return std::max(held_.rows[row].cells - held_.first_cell(row), held_.least_width);
  }
  Index line(Index row) const override { return held_.rows[row].line; }
  Cell cell(Index row, Index column) const override {
    const Index at = held_.first_cell(row) + column;
    if (at >= held_.rows[row].cells) return {};
    const char* const text = held_.text.data();
    return {trimmed({text + held_.start_of(at), text + held_.cell_ends[at]})};
  }

 private:
  const TextRows& held_;
};

/// libcsv's callbacks only queue cells, since an exception must not pass through C.
class CsvParser {
 public:
  CsvParser(std::string name, char delimiter) : name_(std::move(name)), delimiter_(delimiter) {
    csv_init(&parser_, CSV_REPALL_NL);
    csv_set_delim(&parser_, delimiter);
    csv_set_blk_size(&parser_, most_cell_bytes);
    if (delimiter == '\t' || delimiter == ' ')
      csv_set_space_func(&parser_, [](unsigned char) { return 0; });
  }
  ~CsvParser() { csv_free(&parser_); }
  CsvParser(const CsvParser&) = delete;
  CsvParser& operator=(const CsvParser&) = delete;

  void feed(std::string_view bytes) {
    if (bytes.find('\0') != std::string_view::npos) {
      throw InputError(name_ +
                       phrase(" is not UTF-8 text: it has zero bytes, as UTF-16 and binary files "
                              "do. If it is text, give its encoding, such as <--encoding utf-16>"));
    }
    while (!bytes.empty()) {
      const std::size_t piece = std::min(bytes.find(delimiter_), bytes.size() - 1) + 1;
      csv_parse(&parser_, bytes.data(), piece, on_cell, on_row, this);
      bytes.remove_prefix(piece);
      // A delimiter inside quotes would have been stored.
      if (parser_.entry_pos == 0 && delimiter_ != ' ') bytes.remove_prefix(take_bare_cells(bytes));
    }
    if (parser_.entry_pos > most_cell_bytes) {
      throw InputError(
          fmt::format("{}, line {}: a cell is over the limit of {} bytes; is a quote left open?",
                      name_, line_, most_cell_bytes));
    }
    if (std::ssize(queue.cell_ends) - finished_cells() > most_columns) {
      throw InputError(fmt::format("{}, line {}: more than the limit of {} columns", name_, line_,
                                   most_columns));
    }
  }
  void finish() { csv_fini(&parser_, on_cell, on_row, this); }

  void drop_finished_rows() {
    const Index bytes = queue.start_of(finished_cells());
    queue.text.erase(0, bytes);
    queue.cell_ends.erase(queue.cell_ends.begin(), queue.cell_ends.begin() + finished_cells());
    for (Index& end : queue.cell_ends) end -= bytes;
    queue.rows.clear();
  }

  TextRows queue;

 private:
  Index finished_cells() const { return queue.first_cell(std::ssize(queue.rows)); }

  /// Queues the whole cells before the next quote or line end, and returns their length. They are
  /// nearly all of a wide table, and libcsv would take a third of the loading time over them.
  std::size_t take_bare_cells(std::string_view bytes) {
    std::size_t taken = 0;
    for (std::size_t at = 0; at < bytes.size(); ++at) {
      const char c = bytes[at];
      if (c == '"' || c == '\r' || c == '\n') break;
      if (c != delimiter_) continue;
      queue.cell_ends.push_back(static_cast<Index>(queue.text.size() + at));
      taken = at + 1;
    }
    queue.text.append(bytes.substr(0, taken));
    return taken;
  }

  static void on_cell(void* bytes, std::size_t size, void* state) {
    auto& self = *static_cast<CsvParser*>(state);
    const std::string_view cell(static_cast<const char*>(bytes), size);
    self.breaks_in_cells_ += std::ranges::count(cell, '\n');
    if (size > 0 || self.delimiter_ != ' ') self.queue.add_cell(cell);  // spaces may align columns
  }
  static void on_row(int terminator, void* state) {
    auto& self = *static_cast<CsvParser*>(state);
    const bool empty = self.finished_cells() == std::ssize(self.queue.cell_ends);
    if (std::exchange(self.terminator_, terminator) == '\r' && terminator == '\n' && empty) return;
    self.queue.end_row(self.line_);
    self.line_ += 1 + std::exchange(self.breaks_in_cells_, 0);
  }

  std::string name_;
  char delimiter_;
  csv_parser parser_{};
  Index line_ = 1;
  Index breaks_in_cells_ = 0;
  int terminator_ = 0;  ///< of the last row
};

class TextGrid : public Grid {
 public:
  TextGrid(TableSource source, char known_delimiter) : source_(std::move(source)) {
    size = text_size(source_);
    name = source_.name();
    if (is_sheet()) {
      size = static_cast<double>(source_.held->cells.rows.size());
      format = "sheet " + source_.held->sheet;
      return;
    }
    delimiter = known_delimiter != 0 ? known_delimiter : steadiest_delimiter();
    format = fmt::format("{}-separated", delimiter_names().at(delimiter));
  }

  void for_batches(const std::function<bool(const Batch&)>& visit) override {
    if (is_sheet()) return static_cast<void>(visit(TextBatch(source_.held->cells)));
    const Charge charge(Activity::io);
    CsvParser parser(name, delimiter);
    // Batches start small, so that a reader of the first rows pays for little more.
    constexpr std::size_t first_batch = 1 << 12;
    constexpr std::size_t largest_batch = 1 << 20;
    std::size_t batch_bytes = first_batch;
    bool first = true;
    bool wanted = true;
    read_text(source_, [&](std::string_view bytes) {
      if (std::exchange(first, false) && bytes.starts_with("\uFEFF")) bytes.remove_prefix(3);
      for (std::size_t at = 0; wanted && at < bytes.size(); at += first_batch) {
        parser.feed(bytes.substr(at, first_batch));
        if (parser.queue.rows.empty() ||
            parser.queue.text.size() + parser.queue.rows.size() < batch_bytes)
          continue;
        wanted = visit(TextBatch(parser.queue));
        parser.drop_finished_rows();
        batch_bytes = std::min(2 * batch_bytes, largest_batch);
      }
      return wanted;
    });
    parser.finish();
    if (wanted) visit(TextBatch(parser.queue));
  }

 private:
  static std::map<char, const char*> delimiter_names() {
    return {{'\t', "tab"}, {';', "semicolon"}, {',', "comma"}, {'|', "bar"}, {' ', "space"}};
  }

  bool is_sheet() const { return source_.held && !source_.held->sheet.empty(); }

  /// The one that cuts the largest share of the first rows into equally many cells, two or more.
  char steadiest_delimiter() {
    constexpr Index most_rows = 300;
    constexpr Index most_cells = 20'000;
    constexpr Index fewest_rows = 12;
    constexpr double weight_of_spaces = 0.4;  // they also stand within cells
    std::pair<double, char> best{0, ','};
    for (const char tried : {'\t', ';', ',', '|', ' '}) {
      delimiter = tried;
      std::map<Index, double> rows_by_width;
      Index rows = 0;
      Index cells = 0;
      try {
        for_batches([&](const Batch& batch) {
          for (Index r = 0; r < batch.rows(); ++r, ++rows) {
            if (batch.width(r) > 1) ++rows_by_width[batch.width(r)];
            cells += batch.width(r) + std::ssize(batch.cell(r, 0).text) / 4;
          }
          return rows < fewest_rows || (rows < most_rows && cells < most_cells);
        });
      } catch (const InputError&) {  // the wrong delimiter makes a wide row one oversized cell
        continue;
      }
      for (const auto& [width, count] : rows_by_width) {
        const double share =
            count / static_cast<double>(rows) * (tried == ' ' ? weight_of_spaces : 1);
        if (share > best.first) best = {share, tried};
      }
      if (best.first == 1) break;
    }
    return best.second;
  }

  TableSource source_;
};

}  // namespace

std::unique_ptr<Grid> text_grid(const TableSource& source, char delimiter) {
  return std::make_unique<TextGrid>(source, delimiter);
}

}  // namespace symnmf
