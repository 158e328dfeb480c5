#pragma once

#include "src/analysis/sampled_windows.hpp"
#include "src/comm/rank_groups.hpp"
#include "symnmf/analysis/windows.hpp"

namespace symnmf {

/// Windows of a series. Where they are small, each group of ranks holds the whole series, and
/// `rows` are those of this rank's group. Calls but the constructor are collective over that group.
class RollingWindows : public WindowSource, public SamplesWindows {
 public:
  /// The series must outlive this object.
  RollingWindows(const Comm& comm, const Series& series, WindowOptions options, bool may_group);

  const RankGroups& groups() const { return groups_; }
  void examine(Index window, Index measure, const Labeller& label, const Index& k,
               WindowResult& result) override;
  double checksum(Index window) const override;
  std::optional<std::vector<int>> truth(Index window) const override;

  /// Has the first measure labelled on the first long stretch with most instruments, to choose k.
  /// Returns words for that stretch.
  std::string examine_for_rank(const Labeller& label);
  /// Sets result.changes, after examine(). `earlier` is the window a width before, or null.
  void find_changes(Index window, Index measure, const WindowResult* earlier, Index k,
                    WindowResult& result);
  double mean_dependence(Index window, Index measure) const;

  /// Makes these the first windows, wherever the series now starts, and the rest follow from there.
  void continue_from(const std::vector<std::string>& stored_ends);
  /// Where a window's digest starts: it covers the days that are new to it, and some more.
  std::string digest_start(Index window) const;
  /// For each of this rank's instruments, a few random sums of its returns between two days. The
  /// distance between digests is about that between the returns. None if the series lacks those
  /// days.
  std::optional<std::vector<float>> digest(const std::string& first, const std::string& last) const;
  static constexpr Index digest_length = 8;

 private:
  /// What the measures of one window share.
  struct Shared {
    Index window = -1;
    std::unique_ptr<Series> held_ranks;
    std::optional<Standardised> plain;
  };

  Range time(Index window) const { return {stops_[window] - options_.width, stops_[window]}; }
  std::string day_name(Index observation) const;
  /// The observations up to and including that day.
  Index count_to(const std::string& day) const;
  void add_windows_from(Index stop);
  Shared& shared(Index window);
  /// The window's rank correlation, with the market kept.
  const Standardised& plain_ranks(Index window);
  Range stretch_for_rank() const;
  std::vector<int> labels_of(const Standardised& z, Range days, const MeasureOptions& options,
                             Storage mode, const Labeller& label) const;

  const Series& original_;
  WindowOptions options_;
  RankGroups groups_;
  const Comm& comm_;
  std::unique_ptr<Series> held_;
  const Series* series_;  ///< the original, or its copy in memory
  Machine machine_;
  std::vector<Index> stops_;  ///< the observation after each window
  Shared shared_;
  mutable std::vector<double> day_hashes_;
};

}  // namespace symnmf
