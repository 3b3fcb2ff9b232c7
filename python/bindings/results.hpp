#pragma once

// Turns the engine's results into instances of the package's public classes.
//
// A result type needs one overload of `describe` in this namespace, which names the Python class
// and gives the value of each of its fields. If all the fields are members of the same name, write
//
//   SHARDWELL_RESULT(Problem, path, message);
//
// A binding may then return that type, also inside optionals, containers and other results. To add
// a field, add it to the C++ struct, to its description, and to the Python class. If the last two
// disagree, or the binding's file does not include the description, the call raises TypeError.
// Everything here needs the GIL.

#include <concepts>
#include <initializer_list>
#include <string_view>
#include <type_traits>

#include "shardwell/core/time.hpp"
#include "support.hpp"

/// Expands to a field for each of up to 80 named members of `object`, for `PythonResult::set`.
#define SHARDWELL_MEMBERS(object, ...) SHARDWELL_RESCAN(SHARDWELL_FIELDS(object, __VA_ARGS__))

// A macro cannot call itself, so each step leaves a call for the next scan of the text to expand.
#define SHARDWELL_FIELDS(object, name, ...) \
  PythonResult::Field(#name, (object).name) \
      __VA_OPT__(, SHARDWELL_MORE_FIELDS SHARDWELL_NO_ARGUMENTS(object, __VA_ARGS__))
#define SHARDWELL_MORE_FIELDS() SHARDWELL_FIELDS
#define SHARDWELL_NO_ARGUMENTS ()
#define SHARDWELL_RESCAN(...) \
  SHARDWELL_SCAN16(SHARDWELL_SCAN16(SHARDWELL_SCAN16(SHARDWELL_SCAN16(__VA_ARGS__))))
#define SHARDWELL_SCAN16(...) \
  SHARDWELL_SCAN4(SHARDWELL_SCAN4(SHARDWELL_SCAN4(SHARDWELL_SCAN4(__VA_ARGS__))))
#define SHARDWELL_SCAN4(...) \
  SHARDWELL_SCAN(SHARDWELL_SCAN(SHARDWELL_SCAN(SHARDWELL_SCAN(__VA_ARGS__))))
#define SHARDWELL_SCAN(...) __VA_ARGS__

/// Defines `describe` for a struct whose Python class has the same name and the named members.
#define SHARDWELL_RESULT(Type, ...)                               \
  inline void describe(PythonResult& result, const Type& value) { \
    result.set(#Type, {SHARDWELL_MEMBERS(value, __VA_ARGS__)});   \
  }                                                               \
  static_assert(std::is_class_v<Type>)

namespace shardwell::python {

/// Converts a value to Python: text to str, a Time to a datetime, an empty optional to None, a map
/// to a dict, any other container to a list, and a struct to the class that its `describe` names.
template <class Value>
py::object to_python(const Value& value);

/// Collects the class name and the constructor arguments of one Python result.
class PythonResult {
 public:
  struct Field {
    template <class Value>
    Field(const char* field_name, const Value& field_value)
        : name{field_name}, value{to_python(field_value)} {}

    const char* name;
    py::object value;
  };

  /// Names the class, as `shardwell` exports it, and adds fields. A derived type calls `describe`
  /// for its base first, and then this.
  PythonResult& set(const char* class_name, std::initializer_list<Field> fields) {
    class_name_ = class_name;
    for (const Field& field : fields) fields_[field.name] = field.value;
    return *this;
  }

  /// Constructs the instance. The first use of a class imports the module that defines it.
  [[nodiscard]] py::object build() const {
    return py::module_::import("shardwell").attr(class_name_)(**fields_);
  }

 private:
  const char* class_name_ = "";
  py::dict fields_;
};

/// Builds a result whose fields come from several C++ values, so that `describe` does not fit.
inline py::object make_result(const char* class_name,
                              std::initializer_list<PythonResult::Field> fields) {
  return PythonResult{}.set(class_name, fields).build();
}

/// Converts a Time to an aware datetime in UTC, rounded down to a microsecond.
inline py::object to_datetime(const Time& time) {
  const py::module_ module = py::module_::import("datetime");
  const py::object utc = module.attr("timezone").attr("utc");
  return module.attr("datetime")(1970, 1, 1, 0, 0, 0, 0, utc) +
         module.attr("timedelta")(0, time.seconds, time.nanoseconds / 1000);
}

template <class Value>
py::object to_python(const Value& value) {
  if constexpr (std::derived_from<Value, py::object>) {
    return value;
  } else if constexpr (std::is_arithmetic_v<Value>) {
    return py::cast(value);
  } else if constexpr (std::convertible_to<const Value&, std::string_view>) {
    return to_text(value);
  } else if constexpr (std::same_as<Value, Time>) {
    return to_datetime(value);
  } else if constexpr (requires { value.has_value(); }) {
    return value ? to_python(*value) : py::none{};
  } else if constexpr (requires { typename Value::mapped_type; }) {
    py::dict items;
    for (const auto& [key, item] : value) items[to_python(key)] = to_python(item);
    return items;
  } else if constexpr (requires { value.begin(); }) {
    py::list items;
    for (const auto& item : value) items.append(to_python(item));
    return items;
  } else {
    PythonResult result;
    describe(result, value);
    return result.build();
  }
}

/// Converts a container to a tuple, for a result that must be hashable.
template <class Items>
py::tuple to_tuple(const Items& items) {
  return py::tuple{to_python(items)};
}

/// A type that has an overload of `describe`.
template <class Value>
concept Described = requires(PythonResult& result, const Value& value) { describe(result, value); };

}  // namespace shardwell::python

namespace pybind11::detail {

/// Lets a binding return a described type. pybind11 calls this once it holds the GIL again.
template <shardwell::python::Described Value>
class type_caster<Value> {
 public:
  static constexpr auto name = const_name("object");

  static handle cast(const Value& value, return_value_policy /*policy*/, handle /*parent*/) {
    return shardwell::python::to_python(value).release();
  }
};

}  // namespace pybind11::detail
