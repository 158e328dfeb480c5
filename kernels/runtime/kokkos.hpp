#pragma once

// The differences between Kokkos 3.4 and 5, and the loop shapes that the kernels share. Indices are
// always 64-bit, and arrays are addressed through View, so no Kokkos default applies.

#include <Kokkos_Core.hpp>
#include <algorithm>
#include <cmath>
#include <optional>

#include "src/core/view.hpp"

// Lets a CPU compiler reorder the next loop's sums, which it must do to vectorise them.
#ifdef KOKKOS_ENABLE_CUDA
#define SYMNMF_VECTOR_SUM(...)
#define SYMNMF_VECTOR_LOOP
#else
#define SYMNMF_PRAGMA(text) _Pragma(#text)
#define SYMNMF_VECTOR_SUM(...) SYMNMF_PRAGMA(omp simd reduction(+ : __VA_ARGS__))
#define SYMNMF_VECTOR_LOOP SYMNMF_PRAGMA(omp simd)
#endif

// On x86, compiles a function with all that it calls for each width of vector, and takes the widest
// that the processor has. The build turns FMA off here, so that all widths round alike.
#if defined(__x86_64__) && !defined(__clang__) && !defined(KOKKOS_ENABLE_CUDA)
#define SYMNMF_WIDEST \
  __attribute__((flatten, target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define SYMNMF_WIDEST
#endif

namespace symnmf {

using Device = Kokkos::DefaultExecutionSpace;
using Host = Kokkos::DefaultHostExecutionSpace;
using Loop = Kokkos::RangePolicy<Device, Kokkos::IndexType<Index>>;
using HostLoop = Kokkos::RangePolicy<Host, Kokkos::IndexType<Index>>;
using Teams = Kokkos::TeamPolicy<Device, Kokkos::IndexType<Index>>;
using Team = Teams::member_type;

constexpr bool device_is_gpu = !std::is_same_v<Device::memory_space, Kokkos::HostSpace>;

using DeviceMemory = Device::memory_space;
#ifdef KOKKOS_ENABLE_CUDA
using PinnedMemory = Kokkos::CudaHostPinnedSpace;
#else
using PinnedMemory = Kokkos::HostSpace;
#endif
template <class T, class Memory = DeviceMemory>
using DeviceValues =
    Kokkos::View<T*, Kokkos::LayoutRight, Memory, Kokkos::MemoryTraits<Kokkos::Unmanaged>>;
template <class T>
using HostValues = DeviceValues<T, Kokkos::HostSpace>;

/// `threads` of 0 leaves the count to Kokkos.
inline void start_kokkos(int device, int threads) {
#if KOKKOS_VERSION >= 30700
  Kokkos::InitializationSettings settings;
  settings.set_disable_warnings(true);
  if (device_is_gpu) settings.set_device_id(device);
  if (threads > 0) settings.set_num_threads(threads);
#else
  Kokkos::InitArguments settings;
  settings.disable_warnings = true;
  if (device_is_gpu) settings.device_id = device;
  if (threads > 0) settings.num_threads = threads;
#endif
  Kokkos::initialize(settings);
}

/// The least compute capability that runs this build's kernels, as 90 for 9.0.
#ifdef __CUDA_ARCH_LIST__
constexpr int oldest_gpu = std::min({__CUDA_ARCH_LIST__}) / 10;
#else
constexpr int oldest_gpu = 0;
#endif

/// While it lives, a Kokkos tool sees what a library queues as one kernel with this label.
class LibraryCall {
 public:
  explicit LibraryCall(const char* label) {
    if (Kokkos::Profiling::profileLibraryLoaded())
      Kokkos::Profiling::beginParallelFor(label, 0, &id_.emplace());
  }
  ~LibraryCall() {
    if (id_) Kokkos::Profiling::endParallelFor(*id_);
  }
  LibraryCall(const LibraryCall&) = delete;
  LibraryCall& operator=(const LibraryCall&) = delete;

 private:
  std::optional<std::uint64_t> id_;
};

template <class T>
SYMNMF_PORTABLE T larger(T a, T b) {
  return a < b ? b : a;
}

template <class T>
SYMNMF_PORTABLE T smaller(T a, T b) {
  return b < a ? b : a;
}

SYMNMF_PORTABLE bool missing(float x) { return x != x; }
SYMNMF_PORTABLE double or_zero(float x) { return missing(x) ? 0.0 : x; }
SYMNMF_PORTABLE double square(double x) { return x * x; }

/// One team a row: a single thread on a CPU, a block on a GPU.
inline Teams row_teams(Index rows) { return {static_cast<int>(rows), device_is_gpu ? 128 : 1}; }

/// Two sums from one sweep.
struct TwoSums {
  double first = 0;
  double second = 0;

  SYMNMF_PORTABLE void operator+=(const TwoSums& other) {
    first += other.first;
    second += other.second;
  }
};

namespace detail {

// A GPU gives each entry a thread, so that neighbours read neighbours. A CPU gives each thread
// whole rows, so that the inner loop vectorises.
template <class Body>
struct EachEntry {
  Index cols;
  Body body;

  SYMNMF_PORTABLE void operator()(Index at) const {
    if constexpr (device_is_gpu) {
      body(at / cols, at % cols);
    } else {
      const Body local = body;
      for (Index j = 0, end = cols; j < end; ++j) local(at, j);
    }
  }
};

template <class Body>
struct SumEntries {
  using value_type = double[];

  Index cols;
  Body body;
  int value_count;

  SYMNMF_PORTABLE void operator()(Index at, value_type totals) const {
    TwoSums sums;
    if constexpr (device_is_gpu) {
      sums = body(at / cols, at % cols);
    } else {
      const Body local = body;
      for (Index j = 0, end = cols; j < end; ++j) sums += local(at, j);
    }
    totals[0] += sums.first;
    if (value_count > 1) totals[1] += sums.second;
  }
};

template <class Body, class Place>
SYMNMF_WIDEST void call_widest(const Body& body, const Place& place) {
  const Body local = body;
  local(place);
}

template <class Place, class Policy, class Body>
void launch_widest(const char* label, const Policy& policy, const Body& body) {
  if constexpr (device_is_gpu) {
    Kokkos::parallel_for(label, policy, body);
  } else {
    Kokkos::parallel_for(label, policy, [=](const Place& place) { call_widest(body, place); });
  }
}

}  // namespace detail

/// body(team) for every row, with the teams of row_teams().
template <class Body>
void for_rows(const char* label, Index rows, const Body& body) {
  detail::launch_widest<Team>(label, row_teams(rows), body);
}

/// body(i) for every i under `count`, each a loop that is worth wide vectors.
template <class Body>
void for_tasks(const char* label, Index count, const Body& body) {
  if (count > 0) detail::launch_widest<Index>(label, Loop(0, count), body);
}

/// As for_entries(), for the loops over returns. It takes three times as long to compile.
template <class Body>
void for_many_entries(const char* label, Index rows, Index cols, const Body& body) {
  if (cols > 0)
    for_tasks(label, device_is_gpu ? rows * cols : rows, detail::EachEntry<Body>{cols, body});
}

/// body(i, j) for every entry.
template <class Body>
void for_entries(const char* label, Index rows, Index cols, const Body& body) {
  if (rows * cols == 0) return;
  Kokkos::parallel_for(label, Loop(0, device_is_gpu ? rows * cols : rows),
                       detail::EachEntry<Body>{cols, body});
}

/// The FP64 sums of the TwoSums that body(i, j) returns: one or both, as `sums` has room. They stay
/// on the device.
template <class Body>
void sum_entries(const char* label, Index rows, Index cols, View<double> sums, const Body& body) {
  Kokkos::parallel_reduce(label, Loop(0, device_is_gpu ? rows * cols : rows),
                          detail::SumEntries<Body>{cols, body, static_cast<int>(sums.size())},
                          DeviceValues<double>(sums.data, sums.size()));
}

/// The FP64 sum of term(j) over [0, count), known to the whole of a team from row_teams().
template <class Term>
SYMNMF_PORTABLE double team_sum(const Team& team, Index count, const Term& term) {
  double total = 0;
  if constexpr (device_is_gpu) {
    Kokkos::parallel_reduce(
        Kokkos::TeamThreadRange(team, count), [&](Index j, double& sum) { sum += term(j); }, total);
  } else {
    // The team is one thread, which needs several sums in flight to fill its vectors.
    constexpr Index lanes = 16;
    double sums[lanes] = {};
    Index j = 0;
    for (; j + lanes <= count; j += lanes) {
      // Left to unroll this loop, GCC 12 gives wrong sums where a term loads under a condition.
      SYMNMF_VECTOR_LOOP
      for (Index lane = 0; lane < lanes; ++lane) sums[lane] += term(j + lane);
    }
    for (; j < count; ++j) total += term(j);
    for (const double sum : sums) total += sum;
  }
  return total;
}

/// For how many j in [0, count) holds(j), known likewise.
template <class Test>
SYMNMF_PORTABLE int team_count(const Team& team, Index count, const Test& holds) {
  int total = 0;
  if constexpr (device_is_gpu) {
    Kokkos::parallel_reduce(
        Kokkos::TeamThreadRange(team, count), [&](Index j, int& sum) { sum += holds(j) ? 1 : 0; },
        total);
  } else {
    for (Index j = 0; j < count; ++j) total += holds(j) ? 1 : 0;
  }
  return total;
}

template <class Body>
SYMNMF_PORTABLE void team_for(const Team& team, Index count, const Body& body) {
  Kokkos::parallel_for(Kokkos::TeamThreadRange(team, count), body);
}

}  // namespace symnmf
