#include "src/comm/process_mpi.hpp"

#include <array>
#include <csignal>
#include <cstdlib>
#include <stdexcept>
#include <utility>

#include "src/comm/backends.hpp"

namespace symnmf {
namespace {

bool mpi_has_ended() {
  int ended = 0;
  MPI_Finalized(&ended);
  return ended != 0;
}

}  // namespace

bool mpi_has_started() {
  int started = 0;
  MPI_Initialized(&started);
  return started != 0;
}

MPI_Comm comm_of_handle(MPI_Fint handle) { return MPI_Comm_f2c(handle); }

void need_mpi() {
  if (mpi_has_ended()) throw std::runtime_error("MPI has been finalised, and cannot start again");
  if (mpi_has_started()) return;
  // MPICH takes SIGUSR1, and other MPIs more.
  std::array<struct sigaction, SIGSYS + 1> handlers{};
  for (int number = 1; number <= SIGSYS; ++number) sigaction(number, nullptr, &handlers[number]);
  int provided = 0;
  check_mpi(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided));
  for (int number = 1; number <= SIGSYS; ++number) sigaction(number, &handlers[number], nullptr);
  std::atexit([] {
    if (!mpi_has_ended()) finalize_mpi();
  });
}

// MPI_Finalize deletes the attributes of MPI_COMM_SELF first of all.
void keep_while_mpi_runs(std::shared_ptr<const void> object) {
  static auto& kept = *new std::shared_ptr<const void>;
  static bool hooked = false;
  if (!kept) std::atexit([] { kept.reset(); });
  kept = std::move(object);
  if (!mpi_has_started() || mpi_has_ended() || std::exchange(hooked, true)) return;
  const auto release = [](MPI_Comm, int, void*, void*) {
    kept.reset();
    return MPI_SUCCESS;
  };
  int key = MPI_KEYVAL_INVALID;
  check_mpi(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, release, &key, nullptr));
  check_mpi(MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr));
  check_mpi(MPI_Comm_free_keyval(&key));
}

NodePlace launched_place() {
  constexpr std::array<std::array<const char*, 2>, 3> launchers{
      {{"MPI_LOCALRANKID", "MPI_LOCALNRANKS"},
       {"OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE"},
       {"SLURM_LOCALID", "SLURM_STEP_TASKS_PER_NODE"}}};
  for (const auto& [rank, ranks] : launchers) {
    if (const long count = environment_count(ranks); count > 0)
      return {static_cast<int>(environment_count(rank)), static_cast<int>(count)};
  }
  return {};
}

}  // namespace symnmf
