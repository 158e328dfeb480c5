#include "src/io/sparse/sparse_entries.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "src/core/log.hpp"

namespace symnmf {

std::vector<std::string> gene_names(std::vector<std::string> identifiers,
                                    const std::vector<std::string>& symbols) {
  std::unordered_map<std::string_view, Index> uses;
  for (const std::string& symbol : symbols) ++uses[symbol];
  for (std::size_t i = 0; i < std::min(identifiers.size(), symbols.size()); ++i) {
    if (!symbols[i].empty() && uses[symbols[i]] == 1) identifiers[i] = symbols[i];
  }
  return identifiers;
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
  by_column =
      format.empty() ? lines != rows || file.has(group + "barcodes") : format[0].starts_with("csc");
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

std::vector<std::string> CompressedGroup::row_names() const {
  return gene_names(
      beside({"instruments", "rows", "features/id", "genes", file.index_of("obs")}, rows),
      beside({"features/name", "gene_names"}, rows));
}

std::vector<std::string> CompressedGroup::beside(const std::vector<std::string>& names,
                                                 Index count) const {
  for (const std::string& name : names) {
    if (name.empty()) continue;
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
