#pragma once

// Between Python's objects and the front door's. Text crosses as bytes, and the package decodes it.

#include <nanobind/nanobind.h>

#include "symnmf/symnmf.hpp"

namespace symnmf::python {

namespace nb = nanobind;

std::string text_of(nb::handle bytes);
nb::bytes bytes_of(const std::string& text);

/// A path, or a tuple that _inputs.py made. Arrays are borrowed, so the tuple must outlive it.
Input input_of(nb::handle given);
/// From what _frames.table_of() gives.
HostTable table_of(nb::handle given);

/// (summary, datasets, tables). NumPy takes over the result's memory.
nb::tuple tuple_of(Result&& result);
Result result_of(nb::handle parts);

}  // namespace symnmf::python
