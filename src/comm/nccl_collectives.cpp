#include <cuda_runtime_api.h>
#include <fmt/core.h>
#include <nccl.h>

#include <chrono>
#include <cstdlib>
#include <future>
#include <stdexcept>
#include <thread>
#include <utility>

#include "src/comm/backends.hpp"
#include "symnmf/core/timer.hpp"
#include "symnmf/kernels/runtime.hpp"

namespace symnmf {
namespace {

/// The communicator is non-blocking, so that no call can stall for ever on a broken network: each
/// is polled against a deadline, first until it is enqueued and then until the stream has run it.
class NcclCollectives : public Collectives {
 public:
  explicit NcclCollectives(const Comm& comm)
      : rank_(comm.rank()), stream_(static_cast<cudaStream_t>(device_stream())) {
    if (const char* seconds = std::getenv("SYMNMF_NCCL_TIMEOUT")) {
      const double asked = std::strtod(seconds, nullptr);
      if (asked > 0) deadline_ = asked;
    }
    ncclUniqueId id{};
    comm.agree([&] {
      if (comm.root()) check(ncclGetUniqueId(&id), "ncclGetUniqueId");
    });
    comm.broadcast({id.internal, sizeof id.internal}).copy(id.internal, sizeof id.internal);
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    complete("start-up",
             [&] { return ncclCommInitRankConfig(&nccl_, comm.size(), id, rank_, &config); });
  }

  // Every call was complete when it returned, so aborting loses nothing.
  ~NcclCollectives() override { abort_briefly(); }

  NcclCollectives(const NcclCollectives&) = delete;
  NcclCollectives& operator=(const NcclCollectives&) = delete;

  std::string name() const override {
    int version = 0;
    ncclGetVersion(&version);
    return fmt::format("NCCL {}.{}.{}", version / 10000, version / 100 % 100, version % 100);
  }

  void all_gather(float* values, Index count) override {
    complete("all-gather", [&] {
      return ncclAllGather(values + rank_ * count, values, count, ncclFloat, nccl_, stream_);
    });
  }

  void all_reduce(float* values, Index count) override { add_up(values, count, ncclFloat); }
  void all_reduce(double* values, Index count) override { add_up(values, count, ncclDouble); }

  void exchange(In sent, int to, Out received, int from) override {
    complete("exchange", [&] {
      check(ncclGroupStart(), "ncclGroupStart");
      ncclResult_t sending = ncclSuccess;
      ncclResult_t receiving = ncclSuccess;
      if (sent.size() > 0)
        sending = ncclSend(sent.data, sent.size(), ncclFloat, to, nccl_, stream_);
      if (received.size() > 0) {
        receiving = ncclRecv(received.data, received.size(), ncclFloat, from, nccl_, stream_);
      }
      const ncclResult_t group = ncclGroupEnd();
      check(sending, "ncclSend");
      check(receiving, "ncclRecv");
      return group;
    });
  }

 private:
  void add_up(void* values, Index count, ncclDataType_t type) {
    complete("all-reduce",
             [&] { return ncclAllReduce(values, values, count, type, ncclSum, nccl_, stream_); });
  }

  /// ncclCommAbort can wait for the node's other ranks, which do not know of an error on this one.
  /// It releases stuck kernels first, so the rest may be left behind.
  void abort_briefly() {
    if (nccl_ == nullptr) return;
    std::packaged_task<void()> task(
        [nccl = std::exchange(nccl_, nullptr)] { ncclCommAbort(nccl); });
    const std::future<void> done = task.get_future();
    std::thread(std::move(task)).detach();
    done.wait_for(std::chrono::seconds(10));
  }

  [[noreturn]] void give_up(const char* call, const std::string& reason) {
    abort_briefly();
    throw std::runtime_error(fmt::format("NCCL {} on rank {}: {}", call, rank_, reason));
  }

  void check(ncclResult_t status, const char* call) {
    if (status == ncclSuccess || status == ncclInProgress) return;
    give_up(call, fmt::format("{} ({})", ncclGetErrorString(status), ncclGetLastError(nccl_)));
  }

  template <class Start>
  void complete(const char* call, const Start& start) {
    fence();  // so that queued kernels count neither as communication nor toward the deadline
    const Charge charge(Activity::communication);
    const Stopwatch watch;
    check(start(), call);
    while (true) {
      ncclResult_t state = ncclSuccess;
      check(ncclCommGetAsyncError(nccl_, &state), call);
      check(state, call);
      const cudaError_t run = state == ncclSuccess ? cudaStreamQuery(stream_) : cudaErrorNotReady;
      if (run == cudaSuccess) return;
      if (run != cudaErrorNotReady) give_up(call, cudaGetErrorString(run));
      if (watch.seconds() > deadline_) {
        give_up(call, fmt::format("no answer in {} s (SYMNMF_NCCL_TIMEOUT)", deadline_));
      }
      std::this_thread::yield();
    }
  }

  int rank_;
  cudaStream_t stream_;
  ncclComm_t nccl_ = nullptr;
  double deadline_ = 600;
};

}  // namespace

std::unique_ptr<Collectives> make_nccl_collectives(const Comm& comm) {
  return std::make_unique<NcclCollectives>(comm);
}

}  // namespace symnmf
