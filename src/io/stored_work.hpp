#pragma once

// Checkpoints and a monitor's windows, which a later run builds on without being able to tell a
// wrong number from a right one. Each says which method made it, and ends in a checksum.

#include <filesystem>

#include "symnmf/io/hdf5.hpp"

namespace symnmf {

/// Rises whenever the same input and options come to give another matrix, rank or labels. A file
/// without one has version 1, and no checksum.
constexpr int method_version = 2;

/// Adds the method version, closes the file at `path`, and appends its checksum. Collective.
void seal(const Comm& comm, H5Writer& file, const std::filesystem::path& path);

/// Returns the file's method version. Throws if it is damaged, or from a later release. Collective.
int check_stored_work(const Comm& comm, const std::filesystem::path& path);

}  // namespace symnmf
