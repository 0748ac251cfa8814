#include "runtime/output_file.hpp"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <ostream>

#include "runtime/files.hpp"
#include "runtime/text.hpp"
#include "support/data.hpp"
#include "tercet/error.hpp"

namespace tercet {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

class Output : public ::testing::Test {
 protected:
  [[nodiscard]] std::filesystem::path at(std::string_view name) const { return folder.path() / name; }
  [[nodiscard]] std::ptrdiff_t file_count() const {
    return std::distance(std::filesystem::directory_iterator(folder.path()), {});
  }
  // The wait status of a child process that ends with what `action` returns.
  static int in_child(const std::function<int()>& action) {
    const pid_t child = fork();
    if (child == 0) _exit(action());
    int status = 0;
    waitpid(child, &status, 0);
    return status;
  }

  testing::TemporaryFolder folder;
};

TEST_F(Output, AFileChangesOnlyAtEachCommitAndKeepsItsMode) {
  chmod(folder.write("a", "old").c_str(), 0640);
  OutputFile output(at("a"));
  output.write(std::string(200000, 'x'));
  EXPECT_EQ(folder.read("a"), "old");
  output.stream().seekp(0) << 'y';
  output.commit();
  EXPECT_EQ(folder.read("a"), 'y' + std::string(199999, 'x'));
  output.commit("second");
  EXPECT_EQ(folder.read("a"), "second");
  EXPECT_EQ(static_cast<int>(std::filesystem::status(at("a")).permissions()), 0640);
  EXPECT_EQ(file_count(), 1);
}

TEST_F(Output, NothingStaysAfterAFailureOrAKill) {
  OutputFile(at("a")).write(std::string(200000, 'x'));
  const int status = in_child([&] {
    OutputFile output(at("a"));
    output.write(std::string(200000, 'x'));
    remove_unfinished_outputs();
    return raise(SIGKILL);
  });
  EXPECT_TRUE(WIFSIGNALED(status));
  EXPECT_EQ(file_count(), 0);
}

TEST_F(Output, AnInputIsRefusedUnderAnyName) {
  folder.write("in", "data");
  std::filesystem::create_symlink("in", at("soft"));
  std::filesystem::create_hard_link(at("in"), at("hard"));
  for (const char* name : {"in", "./in", "soft", "hard"}) {
    EXPECT_THAT([&] { OutputFile(at(name), {at("in")}); }, ThrowsMessage<UsageError>(HasSubstr("also an input")));
  }
  EXPECT_NO_THROW(OutputFile("/dev/null", {"/dev/null"}));
}

TEST_F(Output, TwoOutputsOfOneRunAreRefused) {
  const OutputFile first(at("a"));
  EXPECT_THAT([&] { OutputFile(at("./a")); }, ThrowsMessage<UsageError>(HasSubstr("two outputs")));
  const Descriptor redirected(at("b"), O_WRONLY | O_CREAT);
  const OutputFile second("/dev/fd/" + std::to_string(redirected.get()));
  EXPECT_THROW(OutputFile(at("b")), UsageError);
  const OutputFile discarded("/dev/null");
  EXPECT_NO_THROW(OutputFile("/dev/null"));
}

TEST_F(Output, AnotherProcessIsRefusedUntilTheFirstHasEnded) {
  std::array<int, 2> opened{};
  ASSERT_EQ(pipe(opened.data()), 0);
  const pid_t child = fork();
  if (child == 0) {
    const OutputFile output(at("a"));
    close(opened[1]);
    pause();
  }
  close(opened[1]);
  char nothing = 0;
  EXPECT_EQ(read(opened[0], &nothing, 1), 0);
  EXPECT_THAT([&] { OutputFile(at("a")); }, ThrowsMessage<FileError>(HasSubstr("another run")));
  EXPECT_NO_THROW(OutputFile(at("b")));
  kill(child, SIGKILL);
  waitpid(child, nullptr, 0);
  EXPECT_NO_THROW(OutputFile(at("a")));
}

TEST_F(Output, WhatAnotherProgramWroteMeanwhileIsKept) {
  OutputFile output(at("a"));
  folder.write("a", "theirs");
  EXPECT_THAT([&] { output.commit("ours"); }, ThrowsMessage<FileError>(HasSubstr("a.tercet-")));
  EXPECT_EQ(folder.read("a"), "theirs");
  EXPECT_EQ(folder.read("a.tercet-" + std::to_string(getpid())), "ours");
}

TEST_F(Output, ADescriptorIsWrittenToAndNotReplaced) {
  const Descriptor log(folder.write("log", "old\n"), O_WRONLY | O_APPEND);
  std::filesystem::create_symlink("/dev/fd/" + std::to_string(log.get()), at("link"));
  OutputFile output(at("link"));
  EXPECT_FALSE(output.is_replaced());
  output.commit("new\n");
  EXPECT_EQ(folder.read("log"), "old\nnew\n");
}

TEST_F(Output, ADanglingLinkIsFollowed) {
  std::filesystem::create_symlink("target", at("link"));
  OutputFile output(at("link"));
  output.commit("new");
  EXPECT_TRUE(std::filesystem::is_symlink(at("link")));
  EXPECT_EQ(folder.read("target"), "new");
  EXPECT_TRUE(output.is_at(at("target")));
}

TEST_F(Output, WhatCannotBeWrittenIsRefusedAtOnce) {
  EXPECT_THROW(OutputFile(at("no/such/folder")), FileError);
  EXPECT_THROW(OutputFile(folder.path()), FileError);
  EXPECT_THROW(OutputFile("/dev/full").commit("x"), FileError);
  chmod(folder.write("read-only", "old").c_str(), 0444);
  chmod(folder.path().c_str(), 0777);
  const int status = in_child([&] {
    if (geteuid() == 0 && setuid(65534) != 0) return 1;
    try {
      OutputFile(at("read-only"));
    } catch (const FileError& error) {
      return error.error_number();
    }
    return 0;
  });
  EXPECT_EQ(WEXITSTATUS(status), EACCES);
}

TEST(OutputNames, AnExtensionMayNotPromiseAnotherFormat) {
  EXPECT_THAT([] { check_extension("f.PDF", {".svg"}); }, ThrowsMessage<UsageError>(HasSubstr("it can be .svg")));
  for (const char* name : {"f.SVG", "f", "f.v2", "-"}) EXPECT_NO_THROW(check_extension(name, {".svg"}));
}

TEST(OutputNames, ControlCharactersAreShownEscaped) {
  EXPECT_EQ(printable("a\n\x1b[0m\xc2\x9b \xc3\xa9"), "a\\x0a\\x1b[0m\\xc2\\x9b \xc3\xa9");
}

}  // namespace
}  // namespace tercet
