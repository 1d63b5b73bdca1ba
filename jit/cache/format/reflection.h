#pragma once

#include <type_traits>

namespace frit {
namespace reflection {

// Can initialise a field of any type.
struct AnyField {
  template <typename T>
  operator T() const;
};

template <typename Aggregate, typename... Fields>
consteval int CountFields() {
  if constexpr (requires { Aggregate{Fields{}..., AnyField{}}; }) {
    return CountFields<Aggregate, Fields..., AnyField>();
  } else {
    return sizeof...(Fields);
  }
}

}  // namespace reflection

// Calls `visit` once, with all the fields of an aggregate in order. There is no list of fields to
// keep up to date, and a structured binding that missed one would not compile.
template <typename Aggregate, typename Visitor>
void VisitFields(Aggregate& value, const Visitor& visit) {
  static_assert(std::is_aggregate_v<Aggregate>,
                "what the cache stores must be plain data, or have its own case in codec.h");
  constexpr int kCount = reflection::CountFields<std::remove_const_t<Aggregate>>();
  static_assert(kCount <= 26 && (kCount > 0 || std::is_empty_v<Aggregate>));
#define FRIT_VISIT_FIELDS(count, ...) \
  if constexpr (kCount == (count)) {  \
    auto& [__VA_ARGS__] = value;      \
    visit(__VA_ARGS__);               \
  }
  FRIT_VISIT_FIELDS(1, a)
  FRIT_VISIT_FIELDS(2, a, b)
  FRIT_VISIT_FIELDS(3, a, b, c)
  FRIT_VISIT_FIELDS(4, a, b, c, d)
  FRIT_VISIT_FIELDS(5, a, b, c, d, e)
  FRIT_VISIT_FIELDS(6, a, b, c, d, e, f)
  FRIT_VISIT_FIELDS(7, a, b, c, d, e, f, g)
  FRIT_VISIT_FIELDS(8, a, b, c, d, e, f, g, h)
  FRIT_VISIT_FIELDS(9, a, b, c, d, e, f, g, h, i)
  FRIT_VISIT_FIELDS(10, a, b, c, d, e, f, g, h, i, j)
  FRIT_VISIT_FIELDS(11, a, b, c, d, e, f, g, h, i, j, k)
  FRIT_VISIT_FIELDS(12, a, b, c, d, e, f, g, h, i, j, k, l)
  FRIT_VISIT_FIELDS(13, a, b, c, d, e, f, g, h, i, j, k, l, m)
  FRIT_VISIT_FIELDS(14, a, b, c, d, e, f, g, h, i, j, k, l, m, n)
  FRIT_VISIT_FIELDS(15, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o)
  FRIT_VISIT_FIELDS(16, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p)
  FRIT_VISIT_FIELDS(17, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q)
  FRIT_VISIT_FIELDS(18, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r)
  FRIT_VISIT_FIELDS(19, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s)
  FRIT_VISIT_FIELDS(20, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t)
  FRIT_VISIT_FIELDS(21, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u)
  FRIT_VISIT_FIELDS(22, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v)
  FRIT_VISIT_FIELDS(23, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w)
  FRIT_VISIT_FIELDS(24, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x)
  FRIT_VISIT_FIELDS(25, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x, y)
  FRIT_VISIT_FIELDS(26, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x, y,
                    z)
#undef FRIT_VISIT_FIELDS
}

}  // namespace frit
