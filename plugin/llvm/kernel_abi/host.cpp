// Clang's x86-64 device. Its image is a shared library, of which each device gets its own copy, and
// a kernel is a function.
#include "plugin/llvm/kernel_abi/kernel_abi.hpp"
#include "plugin/llvm/kernel_abi/messages.hpp"
#include "plugin/os/thread_pool.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <functional>
#include <future>
#include <memory>
#include <utility>

namespace gangway::llvm {
namespace {

template <std::size_t>
using Word = std::uint64_t;

/// On x86-64 a function ignores the words that it does not take, so a few lengths serve all.
template <std::size_t... index>
void call(void *function, bool takes_environment, std::span<const std::uint64_t> parameters,
          std::index_sequence<index...>) {
  std::array<std::uint64_t, sizeof...(index)> words{};
  std::ranges::copy(parameters, words.begin() + takes_environment);
  reinterpret_cast<void (*)(Word<index>...)>(function)(words[index]...);
}

using Job = std::shared_ptr<std::packaged_task<void()>>;

void run_job(const Job &job) { (*job)(); }

/// libomp puts a new `nowait` task in the team that one of its helper threads is in at that moment,
/// and crashes if that is a kernel's team. So those kernels run on other threads. These never end,
/// since libomp stops its helpers when any thread that it knows does.
void run_off_helper(const std::function<void()> &kernel) {
  auto *const threads = process_thread_pool<Job, run_job, start_twin_thread>();
  const Job job = std::make_shared<Job::element_type>(kernel);
  std::future<void> end = job->get_future();
  if (threads == nullptr || !threads->submit(job))
    run_job(job);
  end.get();
}

/// The loader takes a library for an earlier one with the same name, and descriptors' numbers
/// recur. So the path spells a serial number in binary, with `./` and `/`.
std::string unique_path(int descriptor) {
  static std::atomic<std::uint64_t> serial;
  std::string path = "/proc/self/fd/";
  for (std::uint64_t bits = ++serial; bits != 0; bits >>= 1)
    path += (bits & 1) != 0 ? "./" : "/";
  return path + std::to_string(descriptor);
}

/// Loads a library from memory. It keeps no descriptor, which the program might take for its own.
std::expected<void *, std::string> open_library(std::string_view bytes) {
  const int file = memfd_create("device image", MFD_CLOEXEC);
  while (file >= 0 && !bytes.empty()) {
    const ssize_t written = write(file, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR)
      break;
    bytes.remove_prefix(std::max<ssize_t>(written, 0));
  }
  std::expected<void *, std::string> library;
  if (!bytes.empty())
    library = std::unexpected(
        fmt::format("the image can't be put in a memory file: {}", std::strerror(errno)));
  else if (library = dlopen(unique_path(file).c_str(), RTLD_NOW | RTLD_LOCAL); *library == nullptr)
    library = std::unexpected(dlerror());
  if (file >= 0)
    close(file);
  return library;
}

class Host final : public KernelAbi {
public:
  Host(const ErrorHandler &errors, Place place) : errors_(errors), place_(place) {}

  Result<> load(LoadedImage &image, const ErrorContext &context) override {
    const auto refuse = [&](std::string what) {
      return errors_.refuse(
          Failure::found(
              Cause::wrong_image, std::move(what),
              "check that /proc is mounted, and that the image's own libraries are found"),
          context);
    };
    const auto library = open_library(image.code->bytes);
    if (!library)
      return refuse(library.error());
    void *handle = *library;
    image.module = ModuleHandle{reinterpret_cast<std::uintptr_t>(handle)};

    for (const Entry &entry : image.library->entries) {
      if ((entry.flags & Entry::indirect_table) != 0)
        continue;
      void *address = image.code->find(entry.name) != nullptr ? dlsym(handle, entry.name) : nullptr;
      if (address == nullptr)
        return refuse(fmt::format("the image lacks {}", entry.name));
      if (entry.size != 0) {
        image.globals.push_back({&entry, DevicePointer{reinterpret_cast<std::uint64_t>(address)}});
        continue;
      }
      OutlinedRegion &outlined = image.regions.emplace_back(&image, &entry);
      outlined.kernel.name = entry.name;
      outlined.function = address;
      outlined.is_from_18_or_later = !image.code->was_in_container;
    }
    return {};
  }

  /// The loader runs both.
  Result<> run_constructors(LoadedImage &) override { return {}; }
  Result<> run_destructors(LoadedImage &) override { return {}; }

  Result<> unload(LoadedImage &image) override {
    dlclose(reinterpret_cast<void *>(image.module));
    return {};
  }

  Result<> launch(OutlinedRegion &outlined, const LaunchRequest &request, Region *) override {
    constexpr std::size_t few = 16;
    constexpr std::size_t many = 512;
    const auto refuse = [&](std::string what, std::string cure) {
      return errors_.refuse(Failure::found(Cause::too_large, std::move(what), std::move(cure)),
                            {.step = Step::launch});
    };
    if (!request.is_flat())
      return refuse("its teams or threads have more than one dimension",
                    "run it on a GPU, or give `num_teams` and `thread_limit` one number each");
    if (request.parameters.size() >= many)
      return refuse(fmt::format("it has {} parameters, and the most is {}",
                                request.parameters.size(), many - 1),
                    "gather its variables in a structure");
    const bool takes_environment = request.version >= 3 || outlined.is_from_18_or_later;
    // It starts as one thread, and asks libomp for its teams.
    trace_launch(place_.number, outlined.kernel.name, {}, "Generic");
    const auto kernel = [&] {
      if (request.parameters.size() < few)
        call(outlined.function, takes_environment, request.parameters,
             std::make_index_sequence<few>());
      else
        call(outlined.function, takes_environment, request.parameters,
             std::make_index_sequence<many>());
    };
    if (request.is_nowait)
      run_off_helper(kernel);
    else
      kernel();
    return {};
  }

private:
  const ErrorHandler &errors_;
  const Place place_;
};

} // namespace

std::unique_ptr<KernelAbi> make_host_abi(const ErrorHandler &errors, Place place) {
  return std::make_unique<Host>(errors, place);
}

} // namespace gangway::llvm
