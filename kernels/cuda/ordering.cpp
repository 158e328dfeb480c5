#include "kernels/cuda/ordering.hpp"

#include <cub/device/device_segmented_sort.cuh>

#include "kernels/cuda/status.hpp"
#include "kernels/dense/half_bits.hpp"
#include "kernels/runtime/kokkos.hpp"
#include "kernels/runtime/queue.hpp"
#include "kernels/runtime/runtime.hpp"
#include "kernels/runtime/workspace.hpp"

namespace symnmf::cuda {

/// Rows of keys, of which each has a leading part to be sorted.
template <class Key>
struct Segments {
  /// In a workspace.
  Segments(Index rows, Index cols) {
    constexpr Index floats = sizeof(Key) / 4;
    const Out room = workspace().panels.workspace("keys to sort", 2 * rows, cols * floats);
    keys = {reinterpret_cast<Key*>(room.data), rows, cols, cols};
    const View<int> offsets = workspace().offsets.workspace("segments", 2 * rows, 1);
    begins = offsets.slice({0, rows});
    ends = offsets.slice({rows, 2 * rows});
  }

  SYMNMF_PORTABLE void set_length(Index i, Index length) const {
    begins[i] = static_cast<int>(i * keys.cols);
    ends[i] = static_cast<int>(i * keys.cols + length);
  }

  /// Into rising order. The host waits, since CUB chooses its kernels by the segments' lengths.
  void sort() {
    const LibraryCall call("CUB sort");
    cub::DoubleBuffer<Key> both(keys.data, keys.data + keys.size());
    std::size_t bytes = 0;
    const auto sort_in = [&](void* scratch) {
      check(cub::DeviceSegmentedSort::SortKeys(scratch, bytes, both, keys.size(), keys.rows,
                                               begins.data, ends.data,
                                               static_cast<cudaStream_t>(device_stream())),
            "cub::DeviceSegmentedSort");
    };
    sort_in(nullptr);  // only sets the bytes
    begin_blocking_copy(2 * sizeof(int));
    sort_in(library_scratch(bytes));
    keys.data = both.Current();
  }

  View<Key> keys;
  View<int> begins;
  View<int> ends;
};

constexpr Index most_key_bytes = 1 << 27;

/// The first place in [low, high) whose value is not under `value` or, with `past`, is over it.
SYMNMF_PORTABLE int first_place(const float* sorted, int low, int high, float value, bool past) {
  while (low < high) {
    const int middle = (low + high) / 2;
    const bool before = past ? sorted[middle] <= value : sorted[middle] < value;
    low = before ? middle + 1 : low;
    high = before ? high : middle;
  }
  return low;
}

/// Sorts a copy of each row, with its gaps last, and looks each value up in it.
void rank_some_rows(Out x) {
  Segments<float> copies(x.rows, x.cols);
  for_rows(
      "keys of ranks", x.rows, KOKKOS_LAMBDA(const Team& team) {
        const Index i = team.league_rank();
        team_for(team, x.cols,
                 [&](Index j) { copies.keys(i, j) = missing(x(i, j)) ? INFINITY : x(i, j); });
        if (team.team_rank() == 0) copies.set_length(i, x.cols);
      });
  copies.sort();
  for_rows(
      "look up ranks", x.rows, KOKKOS_LAMBDA(const Team& team) {
        float* const row = &x(team.league_rank(), 0);
        const float* const sorted = &copies.keys(team.league_rank(), 0);
        const int count = team_count(team, x.cols, [=](Index j) { return !missing(row[j]); });
        team_for(team, x.cols, [&](Index j) {
          const float value = row[j];
          if (missing(value)) return;
          const int first = first_place(sorted, 0, count, value, false);
          const bool tied = first + 1 < count && sorted[first + 1] == value;
          const int end = tied ? first_place(sorted, first, count, value, true) : first + 1;
          row[j] = 0.5F * static_cast<float>(first + end + 1);
        });
      });
}

void rank_rows(Out x) {
  if (x.size() == 0) return;
  for_pieces({0, x.rows}, ceil_div(most_key_bytes / 4, x.cols),
             [&](Range rows) { rank_some_rows(x.slice(rows)); });
}

/// Keys rise as the closeness falls, and then with the index. No closeness is negative.
SYMNMF_PORTABLE std::uint64_t key_of(Neighbour neighbour) {
  return std::uint64_t{~same_bits<std::uint32_t>(neighbour.closeness)} << 32U |
         static_cast<std::uint32_t>(neighbour.index);
}

SYMNMF_PORTABLE Neighbour neighbour_of(std::uint64_t key) {
  return {same_bits<float>(~static_cast<std::uint32_t>(key >> 32U)), static_cast<int>(key)};
}

/// Sorts each list together with the few entries that reach its last. They are gathered in no fixed
/// order, but no two keys are equal. Entry (i, i + diagonal) is passed over.
void offer_to_some_rows(In tile, Index first, Index diagonal, View<Neighbour> lists) {
  Segments<std::uint64_t> offers(tile.rows, lists.cols + tile.cols);
  for_rows(
      "gather neighbours", tile.rows, KOKKOS_LAMBDA(const Team& team) {
        const Index i = team.league_rank();
        if (team.team_rank() == 0) offers.set_length(i, lists.cols);
        team_for(team, lists.cols, [&](Index j) { offers.keys(i, j) = key_of(lists(i, j)); });
        team.team_barrier();
        const float least = lists(i, lists.cols - 1).closeness;
        team_for(team, tile.cols, [&](Index j) {
          if (tile(i, j) < least || tile(i, j) <= 0 || j == i + diagonal) return;
          offers.keys.data[Kokkos::atomic_fetch_add(&offers.ends[i], 1)] =
              key_of({tile(i, j), static_cast<int>(first + j)});
        });
      });
  offers.sort();
  for_entries(
      "keep neighbours", lists.rows, lists.cols,
      KOKKOS_LAMBDA(Index i, Index j) { lists(i, j) = neighbour_of(offers.keys(i, j)); });
}

void offer_neighbours(In tile, Index first, bool on_diagonal, View<Neighbour> lists) {
  for_pieces({0, tile.rows}, ceil_div(most_key_bytes / 8, lists.cols + tile.cols), [&](Range rows) {
    offer_to_some_rows(tile.slice(rows), first, on_diagonal ? rows.begin : tile.cols,
                       lists.slice(rows));
  });
}

}  // namespace symnmf::cuda
