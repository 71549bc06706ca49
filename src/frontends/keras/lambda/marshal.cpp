#include "frontends/keras/lambda/marshal.h"

#include <algorithm>
#include <optional>

namespace trueshape::keras::lambda {
namespace {

// A reference repeats an earlier object, so a few bytes can describe a huge or a deep one.
constexpr size_t kMostUnmarshalled = 20'000;
constexpr int kDeepestConstant = 16;
constexpr size_t kLongestName = 200;

constexpr uint8_t kIsReferredTo = 0x80;  // a flag in the byte that gives an object's type
constexpr uint32_t kTakesAnyArguments = 0x04 | 0x08;
constexpr uint32_t kIsResumable = 0x20 | 0x80 | 0x100 | 0x200;  // generators and coroutines
constexpr char kCapturedVariable = '\x80';

class Unmarshaller {
 public:
  explicit Unmarshaller(const Bytes& bytes) : reader_(bytes) {}

  CodeObject read_code(Python python) {
    const auto type = reader_.read<uint8_t>();
    if ((type & ~kIsReferredTo) != 'c') reject();
    if (type != 'c') referable_.emplace_back();

    CodeObject code;
    const uint64_t positional = count();
    if (python >= 8) count();  // those that are passed only by position, which are among them
    const uint64_t parameters = positional + count();
    if (python <= 10) count();  // the local variables
    count();                    // the depth of the stack
    const auto flags = reader_.read<uint32_t>();
    code.bytecode = read_as(Kind::kBytes).text;
    code.constants = read_as(Kind::kTuple).items;
    code.names = read_names();
    code.variables = read_names();
    const bool is_plain = python <= 10 ? read_old_ending(code) : read_new_ending(code);
    if (parameters + code.captured_count > code.variables.size()) reject();
    code.positional_count = static_cast<size_t>(positional);
    code.parameter_count = static_cast<size_t>(parameters);

    if ((flags & kTakesAnyArguments) != 0) refuse("takes `*args` or `**kwargs`");
    if ((flags & kIsResumable) != 0 || !is_plain) refuse("is not one straight line of code");
    return code;
  }

 private:
  [[noreturn]] void reject() const { reader_.bytes().fail("it is not a code object"); }

  uint32_t count() { return reader_.read<uint32_t>(); }

  // Returns whether no inner function shares the variables.
  bool read_old_ending(CodeObject& code) {
    const std::vector<std::string> captured = read_names();
    code.variables.insert(code.variables.end(), captured.begin(), captured.end());
    code.captured_count = captured.size();
    const bool has_cells = !read_names().empty();
    skip_source(2);
    return !has_cells;
  }

  // Returns whether the code handles no exceptions.
  bool read_new_ending(CodeObject& code) {
    const std::string kinds = read_as(Kind::kBytes).text;
    if (kinds.size() != code.variables.size()) reject();
    code.captured_count = kinds.size() - (kinds.find_last_not_of(kCapturedVariable) + 1);
    skip_source(3);
    return read_as(Kind::kBytes).text.empty();
  }

  // The names of the file and the function, the first line's number, and the table of lines.
  void skip_source(int names) {
    for (int i = 0; i < names; ++i) read_as(Kind::kText);
    count();
    read_as(Kind::kBytes);
  }

  std::vector<std::string> read_names() {
    std::vector<std::string> names;
    for (Object& name : read_as(Kind::kTuple).items) {
      if (!name.is(Kind::kText) || name.text.size() > kLongestName) reject();
      names.push_back(std::move(name.text));
    }
    return names;
  }

  Object read_as(Kind kind) {
    Object object = read(0);
    if (!object.is(kind)) reject();
    return object;
  }

  Object read(int depth) {
    spend(1, depth);
    const auto flagged = reader_.read<uint8_t>();
    const auto type = static_cast<char>(flagged & ~kIsReferredTo);
    switch (type) {
      case 'N':
        return {};
      case '.':
        return {Kind::kEllipsis};
      case 'F':
      case 'T':
        return boolean(type == 'T');
      case 'r':
        return read_reference(depth);
      default:
        break;
    }
    if ((flagged & kIsReferredTo) == 0) return read_contents(type, depth);
    // An object gets its number before the objects within it.
    const size_t number = referable_.size();
    referable_.emplace_back();
    Object object = read_contents(type, depth);
    referable_[number] = object;
    return object;
  }

  Object read_reference(int depth) {
    const uint32_t number = count();
    if (number >= referable_.size() || !referable_[number]) reject();
    const Object& object = *referable_[number];
    spend(weight_of(object), depth + depth_of(object));
    return object;
  }

  Object read_contents(char type, int depth) {
    switch (type) {
      case 'i':
        return integer(reader_.read<int32_t>());
      case 'l':
        return read_long();
      case 'g':
        return real(reader_.read<double>());
      case 'y':
        reader_.skip(2 * sizeof(double));
        return unknown("a complex number");
      case 's':
        return text(reader_.text(count()), Kind::kBytes);
      case 'a':
      case 'A':
      case 't':
      case 'u':
        return text(reader_.text(count()));
      case 'z':
      case 'Z':
        return text(reader_.text(reader_.read<uint8_t>()));
      case '(':
        return read_tuple(count(), depth);
      case ')':
        return read_tuple(reader_.read<uint8_t>(), depth);
      case '>':
        read_tuple(count(), depth);
        return unknown("a set");
      case 'c':
        refuse("has a comprehension or another function within it");
      default:
        reject();
    }
  }

  Object read_tuple(uint32_t size, int depth) {
    Object tuple{Kind::kTuple};
    for (uint32_t i = 0; i < size; ++i) tuple.items.push_back(read(depth + 1));
    return tuple;
  }

  // Digits of 15 bits, the lowest first. Their count has the sign of the number.
  Object read_long() {
    const int64_t digits = reader_.read<int32_t>();
    if (std::abs(digits) > 4) {
      reader_.skip(2 * std::abs(digits));
      return unknown("an integer of over 60 bits");
    }
    int64_t value = 0;
    for (int64_t i = 0; i < std::abs(digits); ++i) {
      const int64_t digit = reader_.read<uint16_t>();
      if (digit >= 1 << 15) reject();
      value |= digit << (15 * i);
    }
    return integer(digits < 0 ? -value : value);
  }

  void spend(size_t weight, int depth) {
    spent_ += weight;
    if (spent_ > kMostUnmarshalled || depth > kDeepestConstant) refuse("has too large a constant");
  }

  ByteReader reader_;
  std::vector<std::optional<Object>> referable_;  // empty while it is still being read
  size_t spent_ = 0;
};

}  // namespace

CodeObject unmarshal(const Bytes& bytes, Python python) {
  return Unmarshaller(bytes).read_code(python);
}

}  // namespace trueshape::keras::lambda
