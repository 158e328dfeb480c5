#include "src/io/schema/schema.hpp"

#include <gtest/gtest.h>

namespace symnmf::test {
namespace {

using Kind = Column::Kind;
using Columns = std::vector<Index>;
using Texts = std::vector<std::string>;

Column dates(std::string name = "Date", bool repeats = false) {
  return {.name = std::move(name), .kind = Kind::date, .repeats = repeats};
}
Column words(std::string name) { return {.name = std::move(name), .kind = Kind::text}; }

std::vector<Column> with_reals(std::vector<Column> columns, const Texts& names) {
  for (const std::string& name : names) columns.push_back({.name = name, .fractional = true});
  return columns;
}

Schema schema_of(const std::vector<Column>& columns, const ReadOptions& options = {}) {
  return infer_schema(columns, options, Layout::automatic);
}

bool asks_for(const Schema& schema, const char* option) {
  return schema.questions.size() == 1 && schema.questions[0].find(option) != std::string::npos;
}

TEST(Schema, EveryColumnOfNumbersIsAnInstrument) {
  for (const Texts& names :
       {Texts{"LOW", "OPEN", "AAPL", "MSFT"}, Texts{"DAY", "TIME", "RET", "T"},
        Texts{"US Value", "US Low", "EU Value", "EU Low"}, Texts{"A_1", "A_2", "B_1", "B_2"}}) {
    const Schema schema = schema_of(with_reals({dates()}, names));
    EXPECT_EQ(schema.form, Layout::time_by_instruments);
    EXPECT_EQ(schema.headings, names);
    EXPECT_TRUE(schema.questions.empty());
  }
}

TEST(Schema, AWholeGridOfFieldsGivesTheAdjustedClose) {
  const Schema schema = schema_of(with_reals(
      {dates()}, {"A_Close", "A_Adj Close", "A_Volume", "B_Close", "B_Adj Close", "B_Volume"}));
  EXPECT_EQ(schema.headings, (Texts{"A", "B"}));
  EXPECT_EQ(schema.values, (Columns{2, 5}));
  EXPECT_EQ(schema.beside, (Columns{1, 4}));
  EXPECT_EQ(schema.role, Beside::close);
}

TEST(Schema, ABrokenGridAndOneInstrumentsBarsAreQuestions) {
  EXPECT_TRUE(asks_for(
      schema_of(with_reals({dates()}, {"A_Close", "A_Volume", "B_Close", "B_Volume", "SPX"})),
      "--layout"));
  EXPECT_TRUE(asks_for(schema_of(with_reals({dates()}, {"Open", "High", "Low", "Close"})),
                       "--ticker-column"));
}

TEST(Schema, ALongTableTakesTheFactorBesideItsPrice) {
  const Schema schema =
      schema_of(with_reals({words("tic"), dates("datadate", true)}, {"ajexdi", "prccd"}));
  EXPECT_EQ(schema.form, Layout::long_form);
  EXPECT_EQ(std::pair(schema.ticker, schema.date), (std::pair<Index, Index>{0, 1}));
  EXPECT_EQ(schema.values, Columns{3});
  EXPECT_EQ(schema.role, Beside::divisor);
}

TEST(Schema, UnknownFieldsAreAQuestionThatAnOptionSettles) {
  const auto columns = with_reals({dates("date", true), words("symbol")}, {"bid", "ask"});
  EXPECT_TRUE(asks_for(schema_of(columns), "--value-column"));
  const Schema told = schema_of(columns, {.value_column = "ask"});
  EXPECT_TRUE(told.questions.empty());
  EXPECT_EQ(told.values, Columns{3});
  EXPECT_THROW(schema_of(columns, {.date_column = "absent"}), InputError);
}

TEST(Schema, DatesAcrossMakeARowAnInstrument) {
  const Texts days{"2024-01-02", "2024-01-03", "2024-01-04"};
  const Schema schema = schema_of(with_reals({words("ticker")}, days));
  EXPECT_EQ(schema.form, Layout::instruments_by_time);
  EXPECT_EQ(schema.headings, days);
}

TEST(Schema, RowNumbersYearsAndWordsAreNoInstruments) {
  const Column year{.name = "Year", .least = 2020, .greatest = 2021};
  const Schema schema =
      schema_of(with_reals({{.kind = Kind::counter}, dates(), year, words("Note")}, {"A", "B"}));
  EXPECT_EQ(schema.values, (Columns{4, 5}));
  EXPECT_EQ(schema.left_out, Texts{"Note"});
}

TEST(Schema, WithoutNamesOrDatesTheFormatDecidesOrTheUserIsAsked) {
  const auto columns = with_reals({}, {"0", "1", "2"});
  EXPECT_TRUE(asks_for(schema_of(columns), "--layout"));
  EXPECT_EQ(infer_schema(columns, {}, Layout::instruments_by_time).form,
            Layout::instruments_by_time);
}

}  // namespace
}  // namespace symnmf::test
