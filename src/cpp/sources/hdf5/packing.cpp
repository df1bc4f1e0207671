#include "sources/hdf5/packing.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <string>

#include "sources/hdf5/dataset.h"
#include "sources/hdf5/numbers.h"

namespace safeio::hdf5 {
namespace {

/// The numbers of an attribute.
struct Values {
  Values(const Dataset& dataset, std::string_view name) {
    const auto found = dataset.attributes.find(name);
    if (found == dataset.attributes.end()) return;
    const auto& [type, space, bytes] = found->second;
    if ((type.kind != Datatype::Integer && type.kind != Datatype::Float) || !native_of(type))
      return;
    wide = type.size > (type.kind == Datatype::Float ? 4 : 2);
    for (size_t at = 0; at < bytes.size(); at += type.size)
      all.push_back(value_of(type, &bytes[at]));
  }

  std::vector<long double> all;
  bool wide = false;  ///< Whether float32 cannot hold its type.
};

/// What netCDF writes where a variable without a _FillValue has no data. Bytes have none.
bool is_default_fill(long double value, DType type) {
  if (type.kind == 'f') return value == 9.9692099683868690e+36;
  const long double range = std::ldexp(1.0L, static_cast<int>(8 * type.size));
  const int wide = type.size == 8 ? 1 : 0;
  return type.size > 1 && value == (type.kind == 'i' ? 1 + wide - range / 2 : range - 1 - wide);
}

template <class From, class To>
void undo_as(const Packing& packing, const uint8_t* stored, size_t count, uint8_t* into) {
  using Limits = std::numeric_limits<From>;
  const auto fitted = [](long double value) {
    return static_cast<From>(Limits::is_integer
                                 ? std::clamp<long double>(value, Limits::lowest(), Limits::max())
                                 : value);
  };
  const From least = fitted(packing.least), most = fitted(packing.most);
  const auto scale = static_cast<To>(packing.scale), offset = static_cast<To>(packing.offset);
  const auto pass = [&](const auto& is_missing, const auto& otherwise) {
    for (size_t i = 0; i < count; ++i) {
      const auto value = load<From>(stored + i * sizeof(From));
      const To result =
          is_missing(value) ? std::numeric_limits<To>::quiet_NaN() : otherwise(value, i);
      std::memcpy(into + i * sizeof(To), &result, sizeof(To));
    }
  };
  pass([&](From value) { return value < least || value > most; },
       [&](From value, size_t) { return static_cast<To>(value) * scale - (0 - offset); });
  for (const long double missing : packing.missing) {
    const From mark = fitted(missing);
    if (Limits::is_integer && mark != missing) continue;
    pass([&](From value) { return value == mark; },
         [&](From, size_t i) { return load<To>(into + i * sizeof(To)); });
  }
}

}  // namespace

void Packing::undo(DType from, const uint8_t* stored, size_t count, DType to, uint8_t* into) const {
  with_type(from, [&]<class From>(From) {
    to.size == 4 ? undo_as<From, float>(*this, stored, count, into)
                 : undo_as<From, double>(*this, stored, count, into);
  });
}

std::optional<Packing> packing_of(const Dataset& dataset, DType& stored, DType& delivered) {
  const auto one = [&](const Values& values, std::string_view name, double absent) {
    if (!dataset.attributes.contains(name)) return absent;
    if (values.all.size() == 1) return static_cast<double>(values.all[0]);
    throw Error(ErrorKind::Schema, cat("the dataset's ", name, " is not one number"),
                "pass unpack=False to get the stored values");
  };
  const Values scale(dataset, "scale_factor"), offset(dataset, "add_offset"),
      fill(dataset, "_FillValue");
  Packing packing{.missing = Values(dataset, "missing_value").all,
                  .scale = one(scale, "scale_factor", 1),
                  .offset = one(offset, "add_offset", 0)};
  packing.missing.insert(packing.missing.end(), fill.all.begin(), fill.all.end());
  std::erase_if(packing.missing, [](long double value) { return std::isnan(value); });
  const bool asked = !packing.missing.empty() || !scale.all.empty() || !offset.all.empty();
  const bool is_netcdf = dataset.attributes.contains("_Netcdf4Coordinates") ||
                         dataset.attributes.contains("_Netcdf4Dimid");
  const bool masked = asked || (stored.kind == 'f' && is_netcdf);
  if (masked && fill.all.empty() && !dataset.fill.empty()) {
    const long double value = value_of(dataset.type, dataset.fill.data());
    if (is_default_fill(value, stored)) packing.missing.push_back(value);
  }
  std::vector<long double> range = Values(dataset, "valid_range").all;
  if (range.size() != 2) {
    const Values least(dataset, "valid_min"), most(dataset, "valid_max");
    range = {least.all.empty() ? packing.least : least.all[0],
             most.all.empty() ? packing.most : most.all[0]};
  }
  if (const std::string mark = dataset.text_attribute("_Unsigned");
      stored.kind == 'i' && (mark == "true" || mark == "True")) {
    stored.kind = delivered.kind = 'u';
    for (auto* values : {&packing.missing, &range}) {
      for (long double& value : *values)
        value += value < 0 ? std::ldexp(1.0L, static_cast<int>(8 * stored.size)) : 0;
    }
  }
  if (!masked || stored.size > 8) return std::nullopt;
  if (!std::isnan(range[0])) packing.least = range[0];
  if (!std::isnan(range[1])) packing.most = range[1];
  const bool wide = scale.wide || offset.wide || stored.size > (stored.kind == 'f' ? 4 : 2);
  delivered = wide ? kFloat64 : kFloat32;
  return packing;
}

}  // namespace safeio::hdf5
