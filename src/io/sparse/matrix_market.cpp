#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "src/io/sparse/sparse_entries.hpp"
#include "src/io/table/cells.hpp"
#include "src/io/table/grid.hpp"

namespace symnmf {
namespace {

template <class T>
bool take_number(std::string_view& line, T& number) {
  while (!line.empty() && (line[0] == ' ' || line[0] == '\t' || line[0] == '+'))
    line.remove_prefix(1);
  const auto [end, error] = std::from_chars(line.data(), line.data() + line.size(), number);
  line.remove_prefix(end - line.data());
  return error == std::errc() &&
         (line.empty() || std::isspace(static_cast<unsigned char>(line[0])) != 0);
}

/// Takes the file's lines in turn: its banner, its size and its entries.
class MarketParser {
 public:
  MarketParser(std::string file, const EntrySink& sink) : file_(std::move(file)), sink_(sink) {}

  void take(std::string_view line) {
    if (++lines_ == 1) return take_banner(folded(line));
    if (line.ends_with('\r')) line.remove_suffix(1);
    line = trimmed(line);
    if (line.empty() || line[0] == '%') return;
    if (!std::exchange(sized_, true)) return take_size(line);
    double value = 1;
    dense_     ? parse(line, value)
    : pattern_ ? parse(line, row_, column_)
               : parse(line, row_, column_, value);
    sink_.add(std::max<Index>(row_, 0) - 1, std::max<Index>(column_, 0) - 1, value, mirrored_);
    ++found_;
    if (!dense_ || ++row_ <= rows_) return;
    ++column_;
    row_ = mirrored_ ? column_ : 1;
  }

  Index finish() const {
    if (!sized_) throw InputError(file_ + " has no line with its size; it may be truncated");
    if (found_ == promised_) return found_;
    throw InputError(
        fmt::format("{} has {} entries where its header promises {}; it may be truncated", file_,
                    found_, promised_));
  }

 private:
  template <class... Numbers>
  void parse(std::string_view line, Numbers&... numbers) const {
    if (std::string_view rest = line; (take_number(rest, numbers) && ...)) return;
    throw InputError(fmt::format("{}, line {}: cannot read '{}' as {} number(s)", file_, lines_,
                                 line.substr(0, 60), sizeof...(numbers)));
  }

  void take_banner(const std::string& banner) {
    const auto says = [&](const char* word) { return banner.find(word) != std::string::npos; };
    if (says("complex") || says("skew"))
      throw InputError(
          file_ +
          ": only real, integer or pattern Matrix Market files are read, general or symmetric");
    dense_ = says("array");
    pattern_ = says("pattern");
    mirrored_ = !says("general");
  }

  void take_size(std::string_view line) {
    Index cols = 0;
    dense_ ? parse(line, rows_, cols) : parse(line, rows_, cols, promised_);
    if (mirrored_ && rows_ != cols)
      throw InputError(
          fmt::format("{} is {} x {}, not square, so it cannot be symmetric", file_, rows_, cols));
    sink_.shape(rows_, cols);
    if (dense_) promised_ = mirrored_ ? rows_ * (rows_ + 1) / 2 : rows_ * cols;
  }

  std::string file_;
  const EntrySink& sink_;
  bool dense_ = false;
  bool pattern_ = false;
  bool mirrored_ = false;
  bool sized_ = false;
  Index lines_ = 0;
  Index rows_ = 0;
  Index promised_ = 0;
  Index found_ = 0;
  Index row_ = 1;
  Index column_ = 1;
};

}  // namespace

Index scan_matrix_market(const InputFile& source, const EntrySink& sink) {
  const TableSource text = source.text();
  text_size(text);
  MarketParser parser(text.name(), sink);
  std::string line;  // the part of it that earlier bytes held
  read_text(text, [&](std::string_view bytes) {
    for (std::size_t end = 0; (end = bytes.find('\n')) != std::string::npos;
         bytes.remove_prefix(end + 1)) {
      parser.take(line.empty() ? bytes.substr(0, end) : line.append(bytes.substr(0, end)));
      line.clear();
    }
    line += bytes;
    return true;
  });
  parser.take(line);
  return parser.finish();
}

std::vector<std::string> names_beside_10x(const InputFile& source,
                                          std::initializer_list<const char*> stems) {
  const std::string name = source.path.filename();
  const std::size_t at = name.rfind("matrix.mtx");
  for (const char* stem : stems) {
    if (at == std::string::npos) break;
    const std::filesystem::path file =
        source.path.parent_path() / std::string(name).replace(at, 10, stem + std::string(".tsv"));
    if (!exists(file)) continue;
    std::array<std::vector<std::string>, 2> columns;
    text_grid(file, '\t')->for_batches([&](const Batch& batch) {
      for (Row row{&batch}; row.at < batch.rows(); ++row.at) {
        for (Index c = 0; c < std::min<Index>(2, row.width()); ++c)
          columns[c].emplace_back(row[c].text);
      }
      return true;
    });
    return gene_names(columns[0], columns[1]);
  }
  return {};
}

}  // namespace symnmf
