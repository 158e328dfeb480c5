#include "src/core/call_scope.hpp"

#include "src/core/phrase.hpp"

namespace symnmf {
namespace {

CallScope* open_call = nullptr;
/// SLURM kills a job 30 s after SIGTERM, and saving takes some of that.
constexpr double seconds_to_end_a_step = 5;

}  // namespace

CallScope::CallScope() {
  if (open_call != nullptr) throw std::logic_error("a listener cannot call symnmf");
  open_call = this;
}

CallScope::~CallScope() { open_call = nullptr; }
CallScope* current_call() { return open_call; }

void heed_stop() {
  if (open_call == nullptr || open_call->agreements == 0) return;
  if (!open_call->stop_requested || !open_call->stop_requested()) return;
  if (!open_call->can_save)
    throw Interrupted("stopped by a signal, at a point with nothing to save");
  if (!open_call->since_asked_to_stop) open_call->since_asked_to_stop.emplace();
  if (open_call->since_asked_to_stop->seconds() < seconds_to_end_a_step) return;
  throw Interrupted(
      phrase("stopped by a signal, amid a step too long to wait for. Run the same command with "
             "<--resume> to continue from the last checkpoint, if there is one"));
}

}  // namespace symnmf
