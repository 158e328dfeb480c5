#pragma once

#include <mpi.h>

namespace symnmf {

bool mpi_has_started();
/// From the integer handle that Fortran and mpi4py give.
MPI_Comm comm_of_handle(MPI_Fint handle);

/// Starts MPI unless it runs already, and then ends it with the process. The process keeps its
/// signal handlers. Throws if MPI has ended.
void need_mpi();

struct NodePlace {
  int rank = 0;
  int ranks = 1;
};
/// This process among those that a launcher started on its node. Does not communicate.
NodePlace launched_place();

}  // namespace symnmf
