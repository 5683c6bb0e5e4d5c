#include "exporter/import/formulas/vendor_grammar.h"

#include <tao/pegtl.hpp>
#include <tao/pegtl/contrib/limit_depth.hpp>

#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "pmu/base/text.h"

namespace exporter {
namespace grammar {

using namespace tao::pegtl;  // NOLINT(google-build-using-namespace): a grammar is written in these.

// The union of both vendors' grammars, with the precedence of perf's. It never backtracks over a
// value, so its actions can work on a stack.
struct Conditional;
struct Signed;
struct Blanks : star<space> {};
template <typename Rule>
struct Token : seq<Rule, Blanks> {};
template <char kLetter>
struct Mark : Token<one<kLetter>> {};

struct NameLetter : sor<alnum, one<'_', '.', ':', '@', '?'>, seq<one<'\\'>, one<'-', ',', '='>>> {};
template <typename Letters>
struct Keyword : Token<seq<Letters, not_at<NameLetter>>> {};
struct Digits : plus<digit> {};
struct Number : seq<sor<seq<Digits, opt<one<'.'>, star<digit>>>, seq<one<'.'>, Digits>>,
                    opt<one<'e', 'E'>, opt<one<'-', '+'>>, Digits>, not_at<NameLetter>> {};
struct Word : seq<opt<one<'#'>>, plus<NameLetter>, opt<one<'['>, Digits, one<']'>>> {};
struct Name : Word {};

struct QueryName : sor<TAO_PEGTL_STRING("source_count"), TAO_PEGTL_STRING("has_event"),
                       TAO_PEGTL_STRING("strcmp_cpuid_str")> {};
struct Query : if_must<seq<Keyword<QueryName>, Mark<'('>>, Token<Word>, Mark<')'>> {};
struct CallName
    : sor<TAO_PEGTL_STRING("min"), TAO_PEGTL_STRING("max"), TAO_PEGTL_STRING("d_ratio")> {};
struct Call
    : if_must<seq<Keyword<CallName>, Mark<'('>>, Conditional, Mark<','>, Conditional, Mark<')'>> {};
struct Bracketed : if_must<Mark<'('>, Conditional, Mark<')'>> {};
struct Negated : if_must<Mark<'-'>, Signed> {};
struct Signed : sor<Bracketed, Negated, Token<Number>, Call, Query, Token<Name>> {};

// Its text starts with the sign. Intel writes `>=` with a space in it.
template <typename Sign, typename Operand>
struct Operation : if_must<Token<Sign>, Operand> {};
template <typename Sign, typename Operand>
struct Chain : seq<Operand, star<Operation<Sign, Operand>>> {};
struct Product : Chain<one<'*', '/', '%'>, Signed> {};
struct Sum : Chain<one<'+', '-'>, Product> {};
struct Comparison : Chain<seq<one<'<', '>'>, opt<Blanks, one<'='>>>, Sum> {};
struct Logic : Chain<one<'|'>, Chain<one<'^'>, Chain<one<'&'>, Comparison>>> {};
struct Choice : if_must<Keyword<TAO_PEGTL_STRING("if")>, Logic, Keyword<TAO_PEGTL_STRING("else")>,
                        Conditional> {};
struct Conditional : seq<Logic, opt<Choice>> {};
struct Whole : must<Blanks, Conditional, eof> {};

struct State {
  NameLookup look_up;
  ExpressionPool& pool;
  std::vector<const Expression*> values;

  const Expression* Pop() {
    const Expression* top = values.back();
    values.pop_back();
    return top;
  }

  void AddNumber(const std::string& text) {
    double number = 0;
    values.push_back(absl::SimpleAtod(text, &number) ? pool.Number(number)
                                                     : pool.Refusal("it has a bad number"));
  }

  void AddName(const std::string& text) { values.push_back(look_up("", text)); }

  void AddQuery(const std::string& spaced) {
    const std::string text = absl::StrReplaceAll(spaced, {{" ", ""}, {"\n", ""}, {")", ""}});
    const std::size_t bracket = text.find('(');
    values.push_back(look_up(text.substr(0, bracket), text.substr(bracket + 1)));
  }

  void AddCall(const std::string& text) {
    const Expression* right = Pop();
    const Expression* left = Pop();
    values.push_back(text.starts_with("d_ratio")
                         ? pool.Call("if", {right, pool.Infix("/", left, right), pool.Number(0)})
                         : pool.Call(text.substr(0, 3), {left, right}));
  }

  void Negate(const std::string& /*text*/) {
    values.push_back(pool.Infix("-", pool.Number(0), Pop()));
  }

  void AddOperation(const std::string& text) {
    const bool or_equal = text[text.find_first_not_of(" \t\r\n", 1)] == '=';
    const Expression* right = Pop();
    values.push_back(pool.Infix(text.substr(0, 1) + (or_equal ? "=" : ""), Pop(), right));
  }

  void AddChoice(const std::string& /*text*/) {
    const Expression* if_false = Pop();
    const Expression* condition = Pop();
    values.push_back(pool.Call("if", {condition, Pop(), if_false}));
  }
};

template <void (State::*kMethod)(const std::string&)>
struct Calls {
  template <typename Input>
  static void apply(const Input& input, State& state) {  // NOLINT(readability-identifier-naming)
    (state.*kMethod)(input.string());
  }
};

template <typename Rule>
struct Action : nothing<Rule> {};
template <>
struct Action<Number> : Calls<&State::AddNumber> {};
template <>
struct Action<Name> : Calls<&State::AddName> {};
template <>
struct Action<Query> : Calls<&State::AddQuery> {};
template <>
struct Action<Call> : Calls<&State::AddCall> {};
template <>
struct Action<Negated> : Calls<&State::Negate> {};
template <typename Sign, typename Operand>
struct Action<Operation<Sign, Operand>> : Calls<&State::AddOperation> {};
template <>
struct Action<Choice> : Calls<&State::AddChoice> {};
// Each way in which the grammar recurses passes one of these.
template <>
struct Action<Conditional> : limit_depth<200> {};
template <>
struct Action<Signed> : limit_depth<200> {};

}  // namespace grammar

const Expression* ParseVendorFormula(const std::string& text, NameLookup look_up,
                                     ExpressionPool& pool) {
  grammar::State state{look_up, pool};
  try {
    tao::pegtl::parse<grammar::Whole, grammar::Action>(tao::pegtl::memory_input(text, ""), state);
    return state.Pop();
  } catch (const tao::pegtl::parse_error& error) {
    const std::size_t offset = error.positions().front().byte;
    return pool.Refusal(offset == text.size() ? "its formula ends too soon"
                                              : "its formula cannot be read from " +
                                                    pmu::Quoted(text.substr(offset)));
  }
}

}  // namespace exporter
