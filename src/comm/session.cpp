#include "src/comm/session.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <thread>
#include <vector>

#include "src/comm/backends.hpp"
#include "src/core/timer.hpp"

namespace symnmf {
namespace {

constexpr double seconds_for_others_to_fail = 3;

/// How many tasks the launcher says it started, if MPI sees only this one.
long stranded_tasks() {
  int size = 1;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (size > 1) return 0;
  // A launcher within a SLURM step knows better than the step.
  for (const char* name :
       {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MV2_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const long count = environment_count(name); count > 0) return count;
  }
  return environment_count("PMIX_RANK") + 1;
}

/// The child of a launched process has its variables, but seldom its socket. It then works alone.
void leave_a_parents_job() {
  struct stat socket {};
  if (std::getenv("PMI_FD") == nullptr ||
      (fstat(static_cast<int>(environment_count("PMI_FD")), &socket) == 0 &&
       S_ISSOCK(socket.st_mode)))
    return;
  unsetenv("PMI_FD");
  setenv("PMI_RANK", "0", 1);
  setenv("PMI_SIZE", "1", 1);
}

void pause_for(int milliseconds) {
  std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
}

}  // namespace

long environment_count(const char* name) {
  const char* text = std::getenv(name);
  return text == nullptr ? 0 : std::strtol(text, nullptr, 10);
}

MpiSession::MpiSession(int& argc, char**& argv) {
  leave_a_parents_job();
  int provided = 0;
  check_mpi(MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided));
  check_mpi(MPI_Comm_dup(MPI_COMM_WORLD, &failures_));
}

MpiSession::~MpiSession() {
  MPI_Comm_free(&failures_);
  finalize_mpi();
}

// Before 4.2, MPICH can hang over TCP if one rank says farewell while another is still at work: it
// gets its answers, and leaves before it has given its own. So all come to rest first.
void finalize_mpi() {
  MPI_Comm node = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  int likeness = MPI_UNEQUAL;
  MPI_Comm_compare(MPI_COMM_WORLD, node, &likeness);
  MPI_Comm_free(&node);
  if (likeness == MPI_UNEQUAL) {
    MPI_Barrier(MPI_COMM_WORLD);
    pause_for(200);
  }
  MPI_Finalize();
}

bool MpiSession::root() {
  int rank = 0;
  check_mpi(MPI_Comm_rank(world(), &rank));
  return rank == 0;
}

void MpiSession::agree(const std::function<void()>& work) { Comm(world()).agree(work); }

void MpiSession::check_launcher() {
  if (stranded_tasks() < 2) return;
  throw InputError(fmt::format(
      "the launcher started {} tasks, but each is rank 0 of 1: it does not match this program's "
      "MPI ({}). Use that MPI's mpiexec, or srun with the right --mpi= (pmi2 for MPICH)",
      stranded_tasks(), mpi_version()));
}

// Each failing rank tells every other. The lowest one known to have failed speaks.
void MpiSession::fail(int status, const std::string& message) const {
  int rank = 0;
  int size = 1;
  MPI_Comm_rank(failures_, &rank);
  MPI_Comm_size(failures_, &size);
  std::vector<MPI_Request> sent(size);
  std::vector<MPI_Request> heard(size);
  for (int peer = 0; peer < size; ++peer) {
    MPI_Irecv(nullptr, 0, MPI_BYTE, peer, 0, failures_, &heard[peer]);
    MPI_Isend(nullptr, 0, MPI_BYTE, peer, 0, failures_, &sent[peer]);
  }
  int all_failed = 0;
  for (const Stopwatch watch; all_failed == 0 && watch.seconds() < seconds_for_others_to_fail;) {
    MPI_Testall(size, heard.data(), &all_failed, MPI_STATUSES_IGNORE);
    if (all_failed == 0) pause_for(1);
  }
  int speaker = 0;
  for (int failed = 0; speaker < rank; ++speaker) {
    MPI_Test(&heard[speaker], &failed, MPI_STATUS_IGNORE);
    if (failed != 0) break;
  }
  const bool later_task = stranded_tasks() > 1 && (environment_count("SLURM_PROCID") > 0 ||
                                                   environment_count("OMPI_COMM_WORLD_RANK") > 0);
  if (speaker == rank && !later_task) fmt::print(stderr, "error: {}\n", message);
  if (later_task) pause_for(2000);  // an exit could get the first task killed before it speaks
  if (all_failed == 0) {
    pause_for(speaker == rank ? 100 : 5000);
    MPI_Abort(MPI_COMM_WORLD, status);
  }
  MPI_Waitall(size, sent.data(), MPI_STATUSES_IGNORE);
}

// Once MPICH's mpiexec has passed a signal on, it may take any exit for a success, but not an
// abort.
void MpiSession::insist_on(int status) {
  if (environment_count("MPI_LOCALNRANKS") == 0) return;
  pause_for(root() ? 100 : 5000);
  MPI_Abort(world(), status);
}

std::string mpi_version() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  std::string line(text.data(), std::strcspn(text.data(), ",\n"));
  std::replace(line.begin(), line.end(), '\t', ' ');
  return line;
}

}  // namespace symnmf
