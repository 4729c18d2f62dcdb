// Java counts the characters of a string in UTF-16 units, and so do these.
#include <fmt/core.h>

#include "base/text.h"
#include "transform/casts.h"
#include "transform/functions.h"
#include "transform/patterns.h"

namespace partload::transform {
namespace {

Value Units(Scope& scope, const Value& text) {
  return scope.Make(Type::kString, "convertCharset(#0, 'UTF-8', 'UTF-16BE')", {text});
}

Value FromUnits(Scope& scope, const Value& units) {
  return scope.Make(Type::kString, "convertCharset(#0, 'UTF-16BE', 'UTF-8')", {units});
}

Value Count(Scope& scope, std::string_view pattern, const Values& a) {
  return scope.Make(Type::kInteger, pattern, a);
}

Value Length(Scope& scope, const Value& text) {
  return Count(scope, "toInt64(if(length(#0) = lengthUTF8(#0), length(#0), intDiv(length(#1), 2)))",
               {text, Units(scope, text)});
}

// Up to `count` units from the one at `from`, which counts from 0 and is not negative.
Value Piece(Scope& scope, const Value& text, const Value& from, const Value& count) {
  const Value size = Count(scope, "if(#0 < 0, 0, #0)", {count});
  const Value wide = scope.Make(Type::kString, "substring(#0, 2 * #1 + 1, 2 * #2)",
                                {Units(scope, text), from, size});
  return scope.Make(Type::kString, "if(length(#0) = lengthUTF8(#0), substring(#0, #1 + 1, #2), #3)",
                    {text, from, size, FromUnits(scope, wide)});
}

Value Rest(Scope& scope, const Value& text, const Value& from) {
  return Piece(scope, text, from, Length(scope, text));
}

Value Optional(const Values& a, size_t index, const Value& otherwise) {
  return index < a.size() ? a[index] : otherwise;
}

// NULL counts as nothing.
Value Concat(Scope& scope, const Values& a) {
  std::string sql = "concat(''";
  for (const Value& value : a) sql += ", ifNull(" + ToText(scope, value).sql + ", '')";
  return scope.Make(Type::kString, sql + ")");
}

Value ConcatWithSeparator(Scope& scope, const Values& a) {
  const Value separator = scope.Make(Type::kString, "ifNull(#0, '')", {a[0]});
  std::string sql = "concat(''";
  for (size_t i = 1; i < a.size(); ++i) {
    const Value text = a[i].nested.starts_with("Array")
                           ? scope.Make(Type::kString, "arrayStringConcat(#0, #1)", {a[i], a[0]})
                           : ToText(scope, a[i]);
    sql += fmt::format(", ifNull({} || {}, '')", separator.sql, text.sql);
  }
  return scope.Make(Type::kString, "substring(#0, length(#1) + 1)",
                    {scope.Make(Type::kString, sql + ")"), separator});
}

// An empty result is NULL.
Value Substring(Scope& scope, const Values& a) {
  const Value text = a[0].type == Type::kTimestamp
                         ? scope.Make(Type::kString, "left(toString(#0), 19)", {a[0]})
                         : ToText(scope, a[0]);
  const Value length = Length(scope, text);
  const Value start = Count(scope, "multiIf(#0 = 0, 0, #0 < 0, #1 + #0, #0 - 1)", {a[1], length});
  const Value end =
      a.size() < 3 ? length : Count(scope, "ifNull(#0 + #1, #2)", {start, a[2], length});
  const Value from = Count(scope, "if(#0 < 0, 0, #0)", {start});
  return scope.Make(Type::kString, "nullIf(#0, '')",
                    {Piece(scope, text, from, Count(scope, "#0 - #1", {end, from}))});
}

Value Right(Scope& scope, const Values& a) {
  const Value from = Count(scope, "if(#1 > #0, 0, #0 - #1)", {Length(scope, a[0]), a[1]});
  return Piece(scope, a[0], from, a[1]);
}

Value Insert(Scope& scope, const Values& a) {
  const Value from = Count(scope, "greatest(#0 - 1, 0)", {a[1]});
  const Value after = Count(scope, "#0 + greatest(#1, 0)", {from, a[2]});
  return scope.Make(Type::kString,
                    "multiIf(#0 IS NULL, #3, #3 IS NULL OR #1 < 1 OR #2 <= 0 OR #3 = '' OR "
                    "#1 - 1 > #4, #0, #5 || #3 || #6)",
                    {a[0], a[1], a[2], a[3], Length(scope, a[0]),
                     Piece(scope, a[0], Integer(0), from), Rest(scope, a[0], after)});
}

// A negative start searches backwards from that far before the end. In NULL, nothing is found.
Value Find(Scope& scope, const Value& text, const Value& wanted, const Value& start) {
  const auto units_before = [&](const Value& within, const Value& bytes) {
    return Length(scope, scope.Make(Type::kString, "substring(#0, 1, #1)", {within, bytes}));
  };
  if (!start.literal || !start.literal->starts_with('-')) {
    const Value skip = Count(scope, "greatest(#0 - 1, 0)", {start});
    const Value rest = Rest(scope, text, skip);
    const Value at = Count(scope, "toInt64(position(#0, #1)) - 1", {rest, wanted});
    Value found =
        Count(scope, "ifNull(if(#0 < 0, 0, #1 + #2 + 1), 0)", {at, skip, units_before(rest, at)});
    if (start.literal) return found;
    return scope.Unless(found, scope.Make(Type::kBool, "#0 < 0", {start}),
                        "LOCATE: a negative start must be written in the query");
  }
  const Value last = Count(scope, "#0 + #1", {Length(scope, text), start});
  const Value head =
      Piece(scope, text, Integer(0), Count(scope, "#0 + #1", {last, Length(scope, wanted)}));
  const Value back = Count(scope, "toInt64(position(reverse(#0), reverse(#1)))", {head, wanted});
  const Value at = Count(scope, "length(#0) - #1 - length(#2) + 1", {head, back, wanted});
  return Count(scope, "ifNull(if(#0 = 0 OR #1 < 0, 0, #2 + 1), 0)",
               {back, last, units_before(head, at)});
}

// Padding and trimming use only the first character of their argument.
Value FirstCharacter(Scope& scope, const Values& a, size_t index) {
  return scope.Make(Type::kString, "ifNull(nullIf(leftUTF8(#0, 1), ''), ' ')",
                    {Optional(a, index, Text(" "))});
}

Function Padding(const std::string& pattern) {
  return {
      "si|s", [=](Scope& scope, const Values& a) {
        const Value padding = scope.Make(Type::kString, "repeat(#0, greatest(#1 - #2, 0))",
                                         {FirstCharacter(scope, a, 2), a[1], Length(scope, a[0])});
        return scope.Make(Type::kString, pattern, {Piece(scope, a[0], Integer(0), a[1]), padding});
      }};
}

Function Trimming(bool left, bool right) {
  return {"s|s", [=](Scope& scope, const Values& a) {
            if (a.size() > 1) LiteralOf(a[1], "the character to trim");
            const Value run = scope.Make(Type::kString, "'(?:' || regexpQuoteMeta(#0) || ')+'",
                                         {FirstCharacter(scope, a, 1)});
            Value text = a[0];
            if (left)
              text = scope.Make(text.type, "replaceRegexpOne(#0, '^' || #1, '')", {text, run});
            if (right)
              text = scope.Make(text.type, "replaceRegexpOne(#0, #1 || '$', '')", {text, run});
            return text;
          }};
}

Value Regex(const Values& a, size_t flags) {
  return Text(TranslateRegex(LiteralOf(a[1], "a regular expression"),
                             LiteralOf(Optional(a, flags, Text("")), "its flags")));
}

Value RegexpSubstring(Scope& scope, const Values& a) {
  if (a.size() != 2 && a.size() != 6) Reject("REGEXP_SUBSTR takes 2 or 6 arguments");
  const Value text =
      a.size() == 2 ? a[0] : Rest(scope, a[0], Count(scope, "greatest(#0 - 1, 0)", {a[2]}));
  const Value matches = scope.Make(Type::kNested, "extractAllGroupsVertical(ifNull(#0, ''), #1)",
                                   {text, Text("(" + *Regex(a, 4).literal + ")")});
  return scope.Make(Type::kString, "if(#0 IS NULL OR length(#1) < #2, NULL, #1[#2][#3 + 1])",
                    {text, matches, Optional(a, 3, Integer(1)), Optional(a, 5, Integer(0))});
}

// A character without a counterpart stays.
Value TranslateCharacters(Scope& scope, const Values& a) {
  const auto characters = [](const std::string& text) {
    std::vector<std::string> all;
    for (const char c : text) {
      if ((c & 0xC0) != 0x80 || all.empty()) all.emplace_back();
      all.back() += c;
    }
    return all;
  };
  const std::vector<std::string> from = characters(LiteralOf(a[1], "TRANSLATE's characters"));
  const std::vector<std::string> to = characters(LiteralOf(a[2], "TRANSLATE's characters"));
  std::string keys;
  std::string values;
  for (size_t i = 0; i < from.size() && i < to.size(); ++i) {
    if (Contains(keys, from[i])) continue;
    keys += from[i];
    values += to[i];
  }
  return scope.Make(Type::kString, "translateUTF8(#0, #1, #2)", {a[0], Text(keys), Text(values)});
}

Value HexToRaw(Scope& scope, const Values& a) {
  return scope.Unless(FromUnits(scope, scope.Make(Type::kString, "unhex(#0)", a)),
                      scope.Make(Type::kBool, "NOT match(#0, '^([0-9a-fA-F]{4})*$')", a),
                      "HEXTORAW: a value is not groups of four hexadecimal digits");
}

// H and W do not part two letters of one code; vowels do.
Value Soundex(Scope& scope, const Values& a) {
  const Value letters =
      scope.Make(Type::kString, "upper(replaceRegexpAll(#0, '[^A-Za-z]', ''))", a);
  Value codes =
      scope.Make(Type::kString,
                 "translate(left(#0, 1) || replaceRegexpAll(substring(#0, 2), '[HW]', ''), "
                 "'ABCDEFGHIJKLMNOPQRSTUVWXYZ', '71237127722455712623717272')",
                 {letters});
  for (char code = '1'; code <= '6'; ++code) {
    codes =
        scope.Make(codes.type, fmt::format("replaceRegexpAll(#0, '{0}+', '{0}')", code), {codes});
  }
  return scope.Make(Type::kString,
                    "left(left(#0, 1) || replaceAll(substring(#1, 2), '7', '') || '0000', 4)",
                    {letters, codes});
}

}  // namespace

void AddTextFunctions(Functions& functions) {
  Functions& f = functions;
  f["ASCII"] = {"s", [](Scope& s, const Values& a) {
                  return Count(s, "if(#0 = '', NULL, reinterpretAsUInt16(reverse(left(#1, 2))))",
                               {a[0], Units(s, a[0])});
                }};
  f["CHAR"] = f["CHR"] = {
      "i", [](Scope& s, const Values& a) {
        return FromUnits(s, s.Make(Type::kString, "char(bitShiftRight(toUInt16(#0), 8), #0)", a));
      }};
  f["BIT_LENGTH"] = Simple("s", Type::kInteger, "8 * length(#0)");
  f["OCTET_LENGTH"] = Simple("s", Type::kInteger, "length(#0)");
  f["LENGTH"] = f["CHAR_LENGTH"] = {"s", [](Scope& s, const Values& a) { return Length(s, a[0]); }};
  f["CONCAT"] = {"a*", Concat};
  f["CONCAT_WS"] = {"sa*", ConcatWithSeparator};
  f["HEXTORAW"] = {"s", HexToRaw};
  f["RAWTOHEX"] = {"a", [](Scope& s, const Values& a) {
                     if (a[0].binary) return s.Make(Type::kString, "lower(hex(#0))", a);
                     return s.Make(Type::kString, "lower(hex(#0))", {Units(s, ToText(s, a[0]))});
                   }};
  f["INSERT"] = {"siis", Insert};
  f["LOWER"] = f["LCASE"] = Simple("s", Type::kString, "lowerUTF8(#0)");
  f["UPPER"] = f["UCASE"] = Simple("s", Type::kString, "upperUTF8(#0)");
  f["LEFT"] = {"si", [](Scope& s, const Values& a) { return Piece(s, a[0], Integer(0), a[1]); }};
  f["RIGHT"] = {"si", Right};
  f["SUBSTRING"] = f["SUBSTR"] = {"ai|i", Substring};
  f["LOCATE"] = {"ss|i", [](Scope& s, const Values& a) {
                   return Find(s, a[1], a[0], Optional(a, 2, Integer(1)));
                 }};
  f["POSITION"] = {"ss", f["LOCATE"].translate};
  f["INSTR"] = {"ss|i", [](Scope& s, const Values& a) {
                  return Find(s, a[0], a[1], Optional(a, 2, Integer(1)));
                }};
  f["LPAD"] = Padding("#1 || #0");
  f["RPAD"] = Padding("#0 || #1");
  f["LTRIM"] = Trimming(true, false);
  f["RTRIM"] = Trimming(false, true);
  f["TRIM"] = Trimming(true, true);
  f["REGEXP_LIKE"] = {"ss|s", [](Scope& s, const Values& a) {
                        return s.Make(Type::kBool, "toBool(match(#0, #1))", {a[0], Regex(a, 2)});
                      }};
  f["REGEXP_REPLACE"] = {
      "sss|s", [](Scope& s, const Values& a) {
        const Value with = Text(TranslateReplacement(LiteralOf(a[2], "a replacement")));
        return s.Make(Type::kString, "replaceRegexpAll(#0, #1, #2)", {a[0], Regex(a, 3), with});
      }};
  f["REGEXP_SUBSTR"] = {"ss|iisi", RegexpSubstring};
  f["REPEAT"] = Simple("si", Type::kString, "repeat(#0, if(#1 < 0, 0, #1))");
  f["SPACE"] = Simple("i", Type::kString, "repeat(' ', if(#0 < 0, 0, #0))");
  f["REPLACE"] = {"ss|s", [](Scope& s, const Values& a) {
                    return s.Make(Type::kString, "replaceAll(#0, #1, ifNull(#2, ''))",
                                  {a[0], a[1], Optional(a, 2, Text(""))});
                  }};
  f["SOUNDEX"] = {"s", Soundex};
  f["TRANSLATE"] = {"sss", TranslateCharacters};
  f["TO_CHAR"] = {"a|s", [](Scope& s, const Values& a) {
                    return a[0].temporal() ? CallFunction(s, "FORMATDATETIME", a) : ToText(s, a[0]);
                  }};
}

}  // namespace partload::transform
