// The files of a work folder, each on its own. The command's tests put them together.
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "mersenne/gimps/assignment_queue.hpp"
#include "mersenne/gimps/checkpoint_formats.hpp"
#include "mersenne/gimps/journal.hpp"
#include "mersenne/gimps/legacy_results.hpp"
#include "mersenne/job_support.hpp"
#include "mersenne/search/pace.hpp"
#include "support/data.hpp"

namespace tercet::mersenne {
namespace {

const Execution kNoExecution;

TEST(GimpsWorkFile, ReadsLinesAsPeopleTypeThem) {
  const Assignment plain{"", {67, 1, 40}, {}};
  for (const char* line : {"Factor=67,1,40", "\tfactor = M67 , 1,\t40  ", "\uFEFFFACTOR=67,1,40// note",
                           "Factor=67,1,40 \\\\ a, \"b\"", "Factor=67,1,40 # c", "Factor=67,1,40 ; d",
                           "Factor=67,1,40,\"\"", "Factor=,67,1,40", "Factor=67,1,40 for \"Ann\", or 2 others"}) {
    EXPECT_EQ(parse_work_line(line), plain) << line;
  }
  const auto full = parse_work_line(R"(Factor=00112233445566778899aabbccddeeff,67,1,40, "193707721, 5" // e)").value();
  EXPECT_EQ(full.to_line(), R"(Factor=00112233445566778899AABBCCDDEEFF,67,1,40,"193707721,5")");
  EXPECT_EQ(full.aid(), "00112233445566778899AABBCCDDEEFF");
  EXPECT_EQ(parse_work_line("Factor=n/a,67,1,40").value().aid(), "");
}

TEST(GimpsWorkFile, TellsOtherLinesFromBadOnes) {
  for (const char* line : {"", "[Worker #1]", "Pfactor=N/A,1,2,67,-1,77,1", "//Factor=67,1,40", "Factors=67,1,40"}) {
    EXPECT_FALSE(parse_work_line(line)) << line;
  }
  for (const char* line :
       {"Factor=", "Factor=67,1", "Factor=69,1,40", "Factor=67,1,40x", "Factor=67,40,40", "Factor=67,1,121",
        "Factor=67,1,40,50", "Factor=18446744073709551629,1,70", "Factor=67,1,40,\"23", "Factor=67,1,40\"23\"",
        "Factor=67,1,40,\"2x\"", "Factor=67,1,4 0", "Factor=67,1,40 \"23\"", "Factor=W67,1,40", "MMFactor=89,1,99",
        "MMFactor=11,1,40", "Factor=\""}) {
    EXPECT_THROW(parse_work_line(line), InputError) << line;
  }
}

TEST(GimpsWorkFile, KnownFactorsMayBeProductsButMustBeTrue) {
  const auto knows = [](const std::string& known) { return Assignment{"", {29, 1, 20}, {known}}.knows(233); };
  EXPECT_TRUE(knows("233"));
  EXPECT_TRUE(knows("256999"));
  EXPECT_FALSE(knows("1103"));
  EXPECT_FALSE(knows("466"));
  EXPECT_FALSE(knows("0"));
}

TEST(GimpsWorkFile, EditsTouchOneLineEach) {
  const Assignment line{"N/A", {67, 1, 40}, {}};
  const Assignment rest{"N/A", {67, 30, 40}, {}};
  const std::string text = "; caf\xE9\r\nfactor=n/a,67,1,40\r\nFactor=67,1,40\nFactor=N/A,67,1,40";
  EXPECT_EQ(edit_work_file(text, {{line, 30}}),
            "; caf\xE9\r\nFactor=N/A,67,30,40\r\nFactor=67,1,40\nFactor=N/A,67,1,40");
  EXPECT_EQ(edit_work_file(text, {{line, 30}, {rest, 40}, {line, 30}}),
            "; caf\xE9\r\nFactor=67,30,40\nFactor=N/A,67,1,40");
  EXPECT_EQ(edit_work_file(text, {{rest, 40}}), text);
}

TEST(GimpsWorkFile, ALineBehindTwoByteOrderMarksIsRunAndRemoved) {
  const std::string text = "\uFEFF\uFEFFFactor=67,1,40\n";
  AssignmentQueue queue("work", Form::mersenne, kNoExecution);
  queue.load(text);
  EXPECT_EQ(edit_work_file(text, {{queue.take().value(), 40}}), "");
}

TEST(GimpsWorkFile, ARewrittenLineKeepsWhatItHasGained) {
  const std::vector<WorkEdit> edits{
      {{"", {67, 1, 40}, {}}, 30}, {{"", {2147483647, 48, 50}, {}}, 49}, {{"", {11, 1, 9}, {}}, 9}};
  const std::string text = "MMFactor=31,48,50\rFactor=mine,67,1,40,\"5\" soon\r";
  EXPECT_EQ(edit_work_file(text, edits), "MMFactor=31,49,50\rFactor=mine,67,30,40,\"5\"\r");
  const auto lines = edited_lines(text, edits, Form::mersenne);
  EXPECT_EQ(lines[0].value().id, "mine");
  EXPECT_FALSE(lines[2]);
}

TEST(GimpsWorkFile, TheQueueKnowsItsSizeAndWarnsOfFewLines) {
  Listener listener;
  AssignmentQueue queue("work", Form::mersenne, listener.execution);
  const double short_job = cost_of({67, 1, 30});
  const double long_job = cost_of({67, 1, 33});
  for (const int count : {3, 3000, 100'000}) {
    std::string text = "\r\n\r\rFactor=\n";
    for (int line = 0; line < 2 * count; ++line)
      text += fmt::format("Factor=67,1,{}\nFactor=68,1,9\n", line < count ? 30 : 33);
    queue.load(text);
    EXPECT_NEAR(queue.cost() / (count * (short_job + long_job)), 1, count > 3000 ? 0.03 : 0.01) << count;
    const double whole = queue.cost();
    EXPECT_EQ(queue.take().value().job.bit_hi, 30);
    EXPECT_DOUBLE_EQ(queue.cost(), whole - short_job);
  }
  ASSERT_EQ(listener.warnings.size(), 100U);
  EXPECT_THAT(listener.warnings[0], ::testing::HasSubstr("line 4 "));
  EXPECT_THAT(listener.warnings[2], ::testing::HasSubstr("line 8 "));
}

TEST(GimpsWorkFile, AnAdditionStartsOnItsOwnLine) {
  EXPECT_EQ(join_work_files("a\nb", "\uFEFFc\n", "add"), "a\nb\nc\n");
  EXPECT_EQ(join_work_files("a\r\nb", "c", "add"), "a\r\nb\r\nc");
  EXPECT_EQ(join_work_files("", "c\n", "add"), "c\n");
}

TEST(GimpsSettings, TheFirstLineWithAKeyCounts) {
  Listener listener;
  const Settings settings = parse_settings(
      "\xEF\xBB\xBFV5UserID=\"ann #2\" # me\r\n# Stages=0\r\n stages = 1 # "
      "on\r\nStages=0\r\nComputerID=\r\nGPUSieveSize=x\r\n"
      "StopAfterFactor=2\r\nCheckpointDelay=5\r\nWorkFileAddDelay=0",
      "mfaktc.ini", listener.execution);
  EXPECT_EQ(settings, (Settings{.user = "ann #2",
                                .stages = true,
                                .stop_after_factor = StopAfterFactor::after_class,
                                .checkpoint_seconds = 5,
                                .merge_added_work = false}));
  EXPECT_THAT(listener.warnings, ::testing::IsEmpty());
}

TEST(GimpsSettings, BadValuesAndOtherProgramsNamesAreIgnored) {
  Listener listener;
  const char* const text = "StopAfterFactor=3\nStages=yes\nComputerID=mfaktc\nV5UserID=a\"Prime95\n";
  EXPECT_EQ(parse_settings(text, "mfaktc.ini", listener.execution), Settings{.stages = true});
  EXPECT_EQ(listener.warnings.size(), 4U);
}

ResultRecord sample_result() {
  return {{50804297, 67, 68},
          {wide("180620316395899877719")},
          true,
          "mfaktc",
          "0.24.1",
          "barrett76_mul32_gs",
          "CUDA 13.0 arch 9.0",
          "2026-12-25 11:47:36",
          "ann",
          "box \"1\"",
          "",
          "Linux",
          "x86_64",
          "05265FDC"};
}

TEST(GimpsResults, ChecksumIsMfaktcs) {
  ResultRecord record = sample_result();
  EXPECT_EQ(result_checksum(record), "05265FDC");
  record.job = {189503747, 73, 74};
  record.factors.clear();
  EXPECT_EQ(result_checksum(record), "0A74F72A");
}

TEST(GimpsResults, RecordsReadBack) {
  EXPECT_EQ(std::get<ResultRecord>(parse_record(format_record(sample_result()))), sample_result());
  const AuditRecord audit{{1009, 1, 120, KRange{5, Uint128{1} << 100}},
                          {7, 9},
                          {9},
                          {30, {420, 17}, 4000, {Uint128{1} << 99}},
                          "k",
                          "cpu",
                          "then"};
  EXPECT_EQ(std::get<AuditRecord>(parse_record(format_record(audit))), audit);
  for (const char* line : {"", "[]", "{}", R"({"audit":2})", R"({"worktype":"TF","exponent":-11})"}) {
    EXPECT_THROW(parse_record(line), InputError) << line;
  }
}

TEST(GimpsResults, LegacyLines) {
  Settings settings{.legacy_timestamps = true, .timestamp_seconds = 60};
  LegacyResults legacy(settings);
  ResultRecord record{{11, 1, 9}, {23}, false, "Tercet", "1", "k", "cpu", "", "ann", "box"};
  EXPECT_EQ(legacy.format(record, 1658041409),
            "[Sun Jul 17 07:03:29 2022]\n"
            "UID: ann/box, M11 has a factor: 23 [TF:1:9*:Tercet 1 k cpu]\n"
            "UID: ann/box, found 1 factor for M11 from 2^ 1 to 2^ 9 (partially tested) [Tercet 1 k cpu]\n");
  record = {{11, 7, 9}, {}, true, "Tercet", "1", "k", "cpu"};
  EXPECT_EQ(legacy.format(record, 1658041410), "no factor for M11 from 2^7 to 2^9 [Tercet 1 k cpu]\n");
  settings.timestamp_on_same_line = true;
  EXPECT_THAT(legacy.format(record, 1658041411), ::testing::StartsWith("[Sun Jul 17 07:03:31 2022] no factor"));
}

TEST(GimpsCheckpoints, ReadAndWriteMfaktcsLines) {
  const std::string line = "M50804297 67 68 4620 0.24: 3387 1 180620316395899877719 1500 2C67B684";
  const ClassCheckpoint checkpoint{{50804297, 67, 68}, "0.24", 4620, 3387, 1, {wide("180620316395899877719")}, 1500};
  EXPECT_EQ(parse_class_checkpoint(line + "\r\n"), checkpoint);
  EXPECT_EQ(format_class_checkpoint(checkpoint), line);
  EXPECT_EQ(parse_class_checkpoint("M189503747 73 74 4620 0.24: 2308 0 0 24000 C0893A1E").last_class, 2308U);
  EXPECT_EQ(old_checkpoint_checksum("123456789"), 0x89A1897F);
}

TEST(GimpsCheckpoints, NameTheLastFinishedClass) {
  SearchState state = start_state({189503747, 73, 74}, {});
  state.next = {0, Layout::kPieceRows};
  EXPECT_FALSE(class_checkpoint_of(state));
  state.next = {kept_classes(189503747)[479], Layout::kPieceRows};
  EXPECT_EQ(class_checkpoint_of(state).value().last_class, 2308U);
}

TEST(GimpsCheckpoints, AnyDamageIsNoticed) {
  SearchState state = start_state({1009, 1, 60}, {});
  state.next = {2000, 3 * Layout::kPieceRows};
  state.factors = {3454817};
  state.witnesses = {620, 5132};
  state.taken_over = {420, 17};
  state.seconds = 1.5;
  const std::string full = format_state(state);
  const std::string line = format_class_checkpoint(class_checkpoint_of(state).value());
  EXPECT_EQ(parse_state(full), state);
  const auto flipped = [](std::string text, std::size_t index) { return text[index] ^= 1, text; };
  for (std::size_t index = 0; index + 1 < full.size(); ++index) {
    EXPECT_THROW(parse_state(flipped(full, index)), InputError);
    EXPECT_THROW(parse_state(full.substr(0, index)), InputError);
  }
  for (std::size_t index = 0; index < line.size(); ++index) {
    EXPECT_THROW(parse_class_checkpoint(flipped(line, index)), InputError);
    EXPECT_THROW(parse_class_checkpoint(line.substr(0, index)), InputError);
  }
  state.factors = {3454819};
  EXPECT_THROW(parse_state(format_state(state)), InputError);
  EXPECT_THROW(parse_class_checkpoint(format_class_checkpoint(class_checkpoint_of(state).value())), InputError);
}

TEST(GimpsJournal, ReadsBackAndRemovesOnlyCheckpoints) {
  Journal journal{{1, "a b\n"}, {2, "c\nd\n"}, {}, {"M67.ckp"}, {{{"N/A", {67, 1, 40}, {"5"}}, 30}}};
  EXPECT_EQ(parse_journal(format_journal(journal)), journal);
  journal.sweep = {{5, 900, 1, 40, std::nullopt, Form::wagstaff}, 67};
  EXPECT_EQ(parse_journal(format_journal(journal)), journal);
  journal.spent_checkpoints = {"M1/../../x.ckp"};
  EXPECT_THROW(parse_journal(format_journal(journal)), InputError);
}

TEST(GimpsJournal, AnAppendIsCompletedFromAnyByte) {
  const testing::TemporaryFolder folder;
  const std::string lines = "same\nsame\nother\n";
  for (const std::string before : {"", "same\n", "no line end"}) {
    const std::string whole = before + (before == "no line end" ? "\n" : "") + lines;
    for (std::size_t cut = before.size(); cut <= whole.size(); ++cut) {
      append_once(folder.write("results", whole.substr(0, cut)), {before.size(), lines});
      EXPECT_EQ(folder.read("results"), whole) << cut;
    }
  }
  append_once(folder.write("results", "old\nsame\ntheirs\n"), {4, lines});
  EXPECT_EQ(folder.read("results"), "old\nsame\ntheirs\nsame\nother\n");
}

}  // namespace
}  // namespace tercet::mersenne
