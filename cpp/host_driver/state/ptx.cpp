// Reads the declarations of PTX. Its instructions are not checked.
#include "image.hpp"

namespace host {
namespace {

class Tokens {
 public:
  explicit Tokens(std::string_view text) : rest_(text) { next(); }

  std::string_view peek() const { return ahead_; }

  // Empty at the end.
  std::string_view next() {
    const auto is_word = [](unsigned char c) { return std::isalnum(c) || std::strchr("_$%-", c); };
    while (!rest_.empty()) {
      if (std::isspace(static_cast<unsigned char>(rest_[0]))) {
        rest_.remove_prefix(1);
      } else if (!skip("//", "\n") && !skip("/*", "*/") && !skip("\"", "\"")) {
        break;
      }
    }
    size_t size = !rest_.empty();
    if (size && (rest_[0] == '.' || is_word(rest_[0]))) {
      while (size < rest_.size() && is_word(rest_[size])) ++size;
    }
    const auto token = std::exchange(ahead_, rest_.substr(0, size));
    rest_.remove_prefix(size);
    return token;
  }

  bool take(std::string_view token) { return ahead_ == token && !next().empty(); }

  uint64_t number() {
    const std::string text(next());
    const bool is_float = text.size() > 2 && text[0] == '0' && std::strchr("fFdD", text[1]);
    return std::strtoull(text.c_str() + (is_float ? 2 : 0), nullptr, is_float ? 16 : 0);
  }

  std::array<int, 3> sides() {
    std::array<int, 3> found{1, 1, 1};
    for (int& side : found) {
      side = number();
      if (!take(",")) break;
    }
    return found;
  }

 private:
  bool skip(std::string_view open, std::string_view close) {
    if (rest_.substr(0, open.size()) != open) return false;
    const size_t end = rest_.find(close, open.size());
    rest_.remove_prefix(end == rest_.npos ? rest_.size() : end + close.size());
    return true;
  }

  std::string_view rest_, ahead_;
};

struct Declaration {
  std::string name;
  size_t element = 0, count = 1, alignment = 0;
  bool managed = false;

  // Reads what follows a state space, such as `.align 8 .b8 name[16]`.
  explicit Declaration(Tokens& tokens) {
    for (bool is_pointer = false; name.empty();) {
      const std::string word(tokens.next());
      REQUIRE(!word.empty(), INVALID_PTX);
      is_pointer = is_pointer || word == ".ptr";
      managed = managed || word == ".managed";
      if (word == ".align") {
        const size_t given = tokens.number();
        if (!is_pointer) alignment = given;  // else it is of what the pointer points to
      } else if (word[0] == '.' && word.size() > 2 && std::isdigit(word[2])) {
        (word[1] == 'v' ? count : element) = std::atoi(&word[2]) / (word[1] == 'v' ? 1 : 8);
      } else if (!std::strchr(".()", word[0])) {
        name = word;
      }
    }
    while (tokens.take("[")) {
      count *= tokens.peek() == "]" ? 0 : tokens.number();
      tokens.take("]");
    }
    if (!alignment) alignment = std::max<size_t>(element, 1);
  }

  size_t size() const { return element * count; }
};

// `shared` holds the module's own shared variables, which count for a kernel that names them.
void read_entry(Tokens& tokens, Signature& kernel,
                std::map<std::string, size_t, std::less<>> shared) {
  if (tokens.take("(")) {
    for (; tokens.take(".param"); tokens.take(",")) {
      const Declaration one(tokens);
      kernel.parameters.push_back(
          {(kernel.size() + one.alignment - 1) & -one.alignment, one.size()});
    }
    REQUIRE(tokens.take(")"), INVALID_PTX);
  }
  for (int depth = 0;;) {
    const auto word = tokens.next();
    REQUIRE(!word.empty(), INVALID_PTX);
    depth += (word == "{") - (word == "}");
    if (depth == 0 && (word == "}" || word == ";")) return;
    if (const auto used = shared.find(word); used != shared.end())
      kernel.shared += std::exchange(used->second, 0);
    if (word == ".reqntid") kernel.needs_all_threads = true;
    if (word == ".reqnctapercluster") kernel.cluster = tokens.sides();
    if (word == ".shared" && (tokens.peek() == ".align"))
      kernel.shared += Declaration(tokens).size();
    if (word == ".maxntid" || word == ".reqntid") {
      const auto sides = tokens.sides();
      kernel.most_threads = sides[0] * sides[1] * sides[2];
    }
  }
}

void read_variable(Tokens& tokens, Image& image) {
  const Declaration one(tokens);
  std::string initial;
  while (!tokens.peek().empty() && tokens.peek() != ";") {
    if (std::strchr("={},", tokens.peek()[0])) {
      tokens.next();
      continue;
    }
    const uint64_t value = tokens.number();  // an address reads as 0
    initial.append(reinterpret_cast<const char*>(&value), std::min(one.element, sizeof value));
    while (!std::strchr(",};", tokens.peek().empty() ? ';' : tokens.peek()[0])) tokens.next();
  }
  const size_t size = std::max(one.size(), initial.size());
  if (size) image.variables[one.name] = {size, initial, one.managed};
}

}  // namespace

size_t read_ptx(std::string_view text, Image& image) {
  Tokens tokens(text);
  REQUIRE(tokens.take(".version"), INVALID_IMAGE);
  REQUIRE(tokens.number() <= 9 + (CUDA_VERSION / 1000 - 13), UNSUPPORTED_PTX_VERSION);
  tokens.next();  // its minor part
  REQUIRE(tokens.peek() == ".target", INVALID_PTX);
  std::map<std::string, size_t, std::less<>> shared;
  int depth = 0;
  for (std::string_view word, before; !(word = tokens.next()).empty(); before = word) {
    depth += (word == "{" || word == "(") - (word == "}" || word == ")");
    if (depth > 0 || before == ".extern") continue;
    if (word == ".target") {
      const std::string target(tokens.next());
      REQUIRE(target.size() > 3 && std::atoi(&target[3]) <= device_architecture(), INVALID_PTX);
    } else if (word == ".entry") {
      Signature& kernel = image.kernels[std::string(tokens.next())] = {};
      kernel.architecture = device_architecture();
      read_entry(tokens, kernel, shared);
    } else if (word == ".shared") {
      const Declaration one(tokens);
      shared[one.name] = one.size();
    } else if (word == ".global" || word == ".const") {
      read_variable(tokens, image);
    }
  }
  REQUIRE(depth == 0, INVALID_PTX);
  return text.size() + 1;
}

}  // namespace host
