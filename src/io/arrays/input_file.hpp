#pragma once

#include <filesystem>
#include <string>

#include "src/io/source/bytes.hpp"
#include "symnmf/input.hpp"

namespace symnmf {

/// FILE or FILE:/dataset, and what the file's first bytes say it is.
struct InputFile {
  enum class Format { text, hdf5, parquet, npy, dat, matrix_market, feather, spz };

  explicit InputFile(const std::string& text, std::string text_encoding = "");
  bool is_arrow() const { return format == Format::parquet || format == Format::feather; }
  bool is_table() const { return format == Format::text || is_arrow(); }

  TableSource text() const { return {path, encoding, dataset.empty() ? "" : dataset.substr(1)}; }

  const HostTable* lent = nullptr;  ///< if the caller has lent a table by this name
  std::filesystem::path path;
  std::string dataset;
  std::string encoding;
  Format format = Format::text;
};

/// The table that the open call has been lent by that name, or null.
const HostTable* lent_table(const std::string& name);

}  // namespace symnmf
