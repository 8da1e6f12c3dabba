#include "plugin/gcc/libgomp/construct.hpp"

#include <algorithm>
#include <utility>

namespace gangway::gcc {
namespace {

/// libgomp passes a plugin nothing that says which construct a call is for.
thread_local constinit Construct *current_construct = nullptr;

template <class T>
std::span<const T> array_at(interpose::Word address, std::size_t count) {
  return {reinterpret_cast<const T *>(address), count};
}

} // namespace

Construct::Construct(const interpose::Call &call)
    : kind(call.function.kind), site(call.site), outer_(std::exchange(current_construct, this)) {
  const std::string_view name = call.function.name;
  is_directive = name.starts_with("GO");
  is_openacc = name.starts_with("GOACC") || name.starts_with("acc");
  has_dependences = !is_openacc && (name.ends_with("_async") || name == "GOMP_interop");
  if (has_device = call.function.device_word >= 0; has_device) {
    device = static_cast<int>(call.words[call.function.device_word]);
    // A directive has -1 for the default device, and -2 for the host or a false `if` clause.
    if (is_directive && (device == -1 || device == -2))
      device = device == -1 ? default_device : host;
  }
  if (!is_directive || call.function.words < 5 || kind == Kind::other)
    return;

  const interpose::Word *words = call.words + 1;
  if (kind == Kind::region)
    function = reinterpret_cast<const void *>(*words++);
  addresses = array_at<const void *>(words[1], words[0]);
  sizes = array_at<std::size_t>(words[2], words[0]);
  map_kinds = array_at<unsigned short>(words[3], words[0]);
  if (is_openacc) {
    // The flags come inverted. The first two are for a false `if` clause and for `self`.
    if ((~call.words[0] & 3) != 0)
      device = host;
  } else if (kind != Kind::begin_data) {
    is_nowait = (words[4] & 1) != 0;
    has_dependences = words[5] != 0;
    if (kind == Kind::enter_data && (words[4] & 2) != 0)
      kind = Kind::exit_data;
  }
  if (kind == Kind::exit_data && !copies_back())
    kind = Kind::release;
}

Construct::~Construct() {
  set_presence(outer_ != nullptr ? outer_->presence : Presence::absent);
  current_construct = outer_;
}

Construct *Construct::current() { return current_construct; }

Region *Construct::current_region(const Device &device) {
  Construct *const own = current_construct;
  return own != nullptr && own->region_device == &device && own->region ? &*own->region : nullptr;
}

bool Construct::copies_back() const {
  // The kinds `from`, `always, from` and `present, from` end in these bits.
  if (kind == Kind::update || kind == Kind::exit_data)
    return std::ranges::any_of(map_kinds, [](unsigned each) { return (each & 3) == 2; });
  // `target data` may give the program a device address to read through.
  return kind == Kind::region || kind == Kind::copy || kind == Kind::begin_data ||
         kind == Kind::end_data;
}

} // namespace gangway::gcc
