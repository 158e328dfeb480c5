#include "src/series/series.hpp"

#include "kernels/dense/elementwise.hpp"
#include "kernels/runtime/runtime.hpp"
#include "src/comm/chosen_rows.hpp"
#include "src/core/log.hpp"
#include "src/series/market.hpp"

namespace symnmf {
namespace {

class HeldSeries : public Series {
 public:
  explicit HeldSeries(const Series& source)
      : returns_("returns", source.rows.local(), source.observations, Contents::unset) {
    Series::operator=(source);
    if (has_truth) groups = source.truth(observations - 1);
    for_block_rows(observations, "reading returns", [&](Range local) {
      source.read(local.shifted(rows.mine().begin), {0, observations}, returns_.slice(local));
    });
  }

  HeldSeries(const Partition& partition, Array<float> returns) : returns_(std::move(returns)) {
    rows = partition;
    observations = returns_.cols;
  }

  void regroup(const RankGroups& ranks) {
    returns_ = ranks.regroup(rows.n, returns_);
    rows = ranks.own().partition(rows.n);
    has_truth = false;
  }

  void read(Range instruments, Range time, Out out) const override {
    copy(view(instruments.shifted(-rows.mine().begin), time, out), out);
  }

  In view(Range local, Range time, Out /*space*/) const override {
    return returns_.slice(local).columns(time);
  }

 private:
  Array<float> returns_;
};

class ChosenDays : public Series {
 public:
  ChosenDays(const Series& source, const std::vector<int>& days)
      : source_(source), days_(upload("chosen days", days)) {
    rows = source.rows;
    observations = std::ssize(days);
    overlap = source.overlap;
  }

  void read(Range instruments, Range time, Out out) const override {
    const Out whole = space_.workspace("all days", instruments.size(), source_.observations);
    source_.read(instruments, {0, source_.observations}, whole);
    take_columns(whole, days_.slice(time), out);
  }

 private:
  const Series& source_;
  Array<int> days_;
  mutable Array<float> space_;
};

class OwnInstruments : public Series {
 public:
  OwnInstruments(const Series& source, Range local)
      : source_(source), first_(source.rows.mine().begin + local.begin) {
    rows = {local.size()};
    observations = source.observations;
    overlap = source.overlap;
    ranked = source.ranked;
  }

  void read(Range instruments, Range time, Out out) const override {
    source_.read(instruments.shifted(first_), time, out);
  }

 private:
  const Series& source_;
  Index first_;
};

class Stretch : public Series {
 public:
  Stretch(const Series& source, Range time) : source_(source), first_(time.begin) {
    rows = source.rows;
    observations = time.size();
    overlap = source.overlap;
    daily = source.daily;
    if (!source.dates.empty())
      dates.assign(source.dates.begin() + time.begin, source.dates.begin() + time.end);
  }

  void read(Range instruments, Range time, Out out) const override {
    source_.read(instruments, time.shifted(first_), out);
  }

 private:
  const Series& source_;
  Index first_;
};

class WithoutDoubtful : public Series {
 public:
  explicit WithoutDoubtful(std::unique_ptr<Series> source)
      : Series(*source), source_(std::move(source)) {}

  void read(Range instruments, Range time, Out out) const override {
    source_->read(instruments, time, out);
    for (const Doubt& each : doubts) {
      const Index row = each.instrument - instruments.begin;
      if (instruments.contains(each.instrument)) fill(out.slice({row, row + 1}), NAN);
    }
  }

 private:
  std::unique_ptr<Series> source_;
};

void read_rows(const Series& series, const std::vector<int>& local, Range time, Out out) {
  for (Index at = 0; at < out.rows; ++at) {
    const Index instrument = series.rows.mine().begin + local[at];
    series.read({instrument, instrument + 1}, time, out.slice({at, at + 1}));
  }
}

/// Holds some returns that were read from `source`.
std::unique_ptr<Series> held_like(const Series& source, const Partition& rows,
                                  Array<float> returns) {
  auto held = std::make_unique<HeldSeries>(rows, std::move(returns));
  held->overlap = source.overlap;
  held->ranked = source.ranked;
  return held;
}

}  // namespace

std::unique_ptr<Series> without_doubtful(std::unique_ptr<Series> series) {
  return series->doubts.empty() ? std::move(series)
                                : std::make_unique<WithoutDoubtful>(std::move(series));
}

void require_no_doubt(const Comm& comm, const Series& series) {
  if (!series.doubt.empty()) throw InputError(series.doubt);
  comm.agree([&] {
    if (!series.doubts.empty()) throw InputError(series.doubts[0].cause);
  });
}

std::unique_ptr<Series> stretch_of(const Series& series, Range time) {
  return std::make_unique<Stretch>(series, time);
}

std::unique_ptr<Series> own_instruments(const Series& series, Range local) {
  return std::make_unique<OwnInstruments>(series, local);
}

Array<float> gather_returns(const Comm& comm, const Series& series, Range time,
                            const std::vector<Index>& instruments) {
  return gather_chosen(comm, series.rows, instruments, time.size(),
                       [&](const auto& local, Out out) { read_rows(series, local, time, out); });
}

std::unique_ptr<Series> chosen_instruments(const Comm& comm, const Series& series, Range time,
                                           const std::vector<Index>& instruments) {
  const Array<float> all = gather_returns(comm, series, time, instruments);
  const Partition rows = comm.partition(all.rows);
  return held_like(series, rows, clone(all.slice(rows.mine())));
}

std::unique_ptr<Series> own_chosen_instruments(const Series& series, Range time,
                                               const std::vector<Index>& instruments) {
  const std::vector<int> local = own_chosen(series.rows, instruments);
  Array<float> returns("chosen returns", std::ssize(local), time.size(), Contents::unset);
  read_rows(series, local, time, returns);
  return held_like(series, {std::ssize(local)}, std::move(returns));
}

std::unique_ptr<Series> series_of_rows(Array<float> returns) {
  const Partition rows{returns.rows};
  return std::make_unique<HeldSeries>(rows, std::move(returns));
}

bool has_room_for_returns(const Comm& comm, Index instruments, Index observations) {
  return 4.0 * static_cast<double>(instruments * observations) < memory_per_rank(comm) / 6;
}

std::unique_ptr<Series> chosen_days(const Series& series, const std::vector<int>& days) {
  return std::make_unique<ChosenDays>(series, days);
}

Index block_height(Index cols) {
  return round_up(ceil_div(on_gpu() ? 1 << 26 : 1 << 19, cols), sum_run);
}

void Series::for_block_rows(Index days, const std::string& task,
                            const std::function<void(Range)>& visit) const {
  Progress progress(task);
  for_pieces({0, rows.local()}, block_height(days), [&](Range local) {
    visit(local);
    progress.update(static_cast<double>(local.end) / static_cast<double>(rows.local()));
  });
}

void Series::for_blocks(Range time, const std::string& task,
                        const std::function<void(Range, Out)>& visit) const {
  Array<float> space;
  for_block_rows(time.size(), task, [&](Range local) {
    const Out block = space.workspace("block of returns", local.size(), time.size());
    read(local.shifted(rows.mine().begin), time, block);
    visit(local, block);
  });
}

std::unique_ptr<Series> hold_in_memory(const Series& series) {
  return std::make_unique<HeldSeries>(series);
}

std::unique_ptr<Series> hold_in_groups(const RankGroups& groups, const Series& series) {
  std::unique_ptr<HeldSeries> held;
  groups.all().agree([&] { held = std::make_unique<HeldSeries>(series); });
  if (groups.count() > 1) held->regroup(groups);
  return held;
}

}  // namespace symnmf
