#pragma once

#include "symnmf/io/array_file.hpp"

namespace symnmf {

/// A DataFrame as `to_hdf` writes it, with its index as `names`; null if the source is none.
std::unique_ptr<ArrayFile> open_pandas_store(const Source& source);

}  // namespace symnmf
