#include "fuzz/driver/tree_mutator.h"

#include <algorithm>
#include <cmath>

#include "core/base/base64.h"
#include "frontends/tensorflow/op_table.h"

namespace trueshape::fuzz {
namespace {

constexpr int64_t kSmallIntegers[] = {0, 0, 1, -1, 2, -2, 3, 4, 5, 33};
constexpr int64_t kLargeIntegers[] = {1000,      65536,     INT32_MAX,     INT32_MIN,
                                      1LL << 31, 1LL << 32, 1LL << 40,     1LL << 62,
                                      INT64_MAX, INT64_MIN, -1000'000'000, 1000'000'000};
constexpr double kReals[] = {0, -0.5, 1, 1.5, 1e-40, 1e9, 1e30, -1e30, INFINITY, NAN};
constexpr const char* kDataTypes[] = {"DT_FLOAT",  "DT_HALF",    "DT_DOUBLE",    "DT_INT32",
                                      "DT_INT64",  "DT_UINT8",   "DT_UINT64",    "DT_BOOL",
                                      "DT_STRING", "DT_VARIANT", "DT_COMPLEX64", "DT_RESOURCE"};
constexpr const char* kKerasTypes[] = {"float16", "float64", "int32",
                                       "bool",    "string",  "complex64"};

// A value, and the key of the member that it is or that it is listed under.
struct Place {
  Json* value;
  std::string_view key;
};

void gather(Json& value, std::string_view key, std::vector<Place>& places) {
  places.push_back({&value, key});
  if (value.is_array()) {
    for (Json& element : value.as_array()) gather(element, key, places);
  } else if (value.is_object()) {
    for (auto& [name, member] : value.as_object()) gather(member, name, places);
  }
}

std::vector<Place> places_in(Json& tree) {
  std::vector<Place> places;
  gather(tree, "", places);
  return places;
}

// Protobuf's JSON spells 64-bit integers as strings, and the elements of a tensor in base64.
bool holds_numbers(const Place& place) {
  if (!place.value->is_string()) return place.value->is_number();
  const std::string& text = place.value->as_string();
  return place.key == "tensorContent" || text.find_first_not_of("-0123456789") == std::string::npos;
}

class TreeMutator {
 public:
  TreeMutator(Json& tree, Json& donor, Random& random)
      : own_(places_in(tree)), donated_(places_in(donor)), random_(random) {}

  void mutate() {
    const auto way = random_() % 10;
    if (way < 4) {
      if (const auto place = pick_if(own_, holds_numbers)) change_number(*place);
    } else if (way < 6) {
      const auto is_word = [](const Place& p) {
        return p.value->is_string() || p.value->is_bool();
      };
      if (const auto place = pick_if(own_, is_word)) change_word(*place);
    } else if (way < 8) {
      const auto is_list = [](const Place& p) { return p.value->is_array() || p.key == "attr"; };
      if (const auto place = pick_if(own_, is_list)) change_length(*place);
    } else {
      const Place& place = pick(own_);
      way == 8 ? graft(place) : estrange(*place.value);
    }
  }

 private:
  template <class Range>
  const std::ranges::range_value_t<Range>& pick(const Range& range) {
    return range[random_() % std::size(range)];
  }

  std::optional<Place> pick_if(std::vector<Place> places, const auto& test) {
    std::erase_if(places, [&](const Place& place) { return !test(place); });
    return places.empty() ? std::nullopt : std::optional(pick(places));
  }

  int64_t integer() { return random_() % 2 == 0 ? pick(kSmallIntegers) : pick(kLargeIntegers); }

  void change_number(const Place& place) {
    Json& value = *place.value;
    if (place.key != "tensorContent" || !value.is_string()) {
      value = value.is_number() && !value.is_integer() ? Json(pick(kReals)) : Json(integer());
      return;
    }
    std::string number;
    const size_t width = random_() % 2 == 0 ? 4 : 8;
    random_() % 4 == 0 ? append_number<float>(number, pick(kReals))
                       : append_number(number, integer());
    std::string content = decode_base64(value.as_string()).value_or("");
    if (content.size() < width) return;
    number.copy(&content[random_() % (content.size() / width) * width], width);
    value = encode_base64(content);
  }

  void change_word(const Place& place) {
    static const std::vector<std::string_view> ops = tensorflow::op_table().names();
    Json& value = *place.value;
    if (value.is_bool()) {
      value = !value.as_bool();
    } else if (value.as_string().starts_with("DT_")) {
      value = pick(kDataTypes);
    } else if (value.as_string() == "float32") {
      value = pick(kKerasTypes);
    } else if (place.key == "op") {
      value = pick(ops);
    } else if (place.key == "input") {
      const auto is_name = [](const Place& p) { return p.key == "name" || p.key == "input"; };
      value = Json(*pick_if(own_, is_name)->value);
    } else {
      graft(place);
    }
  }

  // Removes an element, or adds one from a list of the same name.
  void change_length(const Place& place) {
    const auto resize = [&](auto& items, const auto& others) {
      if (!items.empty() && random_() % 2 == 0) {
        items.erase(items.begin() + random_() % items.size());
      } else if (!others.empty()) {
        items.insert(items.begin() + random_() % (items.size() + 1), pick(others));
      }
    };
    Json& list = *place.value;
    const auto alike = pick_if(donated_, [&](const Place& other) {
      return other.key == place.key && other.value->is_array() == list.is_array();
    });
    const Json& others = alike ? *alike->value : list;
    list.is_array() ? resize(list.as_array(), others.as_array())
                    : resize(list.as_object(), others.as_object());
  }

  void graft(const Place& place) {
    const auto alike = pick_if(donated_, [&](const Place& p) { return p.key == place.key; });
    if (alike) *place.value = *alike->value;
  }

  void estrange(Json& value) {
    const Json strangers[] = {nullptr,
                              true,
                              "",
                              integer(),
                              Json::Array(),
                              Json::Object(),
                              Json::Array(1, value),
                              Json::Array(40, 1)};
    value = pick(strangers);
  }

  std::vector<Place> own_;
  std::vector<Place> donated_;
  Random& random_;
};

}  // namespace

void mutate_tree(Json& tree, Json donor, Random& random) {
  do {
    TreeMutator(tree, donor, random).mutate();
  } while (random() % 3 == 0);
}

}  // namespace trueshape::fuzz
