#include "plugin/gcc/entry/copies.hpp"

#include "plugin/gcc/devices.hpp"
#include "plugin/gcc/host_fallback.hpp"
#include "plugin/runtime/peer_copy.hpp"

#include <cerrno>

namespace gangway::gcc {
namespace {

using interpose::Call;
using interpose::Word;

/// Null for the host, and for a number that libgomp will refuse.
GccDevice *device_numbered(Word word, const Libgomp &libgomp) {
  int number = static_cast<int>(word);
  if (number == Construct::default_device && libgomp.release >= 16)
    number = libgomp.default_device();
  return find_device([&](const GccDevice &each) { return each.number() == number; });
}

/// Has libgomp open the device, as the routine would. False once it is closed for the exit.
bool is_ready(const GccDevice &target, const Libgomp &libgomp) {
  if (!target.is_inherited())
    libgomp.is_present(&target, target.number());
  return !target.is_inherited() && !target.is_closed_for_exit() && target.is_open();
}

template <class Operation>
bool perform(GccDevice &target, Operation operation) {
  return Devices::of(target.info().vendor).perform(target, operation);
}

/// What each of the plugin's copies does first.
bool prepare(GccDevice &target) {
  return perform(target, [](GccDevice &own) { return own.device_for_data().user_queues.drain(); });
}

/// Empty if libgomp is to judge the arguments.
std::optional<Rectangles> read_rectangles(const Word *words, bool is_rect, bool is_to_device,
                                          bool is_from_device) {
  if (words[0] == 0 || words[1] == 0)
    return std::nullopt;
  if (!is_rect)
    return Rectangles::linear(words[0] + words[3], words[1] + words[4], words[2]);
  const auto sizes = [&](int index) { return reinterpret_cast<const std::size_t *>(words[index]); };
  const int dimensions = static_cast<int>(words[3]);
  if (dimensions < 1)
    return std::nullopt;
  return Rectangles::of({words[0], is_to_device, sizes(5), sizes(7)},
                        {words[1], is_from_device, sizes(6), sizes(8)}, words[2],
                        {sizes(4), static_cast<std::size_t>(dimensions)});
}

struct CopyBetweenDevices {
  GccDevice &to;
  GccDevice &from;
  Rectangles rectangles;
  /// libgomp's own way through the host would leave the destination as the thread's GPU.
  bool selects_destination;

  /// False, with a fatal error reported, if it fails.
  bool run() const {
    if (!prepare(from) || !prepare(to))
      return false;
    PeerCopy copy({to}, {from});
    for (std::size_t index = 0; index < rectangles.size(); ++index) {
      const RectCopy rect = rectangles[index];
      if (!perform(to, [&](GccDevice &own) {
            return own.abi().check_write(DevicePointer{rect.to.start}, nullptr);
          }))
        return false;
      if (Result<> copied = copy.run(rect); !copied)
        return perform(static_cast<GccDevice &>(copy.failed_device()),
                       [&](GccDevice &) { return copied; });
    }
    if (!selects_destination || rectangles.size() == 0)
      return true;
    const auto select = [](GccDevice &own) { return own.device().make_current(); };
    return perform(from, select) && perform(to, select);
  }
};

/// An asynchronous copy is a task of libgomp's, as its own are.
class CopyTask {
public:
  /// `objects` are the program's `omp_depend_t`s, of two words each.
  static void start(const Call &call, const Libgomp &libgomp, CopyBetweenDevices copy, int count,
                    Word objects) {
    // This form of the list starts with 0, the count, and the counts of three kinds of addresses.
    std::vector<Word> dependences{0, 0, 0, 0, 0};
    for (int index = 0; objects != 0 && index < count; ++index, ++dependences[1])
      dependences.push_back(objects + 2 * sizeof(Word) * index);
    constexpr unsigned has_dependences = 1 << 3;
    // libgomp copies the pointer. It drops the task, and so leaks this, only on cancellation.
    auto *task = new CopyTask(call, std::move(copy));
    libgomp.start_task(run, static_cast<void *>(&task), nullptr, sizeof(void *), alignof(void *),
                       true, dependences[1] != 0 ? has_dependences : 0, dependences.data(), 0,
                       nullptr);
  }

private:
  CopyTask(const Call &call, CopyBetweenDevices copy)
      : call_(lasting(call)), copy_(std::move(copy)) {}

  static void run(void *data) noexcept try {
    const std::unique_ptr<CopyTask> task(*static_cast<CopyTask **>(data));
    const Construct construct(task->call_);
    const PresenceScope stay(Presence::inside);
    for (GccDevice *target : {&task->copy_.from, &task->copy_.to})
      if (target->is_closed_for_exit()) {
        rule_on_closed_device(construct, *target);
        return;
      }
    if (!task->copy_.run())
      fatal_exit(ExitMode::with_handlers);
  } catch (const std::bad_alloc &) {
    fatal_exit(ExitMode::with_handlers, out_of_host_memory);
  }

  /// The routine's call, without the arguments that were on its stack.
  static Call lasting(const Call &call) {
    static constexpr std::array<Word, 13> no_words{};
    Call kept = call;
    kept.words = no_words.data();
    return kept;
  }

  const Call call_;
  const CopyBetweenDevices copy_;
};

/// A rectangle with one end on the host, or both on one device. False if libgomp must copy it.
bool copy_on_one_device(GccDevice &target, const Rectangles &rectangles) {
  bool is_done = true;
  for (std::size_t index = 0; is_done && index < rectangles.size(); ++index) {
    const RectCopy rect = rectangles[index];
    const bool is_within = rect.to.is_on_device && rect.from.is_on_device;
    if (row_count(rect) == 1 || (is_within && (rectangles.size() > 1 || may_overlap(rect))))
      return false;
    perform(target, [&](GccDevice &own) -> Result<> {
      Device &device = own.device_for_data();
      GANGWAY_TRY(device.user_queues.drain());
      const bool selects = !is_within || own.process().libgomp.device_copy_selects_gpu;
      is_done = GANGWAY_TRY(device.on_backend(
          Step::copy, [&](Backend &) { return device.transfers.copy_rect(rect); },
          selects ? Attachment::lasting : Attachment::temporary));
      return {};
    });
  }
  return is_done;
}

} // namespace

Word run_copy(const Call &call, const Libgomp &libgomp) {
  const std::string_view name = call.function.name;
  const bool is_rect = name.contains("_rect");
  const bool is_async = name.ends_with("_async");
  const Word *const device_words = call.words + call.function.device_word - 1;
  GccDevice *const to = device_numbered(device_words[0], libgomp);
  GccDevice *const from = device_numbered(device_words[1], libgomp);
  const auto rectangles = [&] {
    return read_rectangles(call.words, is_rect, to != nullptr, from != nullptr);
  };

  if (to != nullptr && from != nullptr && to != from) {
    std::optional<Rectangles> parts = rectangles();
    if (!parts || !is_ready(*to, libgomp) || !is_ready(*from, libgomp))
      return call.forward(call);
    CopyBetweenDevices copy{*to, *from, *std::move(parts), is_rect && libgomp.release >= 14};
    if (!is_async)
      return copy.run() ? 0 : EINVAL;
    CopyTask::start(call, libgomp, std::move(copy), static_cast<int>(device_words[2]),
                    device_words[3]);
    return 0;
  }

  const auto is_known = [&](const GccDevice *target, Word number) {
    return target != nullptr || static_cast<int>(number) == count_all_devices() ||
           (static_cast<int>(number) == Construct::host && libgomp.release >= 13);
  };
  GccDevice *const target = to != nullptr ? to : from;
  if (is_rect && !is_async && libgomp.release < 14 && target != nullptr &&
      is_known(to, device_words[0]) && is_known(from, device_words[1]))
    if (const std::optional<Rectangles> parts = rectangles(); parts && is_ready(*target, libgomp) &&
                                                              !target->device().is_plain() &&
                                                              copy_on_one_device(*target, *parts))
      return 0;
  return call.forward(call);
}

} // namespace gangway::gcc
