#include "src/comm/backends.hpp"
#include "src/comm/chosen_rows.hpp"

namespace symnmf {

std::vector<std::vector<double>> deal(const Comm& comm,
                                      const std::function<std::vector<double>(int)>& pack) {
  constexpr Index longest_message = 1 << 27;
  std::vector<std::vector<double>> received(comm.size());
  for (int step = 1; step < comm.size(); ++step) {
    const int to = (comm.rank() + step) % comm.size();
    const int from = (comm.rank() + comm.size() - step) % comm.size();
    std::vector<double> sent;
    comm.agree([&] { sent = pack(to); });
    const Index count = comm.join(std::vector<Index>{std::ssize(sent)})[from];
    comm.agree([&] { received[from].resize(count); });
    std::vector<MPI_Request> requests;
    for_pieces({0, count}, longest_message, [&](Range piece) {
      check_mpi(MPI_Irecv(&received[from][piece.begin], mpi_count(piece.size()), MPI_DOUBLE, from,
                          0, comm.handle(), &requests.emplace_back()));
    });
    for_pieces({0, std::ssize(sent)}, longest_message, [&](Range piece) {
      check_mpi(MPI_Isend(&sent[piece.begin], mpi_count(piece.size()), MPI_DOUBLE, to, 0,
                          comm.handle(), &requests.emplace_back()));
    });
    for (MPI_Request& request : requests) comm.wait(request);
  }
  return received;
}

}  // namespace symnmf
