#pragma once

#include <memory>

#include "symnmf/comm/comm.hpp"

namespace symnmf {

/// Throws with MPI's own words.
void check_mpi(int status);
/// MPI counts are int.
int mpi_count(Index count);

std::unique_ptr<Collectives> make_mpi_collectives(const Comm& comm);
/// Defined only in a CUDA build. Collective.
std::unique_ptr<Collectives> make_nccl_collectives(const Comm& comm);

}  // namespace symnmf
