// The host's time for a collective of one rank, against the bare call.
#include <cstdlib>
#include <culvert/nccl.hpp>

#include "adder.hpp"
#include "harness/comparison.hpp"

namespace bench {
namespace {

cu::Communicator one_rank() {
  const char* const driver = std::getenv("CULVERT_DRIVER");
  if (driver != nullptr && *driver != '\0') throw cu::Unsupported("NCCL needs the real driver");
  const cu::Context device = context();
  setenv("NCCL_SOCKET_IFNAME", "lo", 0);
  return {device, cu::Communicator::unique_id(), 0, 1};
}

const Comparison nccl_all_reduce({"nccl/all_reduce", seconds_more(0.3e-6)}, [](Match& match) {
  const cu::Communicator ranks = one_rank();
  Adder job;
  const Current current;
  ncclComm_t comm = ranks.native();
  match.time(
      job.rounds(), [&] { ranks.all_reduce(job.stream, job.a, job.sum); },
      [&] { ncclAllReduce(job.a.data(), job.sum.data(), Adder::count, ncclFloat32, ncclSum, comm, job.handle); });
});

const Comparison nccl_exchange({"nccl/send and receive", seconds_more(0.3e-6)}, [](Match& match) {
  const cu::Communicator ranks = one_rank();
  Adder job;
  const Current current;
  ncclComm_t comm = ranks.native();
  const auto bare = [&] {
    ncclGroupStart();
    ncclSend(job.a.data(), Adder::count, ncclFloat32, 0, comm, job.handle);
    ncclRecv(job.sum.data(), Adder::count, ncclFloat32, 0, comm, job.handle);
    ncclGroupEnd();
  };
  match.time(job.rounds(), [&] { ranks.exchange(job.stream, {cu::send(job.a, 0), cu::receive(job.sum, 0)}); }, bare);
});

}  // namespace
}  // namespace bench
