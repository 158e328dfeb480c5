#pragma once

// A program linked with CUDA does not load without a driver. So `symnmf` is the CPU build, and it
// replaces itself with `symnmf-cuda`, beside it, before MPI starts.

#include <string>

#include "src/app/options.hpp"

namespace symnmf::app {

/// Replaces this process with the other build if the options call for it. Otherwise returns why
/// this one was chosen. Throws if a GPU is demanded and there is none to use.
std::string select_build(const Options& options);

/// Replaces this process with the Python program that draws the report.
[[noreturn]] void launch_report(const Options& options);

/// Compares one small product and each collective with the host's arithmetic. Collective.
void self_check(const Comm& comm);

}  // namespace symnmf::app
