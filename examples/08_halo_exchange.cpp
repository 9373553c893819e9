// Solves the heat equation over several ranks, each with a band of rows: mpirun -np 2 08_halo_exchange
// MPI starts the ranks, and NCCL carries the halos while each band's interior is being updated.
#include <mpi.h>

#include <culvert/culvert.hpp>
#include <culvert/nccl.hpp>
#include <iostream>
#include <utility>
#include <vector>

namespace cu = culvert;

namespace {

constexpr std::size_t width = 512;
constexpr std::size_t rows_a_rank = 128;
constexpr int steps = 200;

constexpr const char* source = R"(
  // `in` has a row more than `out` on each side. The plate's left and right edges are joined.
  __global__ void relax(const double* in, double* out, size_t n) {
    size_t i = blockIdx.x * size_t(blockDim.x) + threadIdx.x;
    if (i >= n) return;
    const double* row = in + WIDTH + i / WIDTH * WIDTH;
    size_t x = i % WIDTH;
    out[i] = 0.25 * ((row - WIDTH)[x] + (row + WIDTH)[x] + row[(x + 1) % WIDTH] + row[(x + WIDTH - 1) % WIDTH]);
  })";

/// Some rows of the plate, with a halo row above and below.
struct Band {
  Band(const cu::Stream& stream, std::size_t first_row, std::size_t row_count) : height(row_count) {
    std::vector<double> heat((height + 2) * width);
    for (std::size_t i = 0; i < height * width; ++i)
      heat[width + i] = static_cast<double>((first_row * width + i) % 1009);
    now = stream.upload(heat);
    next = stream.alloc_zeros<double>(heat.size());
  }

  static cu::View<double> rows(cu::Slice<double>& all, std::size_t first, std::size_t count = 1) {
    return all.subspan(first * width, count * width);
  }

  void relax(const cu::Stream& stream, const cu::Kernel& kernel, std::size_t first, std::size_t count) {
    stream.launch(kernel, cu::elements(count * width), rows(now, first - 1, count + 2), rows(next, first, count),
                  count * width);
  }

  std::size_t height;
  cu::Slice<double> now;
  cu::Slice<double> next;
};

std::vector<double> solve_alone(const cu::Stream& stream, const cu::Kernel& kernel, std::size_t height) {
  Band plate(stream, 0, height);
  for (int step = 0; step < steps; ++step) {
    plate.relax(stream, kernel, 1, height);
    std::swap(plate.now, plate.next);
  }
  return stream.download(Band::rows(plate.now, 1, height));
}

std::vector<double> solve_together(const cu::Stream& stream, const cu::Kernel& kernel, const cu::Communicator& ranks) {
  const cu::Stream edges = stream.fork({.priority = -1, .name = "halos"});
  const int rank = ranks.rank();
  Band band(stream, rank * rows_a_rank, rows_a_rank);
  for (int step = 0; step < steps; ++step) {
    std::vector<cu::Message> halos;
    if (rank > 0) {
      halos.push_back(cu::send(Band::rows(band.now, 1), rank - 1));
      halos.push_back(cu::receive(Band::rows(band.now, 0), rank - 1));
    }
    if (rank + 1 < ranks.size()) {
      halos.push_back(cu::send(Band::rows(band.now, rows_a_rank), rank + 1));
      halos.push_back(cu::receive(Band::rows(band.now, rows_a_rank + 1), rank + 1));
    }
    // The Views say which rows each call touches, so the interior does not wait for the halos.
    ranks.exchange(edges, halos);
    band.relax(stream, kernel, 2, rows_a_rank - 2);
    band.relax(edges, kernel, 1, 1);
    band.relax(edges, kernel, rows_a_rank, 1);
    std::swap(band.now, band.next);
  }
  cu::Slice<double> plate = stream.alloc<double>(ranks.size() * rows_a_rank * width);
  ranks.all_gather(stream, Band::rows(band.now, 1, rows_a_rank), plate);
  ranks.synchronize(stream);
  return stream.download(plate);
}

/// Ranks on one node take its GPUs in turn.
int device_of_this_rank() {
  MPI_Comm node = MPI_COMM_NULL;
  int local_rank = 0;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  MPI_Comm_rank(node, &local_rank);
  MPI_Comm_free(&node);
  const auto devices = static_cast<int>(cu::devices().size());
  return devices == 0 ? 0 : local_rank % devices;
}

bool run(int rank, int size) {
  const cu::Context context(device_of_this_rank());
  ncclUniqueId id = rank == 0 ? cu::Communicator::unique_id() : ncclUniqueId{};
  MPI_Bcast(&id, sizeof id, MPI_BYTE, 0, MPI_COMM_WORLD);
  const cu::Communicator ranks(context, id, rank, size);

  const cu::Stream stream = context.new_stream();
  const cu::Kernel kernel = context.compile(source, {.defines = {{"WIDTH", width}}}).kernel("relax");
  const bool same = solve_together(stream, kernel, ranks) == solve_alone(stream, kernel, size * rows_a_rank);
  std::cout << "Rank " << rank << " of " << size << " on device " << context.device().ordinal() << ": after " << steps
            << " steps the plate " << (same ? "equals" : "DIFFERS FROM") << " the one-process answer\n";
  return same;
}

}  // namespace

int main(int argc, char** argv) {
  int rank = 0;
  int size = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const bool right = run(rank, size);
  MPI_Finalize();
  return right ? 0 : 1;
}
