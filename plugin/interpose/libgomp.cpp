// Defines libgomp's device functions. Each hands its call to libgangway.so, which passes it on.
#include "plugin/interpose/router.hpp"

#include <cstdarg>
#include <utility>

namespace gangway::interpose {
namespace {

constexpr Function functions[] = {
#define FUNCTION(name, binding, version, words, kind, device)                                      \
  {#name, version, words, Kind::kind, device},
#include "libgomp_functions.def"
#undef FUNCTION
};
static_assert(std::size(functions) <= Route::most_functions);

enum Index : std::size_t {
#define FUNCTION(name, ...) name##_index,
#include "libgomp_functions.def"
#undef FUNCTION
};

constinit Router router(functions, "GOMP_PLUGIN_fatal");

/// Words that a callee does not expect do no harm.
template <std::size_t count>
Word forward(const Call &call) {
  return [&]<std::size_t... index>(std::index_sequence<index...>) {
    return reinterpret_cast<Word (*)(Word, ...)>(call.next)(call.words[index]...);
  }(std::make_index_sequence<count>());
}

Word observe(const Call &call) {
  using Observer = Word (*)(const Call &);
  static constinit std::atomic<Observer> known;
  Observer observer = known.load(std::memory_order_acquire);
  if (observer == nullptr) {
    observer = reinterpret_cast<Observer>(libgangway_function("gangway_private_observe_1"));
    known = observer = observer != nullptr ? observer : [](const Call &c) { return c.forward(c); };
  }
  return observer(call);
}

/// A call's arguments.
template <std::size_t capacity>
class Words {
public:
  explicit Words(Word first) : words_{first} {}

  /// Reads further arguments, and gives the last.
  unsigned take(std::va_list &list, int count) {
    for (; count > 0; --count) {
      if (size_ == capacity)
        fail("an OpenACC directive can't run", "its `wait` clauses name more than 240 queues",
             "wait for some of them in a directive of their own");
      words_[size_++] = va_arg(list, Word);
    }
    return static_cast<unsigned>(words_[size_ - 1]);
  }

  /// Each key of a launch has its code in the top 4 bits, and an operand in the lowest 16.
  void take_launch_keys(std::va_list &list) {
    enum { dimensions = 1, async, waits };
    for (unsigned key = take(list, 1); key != 0; key = take(list, 1)) {
      const unsigned operand = key & 0xffff;
      switch (key >> 28) {
      case dimensions:
        take(list, static_cast<int>((operand & 1) + (operand >> 1 & 1) + (operand >> 2 & 1)));
        break;
      case async: take(list, operand == 0xffff ? 1 : 0); break;
      case waits: take(list, static_cast<int>(operand)); break;
      default: return; // libgomp refuses it.
      }
    }
  }

  Word pass_on(Index index, const void *site) const {
    const Function &function = functions[index];
    if (function.kind == Kind::registration)
      router.forget_callers();
    Route *const route = router.route(index, site);
    void *const next = router.next(route, index, site);
    if (next == nullptr)
      fail_to_find(function);
    static constinit std::atomic<void *> no_record;
    const Call call{function,
                    words_.data(),
                    site,
                    route != nullptr ? route->runtime : nullptr,
                    route != nullptr ? route->record : no_record,
                    &router,
                    next,
                    forward<capacity>};
    return route == nullptr || function.kind == Kind::registration ? call.forward(call)
                                                                   : observe(call);
  }

private:
  std::array<Word, capacity> words_;
  std::size_t size_ = 1;
};

Word intercept(Index index, const void *site, Word first, std::va_list &rest) {
  const Function &function = functions[index];
  // OpenACC's directives end in keys, or in a number of queues and then the queues.
  const bool has_keys = index == GOACC_parallel_keyed_index;
  const bool has_queues = index == GOACC_update_index || index == GOACC_enter_data_index ||
                          index == GOACC_exit_data_index || index == GOACC_wait_index ||
                          index == GOACC_enter_exit_data_index;
  if (!has_keys && !has_queues) {
    Words<13> words(first);
    words.take(rest, function.words - 1);
    return words.pass_on(index, site);
  }
  Words<256> words(first);
  const unsigned last = words.take(rest, function.words - 1);
  if (has_keys)
    words.take_launch_keys(rest);
  else
    words.take(rest, static_cast<int>(last));
  return words.pass_on(index, site);
}

} // namespace

// On Linux, integers and pointers reach a variadic function as they reach any other.
#define FUNCTION(name, binding, version, ...)                                                      \
  GANGWAY_INTERPOSE(name, name, binding, version)(Word first, ...) {                               \
    std::va_list rest;                                                                             \
    va_start(rest, first);                                                                         \
    const Word result = intercept(name##_index, __builtin_return_address(0), first, rest);         \
    va_end(rest);                                                                                  \
    return result;                                                                                 \
  }
#include "libgomp_functions.def"

} // namespace gangway::interpose
