#pragma once

// Makes a call that is right go wrong in every way that C allows, and expects a status each time.

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <set>
#include <tuple>
#include <type_traits>
#include <utility>

#include "c/support.hpp"

namespace shardwell::c_test {

/// Makes operator new fail, on every thread, for as long as it exists.
class Shortage {
 public:
  /// `spared` allocations succeed, and the next fails. If it `lasts`, so do all after that.
  Shortage(long spared, bool lasts) {
    is_lasting = lasts;
    has_struck = false;
    countdown = spared;
    is_on = true;
  }
  Shortage(const Shortage&) = delete;
  Shortage& operator=(const Shortage&) = delete;
  ~Shortage() { is_on = false; }

  /// Whether the allocation that is being made is to fail.
  static bool strikes() {
    if (!is_on) return false;
    const long left = countdown--;
    if (left > 0 || (left < 0 && !is_lasting)) return false;
    return has_struck = true;
  }

  static inline std::atomic<bool> has_struck;

 private:
  static inline std::atomic<bool> is_on, is_lasting;
  static inline std::atomic<long> countdown;
};

/// Runs `call` with its first allocation failing, then its second and so on, until none fails, and
/// gives `check` each status. After the first `exact`, it takes growing steps.
template <class Call, class Check>
void with_each_failed_allocation(const Call& call, const Check& check, long exact = 200) {
  for (const bool lasts : {false, true}) {
    for (long spared = 0;; spared += 1 + spared / exact) {
      SCOPED_TRACE(testing::Message() << "allocation " << spared << (lasts ? " and the rest" : ""));
      sw_status status = SW_OK;
      {
        const Shortage shortage{spared, lasts};
        status = call();
      }
      check(status);
      if (Shortage::has_struck) continue;
      EXPECT_OK(status);
      break;
    }
  }
}

template <class T>
concept HandlePlace = requires(T place) { dispose(*place); };

/// A function of the C interface, and arguments with which it succeeds any number of times.
template <class... Parameters>
class Abuse {
 public:
  Abuse(sw_status (*function)(Parameters...), std::type_identity_t<Parameters>... arguments)
      : function_{function}, arguments_{arguments...} {}

  /// Makes each pointer NULL, each length -1, and each allocation fail. The arguments at the
  /// positions `excused` are left alone.
  void run(const std::set<std::size_t>& excused = {}) const {
    with_each_failed_allocation([&] { return call(arguments_); },
                                [](sw_status status) {
                                  EXPECT_THAT(status, testing::AnyOf(SW_OK, SW_OUT_OF_MEMORY))
                                      << sw_last_error();
                                });
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      ((excused.contains(I) ? void() : spoil<I>()), ...);
    }(std::index_sequence_for<Parameters...>{});
  }

 private:
  using Arguments = std::tuple<Parameters...>;

  sw_status call(Arguments arguments) const {
    const sw_status status = std::apply(function_, arguments);
    if constexpr (auto last = std::get<sizeof...(Parameters) - 1>(arguments);
                  HandlePlace<decltype(last)>) {
      if (last == nullptr) return status;
      EXPECT_EQ(*last != nullptr, status == SW_OK);
      dispose(*last);
    }
    return status;
  }

  template <std::size_t I>
  void spoil() const {
    SCOPED_TRACE(testing::Message() << "argument " << I);
    Arguments spoilt = arguments_;
    using Type = std::tuple_element_t<I, Arguments>;
    if constexpr (std::is_pointer_v<Type>) {
      std::get<I>(spoilt) = nullptr;
      EXPECT_STATUS(call(spoilt), SW_INVALID_ARGUMENT, "` is NULL");
    } else if constexpr (std::is_same_v<Type, std::size_t>) {
      std::get<I>(spoilt) = SIZE_MAX;
      EXPECT_EQ(call(spoilt), SW_INVALID_ARGUMENT) << sw_last_error();
    }
  }

  sw_status (*function_)(Parameters...);
  Arguments arguments_;
};

template <class... Parameters, class... Arguments>
Abuse(sw_status (*)(Parameters...), Arguments...) -> Abuse<Parameters...>;

}  // namespace shardwell::c_test

/// ABUSE_BUT((1, 2), function, arguments...) leaves arguments 1 and 2 alone.
#define ABUSE_BUT(excused, function, ...)                            \
  do {                                                               \
    SCOPED_TRACE(#function);                                         \
    Abuse(function, __VA_ARGS__).run({SHARDWELL_UNBRACKET excused}); \
  } while (false)
#define ABUSE(function, ...) ABUSE_BUT((), function, __VA_ARGS__)
#define SHARDWELL_UNBRACKET(...) __VA_ARGS__
