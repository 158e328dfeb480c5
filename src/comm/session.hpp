#pragma once

#include <mpi.h>

#include <functional>
#include <string>

namespace symnmf {

/// MPI for a program that owns it, from start to finish. The library itself needs only a Comm.
class MpiSession {
 public:
  MpiSession(int& argc, char**& argv);
  ~MpiSession();
  MpiSession(const MpiSession&) = delete;
  MpiSession& operator=(const MpiSession&) = delete;

  static MPI_Comm world() { return MPI_COMM_WORLD; }
  static bool root();
  /// If `work` throws on any rank of the world, all throw that error.
  static void agree(const std::function<void()>& work);
  /// Throws when the launcher started several tasks that each believe they are alone.
  static void check_launcher();

  /// Prints the message once. Returns if every rank has failed too; ends the whole job with
  /// `status` if some have not, since those would wait for this one for ever.
  void fail(int status, const std::string& message) const;
  /// After fail(), where the cause was a signal: sees that the launcher, too, ends with `status`.
  static void insist_on(int status);

 private:
  MPI_Comm failures_ = MPI_COMM_NULL;
};

std::string mpi_version();

}  // namespace symnmf
