#include "src/io/table/records.hpp"

#include <csv.h>
#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "src/core/timer.hpp"
#include "src/io/table/cells.hpp"

namespace symnmf {
namespace {

/// libcsv's callbacks only queue cells, since an exception must not pass through C.
class RecordQueue {
 public:
  RecordQueue(std::string name, char delimiter)
      : name_(std::move(name)), delimiter_(delimiter), aligned_(delimiter == ' ') {
    csv_init(&parser_, CSV_REPALL_NL);
    csv_set_delim(&parser_, delimiter);
    csv_set_blk_size(&parser_, most_cell_bytes);
    if (delimiter == '\t' || delimiter == ' ') {
      csv_set_space_func(&parser_, [](unsigned char) { return 0; });
    }
  }
  ~RecordQueue() { csv_free(&parser_); }
  RecordQueue(const RecordQueue&) = delete;
  RecordQueue& operator=(const RecordQueue&) = delete;

  void feed(std::string_view bytes) {
    if (bytes.find('\0') != std::string_view::npos) {
      throw InputError(name_ +
                       " is not UTF-8 text: it has zero bytes, as UTF-16 and binary files "
                       "do. If it is text, give its encoding, such as --encoding utf-16");
    }
    quotes_ = quotes_ || bytes.find('"') != std::string_view::npos;
    while (!bytes.empty()) {
      const std::size_t piece = std::min(bytes.find(delimiter_), bytes.size() - 1) + 1;
      csv_parse(&parser_, bytes.data(), piece, on_cell, on_row, this);
      bytes.remove_prefix(piece);
      // A delimiter inside quotes would have been stored.
      if (parser_.entry_pos == 0) bytes.remove_prefix(take_bare_cells(bytes));
    }
  }

  void finish() { csv_fini(&parser_, on_cell, on_row, this); }

  /// Hands over the finished rows. Returns false when the visitor has had enough.
  bool drain(const std::function<bool(const Record&)>& visit) {
    std::size_t cell = 0;
    std::size_t start = 0;
    for (const Row& row : rows_) {
      cells_.clear();
      const std::size_t row_start = start;
      for (; cell < row.cells_end; start = ends_[cell++] + 1) {
        check_sizes(ends_[cell] - start, cells_.size());
        if (aligned_ && ends_[cell] == start) continue;
        cells_.push_back(trimmed({text_.data() + start, ends_[cell] - start}));
      }
      const bool second_half_of_crlf = cells_.empty() && row.terminator == '\n' && after_return_;
      after_return_ = row.terminator == '\r';
      if (second_half_of_crlf) continue;
      if (!visit({line_, cells_, row.terminator >= 0})) return false;
      line_ += 1 + (quotes_ ? std::count(text_.data() + row_start, text_.data() + start, '\n') : 0);
    }
    if (!rows_.empty()) {
      text_.erase(0, start);
      ends_.erase(ends_.begin(), ends_.begin() + static_cast<std::ptrdiff_t>(cell));
      for (std::size_t& end : ends_) end -= start;
      rows_.clear();
    }
    check_sizes(parser_.entry_pos, ends_.size());
    return true;
  }

 private:
  struct Row {
    std::size_t cells_end;
    int terminator;
  };

  void check_sizes(std::size_t cell_bytes, std::size_t columns) const {
    if (cell_bytes > most_cell_bytes) {
      throw InputError(
          fmt::format("{}, line {}: a cell is over the limit of {} bytes; is a quote left open?",
                      name_, line_, most_cell_bytes));
    }
    if (columns > most_columns) {
      throw InputError(fmt::format("{}, line {}: more than the limit of {} columns", name_, line_,
                                   most_columns));
    }
  }

  /// Queues the whole cells before the next quote or line end, and returns their length. They are
  /// nearly all of a wide table, and libcsv would take a third of the loading time over them.
  std::size_t take_bare_cells(std::string_view bytes) {
    std::size_t taken = 0;
    for (std::size_t at = 0; at < bytes.size(); ++at) {
      const char c = bytes[at];
      if (c == '"' || c == '\r' || c == '\n') break;
      if (c != delimiter_) continue;
      ends_.push_back(text_.size() + at);
      taken = at + 1;
    }
    text_.append(bytes.substr(0, taken));
    return taken;
  }

  static void on_cell(void* bytes, std::size_t size, void* self) {
    auto& queue = *static_cast<RecordQueue*>(self);
    queue.text_.append(static_cast<const char*>(bytes), size);
    queue.ends_.push_back(queue.text_.size());
    queue.text_ += queue.delimiter_;
  }

  static void on_row(int terminator, void* self) {
    auto& queue = *static_cast<RecordQueue*>(self);
    queue.rows_.push_back({queue.ends_.size(), terminator});
  }

  std::string name_;
  char delimiter_;
  bool aligned_;  ///< a run of spaces is one delimiter
  csv_parser parser_{};
  std::string text_;  ///< cells, each followed by a delimiter
  std::vector<std::size_t> ends_;
  std::vector<Row> rows_;
  std::vector<std::string_view> cells_;
  Index line_ = 1;
  bool after_return_ = false;
  bool quotes_ = false;
};

}  // namespace

void read_records(const TableSource& source, char delimiter,
                  const std::function<bool(const Record&)>& visit) {
  const Charge charge(Activity::io);
  RecordQueue queue(source.name(), delimiter);
  bool first = true;
  bool wanted = true;
  read_text(source, [&](std::string_view bytes) {
    if (std::exchange(first, false) && bytes.starts_with("\uFEFF")) bytes.remove_prefix(3);
    // In small pieces, so that a reader of the first rows pays for little more.
    for (; wanted && !bytes.empty();
         bytes.remove_prefix(std::min<std::size_t>(bytes.size(), 4096))) {
      queue.feed(bytes.substr(0, 4096));
      wanted = queue.drain(visit);
    }
    return wanted;
  });
  if (!wanted) return;
  queue.finish();
  queue.drain(visit);
}

}  // namespace symnmf
