#include "runtime/cluster/mpi.hpp"

#include <limits>
#include <list>

#include "runtime/shared_library.hpp"

namespace tercet {
namespace {

// From mpi.h of Open MPI 4.1. Releases 3 to 5 share libmpi.so.40.
struct OpenMpiAbi {
  using Handle = void*;
  struct Status {
    int source, tag, error, cancelled;
    std::size_t count;
  };
  static constexpr int kAnySource = -1;
  static constexpr int kSplitByMachine = 0;

  // Its plug-ins need its symbols to be global.
  SharedLibrary library{"Open MPI", {"libmpi.so.40"}, SharedLibrary::Scope::global};
  Handle world = library.address("ompi_mpi_comm_world");
  Handle byte = library.address("ompi_mpi_byte");
  Handle no_info = library.address("ompi_mpi_info_null");
};

// From mpi.h of MPICH 4.0.
struct MpichAbi {
  using Handle = int;
  struct Status {
    int count_low, count_high_and_cancelled, source, tag, error;
  };
  static constexpr int kAnySource = -2;
  static constexpr int kSplitByMachine = 1;

  SharedLibrary library{"MPICH", {"libmpi.so.12", "libmpich.so.12", "libmpi_cray.so.12"}, SharedLibrary::Scope::global};
  Handle world = 0x44000000;
  Handle byte = 0x4c00010d;
  Handle no_info = 0x1c000000;
};

template <class Abi>
class MpiOver final : public Mpi {
 public:
  MpiOver() {
    constexpr int kThreadFunneled = 1;
    int provided = 0;
    Init_thread(nullptr, nullptr, kThreadFunneled, &provided);
    in_world = place_in(abi_.world);
    Handle machine{};
    Comm_split_type(abi_.world, Abi::kSplitByMachine, in_world.rank, abi_.no_info, &machine);
    on_machine = place_in(machine);
    Comm_free(&machine);
  }

  ~MpiOver() override {
    while (!sending_.empty()) drop_sent();
    Finalize();
  }

  Bytes gather_all(std::string_view own) override {
    const int size = static_cast<int>(own.size());
    Bytes all(own.size() * in_world.size, '\0');
    Allgather(own.data(), size, abi_.byte, all.data(), size, abi_.byte, abi_.world);
    return all;
  }

  void send(int rank, int tag, Bytes bytes) override {
    if (bytes.size() > std::numeric_limits<int>::max()) {
      throw InputError("the job is too large for an MPI message (2 GiB)");
    }
    Sending& message = sending_.emplace_back(Sending{std::move(bytes)});
    Isend(message.bytes.data(), static_cast<int>(message.bytes.size()), abi_.byte, rank, tag, abi_.world,
          &message.request);
  }

  std::optional<Message> try_receive() override {
    constexpr int kAnyTag = -1;
    drop_sent();
    int arrived = 0;
    Status status{};
    // A probe that finds nothing moves the network on, and only the next one sees what that brought.
    for (int look = 0; look < 2 && arrived == 0; ++look)
      Iprobe(Abi::kAnySource, kAnyTag, abi_.world, &arrived, &status);
    if (arrived == 0) return std::nullopt;
    int size = 0;
    Get_count(&status, abi_.byte, &size);
    Message message{status.source, status.tag, Bytes(size, '\0')};
    Recv(message.bytes.data(), size, abi_.byte, message.rank, message.tag, abi_.world, &status);
    return message;
  }

 private:
  using Handle = typename Abi::Handle;
  using Status = typename Abi::Status;
  struct Sending {
    Bytes bytes;
    Handle request{};
  };

  Place place_in(Handle group) {
    Place place;
    Comm_rank(group, &place.rank);
    Comm_size(group, &place.size);
    return place;
  }

  void drop_sent() {
    sending_.remove_if([&](Sending& message) {
      int sent = 0;
      Status status{};
      Test(&message.request, &sent, &status);
      return sent != 0;
    });
  }

  Abi abi_;
#define TERCET_MPI_FUNCTION(name, ...) \
  int (*name)(__VA_ARGS__) = abi_.library.template function<int(__VA_ARGS__)>("MPI_" #name)
  TERCET_MPI_FUNCTION(Init_thread, int*, char***, int, int*);
  TERCET_MPI_FUNCTION(Finalize, void);
  TERCET_MPI_FUNCTION(Comm_rank, Handle, int*);
  TERCET_MPI_FUNCTION(Comm_size, Handle, int*);
  TERCET_MPI_FUNCTION(Comm_split_type, Handle, int, int, Handle, Handle*);
  TERCET_MPI_FUNCTION(Comm_free, Handle*);
  TERCET_MPI_FUNCTION(Allgather, const void*, int, Handle, void*, int, Handle, Handle);
  TERCET_MPI_FUNCTION(Isend, const void*, int, Handle, int, int, Handle, Handle*);
  TERCET_MPI_FUNCTION(Test, Handle*, int*, Status*);
  TERCET_MPI_FUNCTION(Iprobe, int, int, Handle, int*, Status*);
  TERCET_MPI_FUNCTION(Get_count, const Status*, Handle, int*);
  TERCET_MPI_FUNCTION(Recv, void*, int, Handle, int, int, Handle, Status*);
  std::list<Sending> sending_;
};

}  // namespace

std::unique_ptr<Mpi> Mpi::start(MpiFamily family) {
  if (family == MpiFamily::mpich) return std::make_unique<MpiOver<MpichAbi>>();
  return std::make_unique<MpiOver<OpenMpiAbi>>();
}

}  // namespace tercet
