#pragma once

#include "src/io/arrays/array_file.hpp"

namespace symnmf {

/// A DataFrame as `to_hdf` writes it, with its index as `names`; null if the source is none.
std::unique_ptr<ArrayFile> open_pandas_store(const InputFile& source);

}  // namespace symnmf
