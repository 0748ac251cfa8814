// Tree files, damage and range proofs.
#include "tercet/md6/proofs.hpp"

#include <gmock/gmock.h>

#include "md6/messages.hpp"
#include "md6/proofs/stored_format.hpp"
#include "md6/proofs/tree_file.hpp"
#include "support/backends.hpp"
#include "support/data.hpp"

namespace tercet::md6 {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::ThrowsMessage;

/// An original with its tree file.
class Archived {
 public:
  Archived(std::size_t size, std::uint64_t group_bytes, Execution where = {.threads = 1})
      : bytes(random_bytes(size)),
        execution(std::move(where)),
        file(folder.write("file", bytes)),
        tree(folder.path() / "tree"),
        digest(write_tree(file, tree, quick(), execution, group_bytes)) {}

  [[nodiscard]] std::vector<Damage> damage_of(std::string_view copy) const {
    return locate_damage(folder.write("copy", copy), tree, digest, quick(), execution);
  }

  [[nodiscard]] std::string changed_at(std::initializer_list<std::size_t> offsets) const {
    std::string copy = bytes;
    for (const std::size_t offset : offsets) copy[offset] ^= 1;
    return copy;
  }

  testing::TemporaryFolder folder;
  std::string bytes;
  Execution execution;
  std::filesystem::path file;
  std::filesystem::path tree;
  Digest digest;
};

/// Every way to flip a bit of one byte, to cut the bytes, and some ways to lengthen them.
void for_each_corruption(const std::string& bytes, const std::function<void(const std::string&)>& action) {
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    std::string changed = bytes;
    changed[i] = static_cast<char>(changed[i] ^ (1 << i % 8));
    action(changed);
    action(bytes.substr(0, i));
  }
  for (const std::size_t more : {1, 8, 128, 512}) action(bytes + std::string(more, '\0'));
}

class Md6Trees : public testing::BackendTest {};
TERCET_TEST_BACKENDS(Md6Trees, tuned_backends);

TEST_P(Md6Trees, EveryDeviceWritesTheSameTreeAndFindsTheSameDamage) {
  for (const std::uint64_t group : {kMinGroupBytes, kPieceBytes, 4 * kPieceBytes}) {
    const Archived original(4 * kPieceBytes + 700, group, execution());
    EXPECT_EQ(original.digest, hash(original.bytes, quick()));

    LevelCompressor compressor(Config(quick()), {});
    const SavedTree saved = read_tree(original.tree, compressor);
    EXPECT_EQ(saved.group_bytes(), group);
    EXPECT_TRUE(saved.chunks == compressor.reduce(saved.group_level, 0, original.bytes));
    EXPECT_THAT(original.damage_of(original.changed_at({group - 1})), ElementsAre(Damage{{0, group}}));
    EXPECT_THAT(original.damage_of(original.bytes), IsEmpty());
  }
}

TEST(Md6Damage, StretchesAreWholeGroupsAndJoined) {
  const Archived original(20000, 2048);
  EXPECT_THAT(original.damage_of(original.changed_at({2048, 6143, 8192, 19999})),
              ElementsAre(Damage{{2048, 4096}}, Damage{{8192, 2048}}, Damage{{18432, 1568}}));
  EXPECT_THAT(original.damage_of(original.changed_at({0}).substr(0, 5000)),
              ElementsAre(Damage{{0, 2048}}, Damage{{4096, 15904}, DamageKind::missing}));
  EXPECT_THAT(original.damage_of(original.bytes.substr(0, 2048)),
              ElementsAre(Damage{{2048, 17952}, DamageKind::missing}));
  EXPECT_THAT(original.damage_of(""), ElementsAre(Damage{{0, 20000}, DamageKind::missing}));
  EXPECT_THAT(original.damage_of(original.bytes + '\0'), ElementsAre(Damage{{20000, 1}, DamageKind::extra}));
}

TEST(Md6Damage, LengthsAroundAGroup) {
  for (const std::size_t size : {0, 1, 512, 513, 2047, 2048, 2049, 4096, 8192, 8193}) {
    const Archived original(size, 2048);
    EXPECT_EQ(original.digest.hex(), reference::hash_hex(original.bytes, quick()));
    EXPECT_THAT(original.damage_of(original.bytes), IsEmpty()) << size;
    EXPECT_THAT(original.damage_of(original.bytes + "ab"), ElementsAre(Damage{{size, 2}, DamageKind::extra}));
    if (size == 0) continue;
    const ByteRange last{(size - 1) / 2048 * 2048, (size - 1) % 2048 + 1};
    EXPECT_THAT(original.damage_of(original.changed_at({size - 1})), ElementsAre(Damage{last}));
    EXPECT_THAT(original.damage_of(original.bytes.substr(0, size - 1)), ElementsAre(Damage{last, DamageKind::missing}));
  }
}

TEST(Md6Damage, ACorruptTreeFileIsRefused) {
  for (const std::size_t size : {100, 9000}) {
    const Archived original(size, 2048);
    LevelCompressor compressor(Config(quick()), {});
    for_each_corruption(original.folder.read("tree"),
                        [&](const std::string& tree) { EXPECT_THROW(decode_tree(tree, compressor), InputError); });
  }
}

TEST(Md6Damage, AForgedTreeFileNeverBlamesAnIntactCopy) {
  const Archived original(9000, 2048);
  LevelCompressor compressor(Config(quick()), {});
  const SavedTree honest = read_tree(original.tree, compressor);
  const std::vector<std::function<void(SavedTree&)>> forgeries = {
      [](SavedTree& tree) { tree.chunks[300] ^= 1; },
      [](SavedTree& tree) { ++tree.byte_count; },
      [](SavedTree& tree) { --tree.byte_count; },
      [](SavedTree& tree) { tree = {5, tree.group_level, tree.digest}; },
      [](SavedTree& tree) { tree = {4 * tree.byte_count, tree.group_level + 1, tree.digest, tree.chunks}; },
      [](SavedTree& tree) { tree = {0, tree.group_level, hash("", quick())}; }};
  for (const auto& forge : forgeries) {
    SavedTree forged = honest;
    forge(forged);
    original.folder.write("tree", encode_tree(forged, compressor.config()));
    EXPECT_THROW(std::ignore = original.damage_of(original.bytes), InputError);
  }
}

TEST(Md6Proofs, EveryRangeVerifiesAgainstTheOraclesDigest) {
  std::mt19937_64 random(6);
  for (const std::size_t size : {0, 1, 512, 513, 2048, 2049, 8193, 32768, 40000, 131073}) {
    const Archived original(size, size % 2 == 0 ? 2048 : 32768);
    const Digest trusted = parse_digest(reference::hash_hex(original.bytes, quick()));
    for (int trial = 0; trial < 24; ++trial) {
      const std::uint64_t offset = trial < 2 ? trial * size : random() % (size + 1) >> trial % 2 * 9 << trial % 2 * 9;
      const ByteRange range{offset, trial == 0 ? size : random() % (size - offset + 1) >> trial % 8};
      const std::string proof = prove_range(original.file, range, original.tree, quick());
      ASSERT_EQ(verify_proof(proof, trusted, range, quick()), original.bytes.substr(range.offset, range.length));
      if (trial % 8 == 7) {
        ASSERT_EQ(prove_range(original.file, range, {}, quick()), proof);
      }
    }
  }
}

TEST(Md6Proofs, ACorruptProofIsRefused) {
  for (const std::size_t size : {300, 9000}) {
    const Archived original(size, 0);
    const ByteRange range{size / 4, 20};
    for_each_corruption(prove_range(original.file, range, {}, quick()), [&](const std::string& proof) {
      EXPECT_THROW(verify_proof(proof, original.digest, range, quick()), InputError);
    });
  }
}

TEST(Md6Proofs, TheLengthIsAuthenticated) {
  const testing::TemporaryFolder folder;
  const std::string bytes = random_bytes(39990) + std::string(10, '\0');
  const ByteRange range{1536, 512};
  const std::string proof = prove_range(folder.write("file", bytes), range, {}, quick());
  constexpr std::size_t kLengthAt = 24;
  constexpr std::size_t kLastLeafEnd = 48 + 512 + 40000 % 512;
  for (const std::uint64_t claimed : {39999, 40000, 40001, 32769, 65536}) {
    std::string forged = proof.substr(0, kLengthAt);
    append_word(forged, claimed);
    forged += proof.substr(forged.size(), kLastLeafEnd - forged.size());
    forged.resize(48 + 512 + (claimed - 1) % 512 + 1);  // the same last block, by padding of another length
    forged += proof.substr(kLastLeafEnd);
    if (claimed == bytes.size()) {
      EXPECT_EQ(forged, proof);
    } else {
      EXPECT_THROW(verify_proof(forged, hash(bytes, quick()), range, quick()), InputError) << claimed;
    }
  }
}

TEST(Md6Proofs, ParametersAndRangeAreTheVerifiers) {
  const testing::TemporaryFolder folder;
  const Digest trusted = hash("abc");
  // With no rounds, this file has that digest.
  const std::string forged = std::string(480, 'x') + std::string(trusted.bytes().begin(), trusted.bytes().end());
  const std::string proof = prove_range(folder.write("file", forged), {0, 3}, {}, {.rounds = 0});
  EXPECT_EQ(verify_proof(proof, trusted, {0, 3}, {.rounds = 0}), "xxx");
  EXPECT_THAT([&] { verify_proof(proof, trusted, {0, 3}); }, ThrowsMessage<InputError>(HasSubstr("MD6-256-r0")));
  EXPECT_THROW(verify_proof(proof, trusted, {1, 3}, {.rounds = 0}), InputError);
  EXPECT_THROW(verify_proof(proof, trusted, {UINT64_MAX, 3}, {.rounds = 0}), UsageError);

  const std::string keyed = prove_range(folder.path() / "file", {0, 3}, {}, {.key = "one"});
  EXPECT_EQ(verify_proof(keyed, hash(forged, {.key = "one"}), {0, 3}, {.key = "one"}), "xxx");
  EXPECT_THROW(verify_proof(keyed, hash(forged, {.key = "one"}), {0, 3}, {.key = "two"}), InputError);
}

TEST(Md6Proofs, AFileThatNeedsTheSequentialModeIsRefused) {
  const testing::TemporaryFolder folder;
  const std::string bytes = random_bytes(2048);
  const auto file = folder.write("file", bytes);
  EXPECT_EQ(verify_proof(prove_range(file, {5, 1}, {}, quick(2)), hash(bytes, quick(2)), {5, 1}, quick(2)),
            bytes.substr(5, 1));
  for (const int levels : {0, 1}) {
    EXPECT_THROW(prove_range(file, {5, 1}, {}, quick(levels)), InputError);
    EXPECT_THROW(write_tree(file, folder.path() / "tree", quick(levels)), InputError);
  }
}

TEST(Md6Proofs, WithATreeOnlyTheGroupsOfTheRangeAndTheLastMatter) {
  const Archived original(20000, 2048);
  const ByteRange range{4000, 200};
  const auto prove_from = [&](std::initializer_list<std::size_t> changes) {
    return prove_range(original.folder.write("copy", original.changed_at(changes)), range, original.tree, quick());
  };
  EXPECT_EQ(prove_from({0, 2047, 6144, 18431}), prove_from({}));
  for (const std::size_t offset : {2048, 4100, 6143, 18432}) EXPECT_THROW(prove_from({offset}), InputError);
}

TEST(Md6Digest, IsParsedAsItIsPrinted) {
  for (const int bits : {1, 5, 13, 100, 256, 511, 512}) {
    const Digest digest = hash("abc", {.digest_bits = bits});
    EXPECT_EQ(parse_digest(digest.hex(), bits), digest);
  }
  EXPECT_EQ(parse_digest(" 0AF0\n", 12).hex(), "0af");
  for (const std::string_view bad : {"", "792", "7929", "792g", "79280"})
    EXPECT_THROW(parse_digest(bad, 13), UsageError);
  EXPECT_THROW(parse_digest("7928"), UsageError);
}

}  // namespace
}  // namespace tercet::md6
