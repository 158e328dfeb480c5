#include "src/io/sparse/sparse_entries.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <fstream>

#include "src/core/log.hpp"
#include "src/io/table/cells.hpp"

namespace symnmf {
namespace {

template <class T>
bool take_number(std::string_view& line, T& number) {
  line.remove_prefix(std::min(line.find_first_not_of(" \t+"), line.size()));
  const auto [end, error] = std::from_chars(line.data(), line.data() + line.size(), number);
  line.remove_prefix(end - line.data());
  return error == std::errc() &&
         (line.empty() || std::isspace(static_cast<unsigned char>(line[0])) != 0);
}

/// The next line of a Matrix Market file that is neither blank nor a comment.
class MarketLines {
 public:
  explicit MarketLines(const std::filesystem::path& path) : file_(path), in_(path) {
    std::getline(in_, line_);
    banner_ = folded(line_);
  }

  bool says(const char* word) const { return banner_.find(word) != std::string::npos; }

  /// False at the end of the file.
  template <class... Numbers>
  bool read(Numbers&... numbers) {
    while (std::getline(in_, line_)) {
      ++number_;
      std::string_view rest = trimmed(line_);
      if (rest.empty() || rest[0] == '%' || rest[0] == '\r') continue;
      if ((take_number(rest, numbers) && ...)) return true;
      throw InputError(fmt::format("{}, line {}: cannot read '{}' as {} number(s)", file_, number_,
                                   line_.substr(0, 60), sizeof...(numbers)));
    }
    return false;
  }

 private:
  std::string file_;
  std::ifstream in_;
  std::string line_;
  std::string banner_;
  Index number_ = 1;
};

}  // namespace

Index scan_matrix_market(const std::filesystem::path& path, const EntrySink& sink) {
  const std::string file = path.string();
  MarketLines lines(path);
  if (lines.says("complex") || lines.says("skew")) {
    throw InputError(
        file +
        ": only real, integer or pattern Matrix Market files are read, general or symmetric");
  }
  const bool dense = lines.says("array");
  const bool pattern = lines.says("pattern");
  const bool mirrored = !lines.says("general");
  Index rows = 0;
  Index cols = 0;
  Index promised = 0;
  if (!(dense ? lines.read(rows, cols) : lines.read(rows, cols, promised)))
    throw InputError(file + " has no line with its size; it may be truncated");
  if (mirrored && rows != cols)
    throw InputError(
        fmt::format("{} is {} x {}, not square, so it cannot be symmetric", file, rows, cols));
  sink.shape(rows, cols);
  if (dense) promised = mirrored ? rows * (rows + 1) / 2 : rows * cols;
  Index found = 0;
  Index row = 1;
  Index column = 1;
  for (double value = 1; dense     ? lines.read(value)
                         : pattern ? lines.read(row, column)
                                   : lines.read(row, column, value);
       ++found) {
    sink.add(std::max<Index>(row, 0) - 1, std::max<Index>(column, 0) - 1, value, mirrored);
    if (!dense || ++row <= rows) continue;
    ++column;
    row = mirrored ? column : 1;
  }
  if (found == promised) return found;
  throw InputError(
      fmt::format("{} has {} entries where its header promises {}; it may be truncated", file,
                  found, promised));
}

std::string compressed_group(const InputFile& source) {
  const H5Reader reader(source.path);
  if (!source.dataset.empty()) {
    const std::string group = source.dataset + (source.dataset.ends_with('/') ? "" : "/");
    return reader.has(group + "indptr") ? group : "";
  }
  for (const std::string usual : {"/S", "/A", "/X"}) {
    if (reader.has(usual)) return "";
    if (reader.has(usual + "/indptr")) return usual + "/";
  }
  std::string group;
  std::vector<std::string> matrices;
  for (const std::string& name : reader.datasets()) {
    if (name.ends_with("/indptr")) {
      group = name.substr(0, name.rfind('/') + 1);
      matrices.push_back(group);
    } else if (reader.dimensions(name) == 2) {
      matrices.push_back(name);
    }
  }
  if (group.empty() || matrices.size() == 1) return group;
  throw InputError(fmt::format("{0} holds several matrices: {1}. Name one as {0}:/name",
                               source.path.string(), format_list(matrices)));
}

CompressedGroup::CompressedGroup(const InputFile& source)
    : file(source.path),
      group(compressed_group(source)),
      place(source.path.string() + ":" + group),
      starts(file.open(group + "indptr").values<Index>()),
      indices(file.open(group + "indices")),
      values(file.open(group + "data")),
      rows(std::ssize(starts) - 1) {
  if (starts.empty() || starts[0] != 0 || !std::is_sorted(starts.begin(), starts.end()) ||
      starts.back() != indices.rows || values.rows != indices.rows) {
    throw InputError(place + ": indptr does not rise from 0 to the length of indices and data");
  }
  const auto recorded = [&](const std::vector<std::string>& names) {
    for (const std::string& name : names) {
      auto texts =
          file.has(group + name) ? file.open(group + name).strings() : file.attribute(group, name);
      if (!texts.empty()) return texts;
    }
    return std::vector<std::string>();
  };
  const std::vector<std::string> shape = recorded({"shape", "h5sparse_shape"});
  const std::vector<std::string> format = recorded({"format", "encoding-type", "h5sparse_format"});
  if (shape.size() != 2) return;
  const Index lines = std::exchange(rows, std::atoll(shape[0].c_str()));
  cols = std::atoll(shape[1].c_str());
  by_column = format.empty() ? lines != rows : format[0].starts_with("csc");
  if (lines != (by_column ? cols : rows))
    throw InputError(fmt::format("{}: indptr does not suit the shape, {} x {}", place, rows, cols));
}

void CompressedGroup::scan(const EntrySink& sink) const {
  sink.shape(rows, cols > 0 ? cols : rows);
  Index line = 0;
  for_pieces({0, indices.rows}, 1 << 20, [&](Range piece) {
    std::vector<Index> some_indices(piece.size());
    std::vector<double> some_values(piece.size());
    indices.read<Index>(piece, {0, 1}, {some_indices.data(), piece.size(), 1, 1});
    values.read<double>(piece, {0, 1}, {some_values.data(), piece.size(), 1, 1});
    for (Index e = 0; e < piece.size(); ++e) {
      while (starts[line + 1] <= piece.begin + e) ++line;
      sink.add(by_column ? some_indices[e] : line, by_column ? line : some_indices[e],
               some_values[e], false);
    }
  });
}

std::vector<std::string> CompressedGroup::beside(const std::vector<std::string>& names,
                                                 Index count) const {
  for (const std::string& name : names) {
    const std::string path = file.has(group + name) ? group + name : "/" + name;
    if (!file.has(path)) continue;
    std::vector<std::string> texts = file.open(path).strings();
    if (texts.empty() || std::ssize(texts) == count) return texts;
    throw InputError(fmt::format("{} has {} rows or columns, but {} has {} entries", place, count,
                                 path, texts.size()));
  }
  return {};
}

}  // namespace symnmf
