#pragma once

#include "src/io/arrays/array_file.hpp"

namespace symnmf {

/// NumPy's .npy; a vector reads as one column.
std::unique_ptr<ArrayFile> open_npy(const std::filesystem::path& path);
/// The published .dat: a bare square matrix, described by FILE.dat.meta.json.
std::unique_ptr<ArrayFile> open_dat(const std::filesystem::path& path);
/// A .npy vector of labels.
std::vector<int> read_npy_groups(const std::filesystem::path& path);

}  // namespace symnmf
