// Audits and updates of folders that change at random, against a model of their content.
#include <gtest/gtest.h>

#include <map>
#include <random>
#include <utility>

#include "support/data.hpp"
#include "tercet/md6/lists.hpp"

namespace tercet::md6 {
namespace {

using FolderModel = std::map<std::string, std::string>;

class Md6Audit : public ::testing::Test {
 protected:
  /// Among names whose order as text is not their order in a walk, and few contents, so that some are moves.
  FolderModel change_at_random(FolderModel model) {
    for (const std::string name : {"d/a/x", "d/a.b", "d/a b/y", "d/a/b/\xff", "d/new\nline", "d/-Mabc", "d/z\\"}) {
      if (random_() % 2 == 0) continue;
      const std::filesystem::path path = folder_.path() / name;
      model.erase(name);
      std::filesystem::remove(path);
      if (random_() % 2 == 0) continue;
      std::filesystem::create_directories(path.parent_path());
      folder_.write(name, model[name] = std::to_string(random_() % 3));
    }
    return model;
  }

  testing::TemporaryFolder folder_;

 private:
  std::mt19937 random_{18};
};

TEST_F(Md6Audit, FindingsTurnTheOldContentIntoTheNewAndAnUpdateGivesAFreshList) {
  const std::vector<std::string> roots = {"d"};
  const std::filesystem::path list = folder_.path() / "list";
  const ListOptions options{.directory = folder_.path(), .replace_changed = true};
  std::filesystem::create_directory(folder_.path() / "d");
  folder_.write("d/stays", "stays");
  FolderModel before = {{"d/stays", "stays"}};
  write_list(list, roots, options);

  std::uint64_t moves = 0;
  for (int trial = 0; trial < 20; ++trial) {
    const FolderModel after = change_at_random(before);
    FolderModel rebuilt = before;
    const ListSummary audit = audit_list(list, roots, options, [&](const Finding& finding) {
      if (finding.verdict == Verdict::moved) {
        rebuilt[finding.name] = before.at(finding.moved_from);
        EXPECT_EQ(rebuilt.erase(finding.moved_from), 1);
      } else if (finding.verdict == Verdict::missing) {
        EXPECT_EQ(rebuilt.erase(finding.name), 1);
      } else if (finding.verdict != Verdict::ok) {
        EXPECT_EQ(before.contains(finding.name), finding.verdict == Verdict::changed);
        EXPECT_NE(std::exchange(rebuilt[finding.name], after.at(finding.name)), after.at(finding.name));
      }
    });
    ASSERT_EQ(rebuilt, after) << trial;
    EXPECT_EQ(audit.passed, before == after);
    moves += audit.moved;

    EXPECT_TRUE(update_list(list, roots, options).passed);
    write_list(folder_.path() / "fresh", roots, options);
    ASSERT_EQ(folder_.read("list"), folder_.read("fresh")) << trial;
    EXPECT_EQ(check_list(list, options).ok, after.size());
    before = after;
  }
  EXPECT_GT(moves, 0);
}

}  // namespace
}  // namespace tercet::md6
