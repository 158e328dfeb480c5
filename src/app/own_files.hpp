#pragma once

// The files that a command writes, and the rule that none of them is one that it reads.

#include <filesystem>

#include "src/app/options.hpp"

namespace symnmf::app {

/// What the commands write beside result.h5 and summary.json.
inline constexpr std::array output_tables{
    "labels.csv",     "members.csv",    "closeness.csv", "loadings.csv", "clusters.csv",
    "tree.csv",       "splits.csv",     "signals.csv",   "episodes.csv", "moves.csv",
    "co_crashes.csv", "components.csv", "exposures.csv", "report.html"};

/// The file that --factors names, itself or through the folder of a run.
std::filesystem::path factors_file(const Options& options);

/// Throws if the command would replace or remove a file that it reads, under whatever name.
void refuse_to_replace_inputs(const Options& options);

}  // namespace symnmf::app
