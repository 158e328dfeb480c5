#pragma once

#include <mpi.h>

#include <memory>

namespace symnmf {

bool mpi_has_started();
/// From the integer handle that Fortran and mpi4py give.
MPI_Comm comm_of_handle(MPI_Fint handle);

/// Starts MPI unless it runs already, and then ends it with the process. The process keeps its
/// signal handlers. Throws if MPI has ended.
void need_mpi();

/// Keeps one object until just before MPI ends, which a program that calls MPI_Finalize does within
/// main. Otherwise that is at exit, before the handlers of whatever the object has started.
void keep_while_mpi_runs(std::shared_ptr<const void> object);

struct NodePlace {
  int rank = 0;
  int ranks = 1;
};
/// This process among those that a launcher started on its node. Does not communicate.
NodePlace launched_place();

}  // namespace symnmf
