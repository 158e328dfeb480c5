#include "src/rectangular/rectangle.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <future>
#include <numeric>

#include "kernels/dense/elementwise.hpp"
#include "kernels/dense/products.hpp"
#include "kernels/dense/reductions.hpp"
#include "kernels/runtime/runtime.hpp"
#include "src/core/call_scope.hpp"
#include "src/core/threads.hpp"

namespace symnmf {
namespace {

double entries_a_row(const RowSource& source) {
  return std::max(source.stored / static_cast<double>(std::max<Index>(source.rows.local(), 1)),
                  1.0);
}

/// A block's rows of the operand take 24 kB, unless its runs would be too short to pay their way.
Index block_width(const RowSource& source, Index k) {
  const double for_long_runs = 32 * static_cast<double>(source.cols) / entries_a_row(source);
  return std::max<Index>(6144 / padded(k), std::llround(for_long_runs));
}

/// A slab for a CPU, with sparse rows in the order of a simd::Band.
Slab slab_in_blocks(const HostRows& rows, Index first_row, Index cols, Index width) {
  const Index blocks = ceil_div(cols, width);
  const Index entries = std::ssize(rows.values);
  std::vector<Index> starts(blocks * rows.count + 1);
  share_items(rows.count, 16 * blocks, [&](Index i) {
    auto next = rows.columns.begin() + rows.starts[i];
    for (Index block = 0; block < blocks; ++block) {
      const auto end =
          std::lower_bound(next, rows.columns.begin() + rows.starts[i + 1], (block + 1) * width);
      starts[block * rows.count + i + 1] = end - std::exchange(next, end);
    }
  });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  Slab slab{{first_row, first_row + rows.count}, Array<float>("slab", 1, entries, Contents::unset)};
  Array<int> columns("columns", entries, 1, Contents::unset);
  share_items(rows.count, 2 * entries / rows.count, [&](Index i) {
    Index next = rows.starts[i];
    for (Index run = i; run < blocks * rows.count; run += rows.count) {
      const Index length = starts[run + 1] - starts[run];
      std::copy_n(rows.columns.begin() + next, length, columns.data + starts[run]);
      std::copy_n(rows.values.begin() + next, length, slab.values.data + starts[run]);
      next += length;
    }
  });
  slab.band.emplace(rows.count, cols, starts, std::move(columns), slab.values);
  return slab;
}

constexpr std::array all_facts{
    &EntryFacts::observed, &EntryFacts::stored_missing, &EntryFacts::nonzeros, &EntryFacts::sum,
    &EntryFacts::squares,  &EntryFacts::log_sum,        &EntryFacts::fractions};

/// `length` counts the zeros that are implied too.
EntryFacts facts_of(std::span<const float> row, Index length, bool with_details) {
  double gaps = 0;
  double nonzeros = 0;
  double sum = 0;
  double squares = 0;
#pragma omp simd reduction(+ : gaps, nonzeros, sum, squares)
  for (std::size_t j = 0; j < row.size(); ++j) {  // NOLINT(modernize-loop-convert)
    const double given = row[j];
    const double value = std::isnan(given) ? 0 : given;
    gaps += std::isnan(given) ? 1.0 : 0.0;
    nonzeros += value != 0 ? 1.0 : 0.0;
    sum += value;
    squares += value * value;
  }
  double log_sum = 0;
  double fractions = 0;
  for (std::size_t j = 0; with_details && j < row.size(); ++j) {
    if (!(row[j] > 0)) continue;
    log_sum += std::log(row[j]);
    fractions += row[j] != std::floor(row[j]) ? 1 : 0;
  }
  return {static_cast<double>(length) - gaps, gaps, nonzeros, sum, squares, log_sum, fractions};
}

/// Gathers pieces of rows into a slab on the device. Small pieces stay in the host's cache and
/// reuse its pages, while a GPU wants large slabs.
class SlabBuilder {
 public:
  SlabBuilder(const RowSource& source, Index first_row, Index room)
      : source_(source),
        rows_{first_row, first_row},
        values_("slab", room, 1, Contents::unset),
        columns_("columns", source.sparse ? room : 0, 1, Contents::unset) {}

  bool has_room_for(const HostRows& piece) const {
    return used_ + std::ssize(piece.values) <= values_.rows;
  }

  void add(const HostRows& piece) {
    detail::to_device(values_.data + used_, piece.values.data(), 4 * std::ssize(piece.values));
    if (source_.sparse)
      detail::to_device(columns_.data + used_, piece.columns.data(), 4 * std::ssize(piece.columns));
    for (std::size_t i = 1; i < piece.starts.size(); ++i)
      starts_.push_back(used_ + piece.starts[i]);
    used_ += std::ssize(piece.values);
    rows_.end += piece.count;
  }

  Slab finish() {
    Slab slab{rows_, std::move(values_)};
    Out& values = slab.values;
    values =
        source_.sparse ? values.reshaped(1, used_) : values.reshaped(rows_.size(), source_.cols);
    if (!source_.sparse) return slab;
    columns_.rows = used_;
    slab.band.emplace(rows_.size(), source_.cols, starts_, std::move(columns_), values);
    return slab;
  }

 private:
  const RowSource& source_;
  Range rows_;
  Index used_ = 0;
  Array<float> values_;
  Array<int> columns_;
  std::vector<Index> starts_{0};
};

}  // namespace

double slab_entries(bool gpu) { return gpu ? 1 << 25 : 1 << 20; }

Array<float> padded_copy(In x) {
  Array<float> wide("padded operand", x.rows, padded(x.cols));
  copy(x, wide.columns({0, x.cols}));
  return wide;
}

void Slab::times(In entries, In x, Out y) const {
  if (right.cols == 0) return band ? band->multiply(entries, x, y) : multiply(entries, x, y);
  const Array<float> core("core", right.cols, x.cols, Contents::unset);
  multiply(right, x, core, {.transpose_a = true});
  multiply(entries, core, y);
}

void Slab::add_transposed(In entries, In y, Out x) const {
  if (band) return band->add_transposed(entries, y, x);
  if (right.cols == 0) return multiply(entries, y, x, {.transpose_a = true, .add = true});
  const Array<float> core("core", right.cols, y.cols, Contents::unset);
  multiply(entries, y, core, {.transpose_a = true});
  multiply(right, core, x, {.add = true});
}

void Slab::sample(In w, In h, Out entries) const {
  band ? band->sample(w, h, entries) : multiply(w, h, entries, {.transpose_b = true});
}

Rectangle::Rectangle(const Comm& communicator, RowSource source, RectangleOptions options)
    : comm(communicator),
      cols(source.cols),
      zeros_implied(source.sparse && !source.zeros_missing),
      source_(std::move(source)),
      options_(options) {
  read_slabs(
      [&](const HostRows& rows) {
        std::vector<EntryFacts> of_rows(rows.count);
        share_items(rows.count, 2 * std::llround(entries_a_row(source_)), [&](Index i) {
          const Range row = rows.places(i);
          of_rows[i] = facts_of(std::span(rows.values).subspan(row.begin, row.size()),
                                zeros_implied ? cols : row.size(), options.with_details);
        });
        for (const EntryFacts& row : of_rows) {
          for (const auto fact : all_facts) facts.*fact += row.*fact;
          row_squares.push_back(row.squares);
        }
      },
      [&](Slab slab) {
        local = slab.rows.end;
        if (!options.stream) held_.push_back(std::move(slab));
      });
  for (const auto fact : all_facts) facts.*fact = comm.sum(facts.*fact);
}

Rectangle::Rectangle(const Comm& communicator, Array<float> dense, Array<float> right)
    : comm(communicator),
      local(dense.rows),
      cols(right.cols > 0 ? right.rows : dense.cols),
      factored(right.cols > 0) {
  const Array<double> squares("squared lengths", local);
  add_row_dots(dense, dense, squares);
  row_squares = download(squares);
  facts.squares = comm.sum(local_sum(squares));
  if (local > 0) held_.push_back({{0, local}, std::move(dense), {}, std::move(right)});
}

void Rectangle::read_slabs(const std::function<void(const HostRows&)>& look,
                           const std::function<void(Slab)>& take) const {
  const Index width = block_width(source_, options_.k);
  const auto wanted = static_cast<Index>(slab_entries(false) / entries_a_row(source_));
  const Index height = round_up(std::clamp<Index>(wanted, 1, on_gpu() ? 1 << 16 : 4000), 96);
  const Range mine = source_.rows.mine();
  const auto start_reading = [&](Index first) {
    return std::async(options_.stream || on_gpu() ? std::launch::async : std::launch::deferred,
                      [&, first] {
                        HostRows rows = source_.read(Range{first, first + height}.within(mine));
                        if (look) look(rows);
                        return rows;
                      });
  };
  comm.agree([&] {
    std::future<HostRows> next;
    std::unique_ptr<SlabBuilder> slab;
    const auto close_slab = [&] { take(std::exchange(slab, nullptr)->finish()); };
    Index rows_done = 0;
    double unread = source_.stored;
    for (Index first = mine.begin; first < mine.end; first += height) {
      heed_stop();
      if (!next.valid()) next = start_reading(first);
      const HostRows rows = next.get();
      if (first + height < mine.end) next = start_reading(first + height);
      if (rows.count == 0) continue;
      const Index first_row = std::exchange(rows_done, rows_done + rows.count);
      if (source_.sparse && !on_gpu()) {
        take(slab_in_blocks(rows, first_row, cols, width));
        continue;
      }
      if (slab && !slab->has_room_for(rows)) close_slab();
      if (!slab) {
        // Whole pieces, so that little of the room goes unused.
        const Index piece = std::max<Index>(std::ssize(rows.values), 1);
        const auto most = static_cast<Index>(on_gpu() ? slab_entries(true) : 0);
        const Index room = std::min(most / piece * piece, static_cast<Index>(unread));
        slab = std::make_unique<SlabBuilder>(source_, first_row, std::max(room, piece));
      }
      slab->add(rows);
      unread -= static_cast<double>(rows.values.size());
      if (!on_gpu()) close_slab();
    }
    if (slab) close_slab();
  });
}

void Rectangle::for_slabs(const std::function<void(const Slab&)>& visit) const {
  if (options_.stream) return read_slabs({}, [&](const Slab& slab) { visit(slab); });
  comm.agree([&] {
    for (const Slab& slab : held_) {
      heed_stop();
      visit(slab);
    }
  });
}

PassWork Rectangle::work_of_products(int count, Index width) const {
  if (factored) return {};
  const double entries = source_.sparse ? source_.stored : static_cast<double>(local * cols);
  return {2 * count * entries * static_cast<double>(width),
          count * entries * (source_.sparse ? 8 : 4)};
}

void Rectangle::times(In x, Out y) const {
  run_pass(work_of_products(1, x.cols), [&] {
    for_slabs([&](const Slab& slab) { slab.times(slab.values, x, y.slice(slab.rows)); });
  });
}

void Rectangle::transposed_times(In y, Out x) const {
  fill(x, 0);
  for_slabs([&](const Slab& slab) { slab.add_transposed(slab.values, y.slice(slab.rows), x); });
  comm.device().all_reduce(x.data, x.size());
}

}  // namespace symnmf
