#pragma once

// What the tasks that start from a series share. All of it is collective.

#include "src/matrix/source.hpp"
#include "src/tasks/results/findings.hpp"

namespace symnmf {

bool is_planted(const Input& input);
/// The rank to plan for where none is given.
Index likely_rank(const Input& input, const PlantedOptions& planted);
/// The series that is planted, read or borrowed, timed as the call's `load`.
std::unique_ptr<Series> open_input(Call& call, const Input& input, const ReadOptions& read,
                                   PlantedOptions planted);
/// Throws if Z has been made, and fewer than two instruments are left.
void require_instruments(const Call& call, SeriesSource& source);

/// Name and reason of every instrument that has a reason or is `left_out(local row)`, with a
/// warning.
Json report_excluded(const Comm& comm, const Partition& rows, const Names& names,
                     const std::vector<Exclusion>& reasons,
                     const std::function<bool(Index)>& left_out = {});

/// splits.csv, and bad_prints.csv if there are any.
void add_splits(const Comm& comm, Findings& findings, const Series& series);
/// labels.csv, from each rank's own rows, which must outlive the findings.
void add_labels(Findings& findings, const std::vector<int>& labels,
                const std::vector<float>& margins);

/// For a command that only measures dependence.
inline ReadOptions day_by_day(ReadOptions read) {
  read.spans_gaps = read.horizon > 1;
  return read;
}

}  // namespace symnmf
