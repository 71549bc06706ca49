#include "train/ranks/mpi.h"

#include <algorithm>

#include "core/base/fail.h"
#include "core/base/os.h"

namespace trueshape {
namespace {

// Open MPI has kept this name and these values of mpi.h since version 3.
#ifdef __APPLE__
constexpr const char* kMpiLibrary = "libmpi.40.dylib";
#else
constexpr const char* kMpiLibrary = "libmpi.so.40";
#endif
constexpr int kMpiThreadSerialized = 2;
constexpr uintptr_t kMpiInPlace = 1;

// MPI's counts are ints, so longer messages are split.
constexpr int64_t kLongestMessage = 1 << 28;

}  // namespace

Mpi::Handle Mpi::symbol(const char* name) const {
  void* address = library_ ? os::find_symbol(library_, name) : nullptr;
  if (address) return address;
  throw Error({.code = Code::kBadFile,
               .message = fmt::format("mpirun started several ranks, but {} {}", kMpiLibrary,
                                      library_ ? "is not Open MPI's" : "cannot be loaded"),
               .cause = kMpiLibrary,
               .help = "install Open MPI on each machine, or add its folder to the library path"});
}

template <class... Arguments>
void Mpi::call(const char* function, Arguments... arguments) const {
  reinterpret_cast<int (*)(Arguments...)>(symbol(function))(arguments...);
}

Mpi::Mpi() : library_(os::load_library(kMpiLibrary)) {
  symbol("ompi_mpi_comm_world");
  // Waiting for other ranks must not take a core from the backward pass.
  os::set_variable_unless_set("OMPI_MCA_mpi_yield_when_idle", "1");
  int granted = 0;
  call("MPI_Init_thread", Handle(), Handle(), kMpiThreadSerialized, &granted);
  if (granted < kMpiThreadSerialized)
    fail_with_cause(kMpiLibrary, Code::kBadFile, "{} was built without support for threads",
                    kMpiLibrary);
}

void Mpi::sum(Tensor& numbers) const {
  const bool is_double = numbers.dtype() == DType::kFloat64;
  for (int64_t done = 0; done < numbers.size(); done += kLongestMessage) {
    call("MPI_Allreduce", kMpiInPlace,
         numbers.mutable_data<std::byte>() + done * size_of(numbers.dtype()),
         static_cast<int>(std::min(numbers.size() - done, kLongestMessage)),
         symbol(is_double ? "ompi_mpi_double" : "ompi_mpi_float"), symbol("ompi_mpi_op_sum"),
         symbol("ompi_mpi_comm_world"));
  }
}

void Mpi::broadcast(std::string& text, int root) const {
  const auto send = [&](void* bytes, int count) {
    call("MPI_Bcast", bytes, count, symbol("ompi_mpi_byte"), root, symbol("ompi_mpi_comm_world"));
  };
  auto length = static_cast<int>(text.size());
  send(&length, sizeof(length));
  text.resize(length);
  send(text.data(), length);
}

void Mpi::finalize() const { call("MPI_Finalize"); }

}  // namespace trueshape
