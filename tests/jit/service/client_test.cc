// The parts that need no server. tests/fleet has the rest.

#include "jit/engine/protocol/url.h"
#include "jit/engine/remote/backoff.h"
#include "tests/support/status_matchers.h"

namespace frit {
namespace {

using namespace std::chrono_literals;

// Fails at `now`, and moves that to the end of the pause.
int SecondsOfPause(Backoff& backoff, Backoff::Clock::time_point& now,
                   std::chrono::seconds retry_after = {}) {
  backoff.Pause(retry_after, now);
  backoff.Pause(retry_after, now);  // A call that was made alongside.
  int seconds = 0;
  for (; !backoff.MayTry(now); now += 1s) ++seconds;
  return seconds;
}

TEST(BackoffTest, DoublesUpToTenMinutesUntilASuccess) {
  Backoff backoff("a remote");
  Backoff::Clock::time_point now;
  for (const int seconds : {10, 20, 40, 80, 160, 320, 600, 600}) {
    EXPECT_EQ(SecondsOfPause(backoff, now), seconds);
  }
  backoff.Succeeded();
  EXPECT_EQ(SecondsOfPause(backoff, now), 10);
}

TEST(BackoffTest, HeedsRetryAfterWithinItsBound) {
  Backoff backoff("a remote");
  Backoff::Clock::time_point now;
  EXPECT_EQ(SecondsOfPause(backoff, now, 2s), 2);
  EXPECT_EQ(SecondsOfPause(backoff, now, 2s), 4);
  EXPECT_EQ(SecondsOfPause(backoff, now, std::chrono::seconds::max()), 600);
}

TEST(UrlTest, ReadsEachPartOfARedisUrl) {
  const absl::StatusOr<RedisAddress> full = ParseRedisUrl("valkey://me:a%2Fb:@%@[::1]:7000/3");
  ASSERT_OK(full);
  EXPECT_EQ(full->user, "me");
  EXPECT_EQ(full->password, "a/b:@%");
  EXPECT_EQ(full->server.host, "::1");
  EXPECT_EQ(full->server.port, 7000);
  EXPECT_EQ(full->database, 3);
  EXPECT_EQ(ParseRedisUrl("redis://cache/")->server.port, 6379);
  for (const char* mistake : {"redis://", "redis://a:65536", "redis://a/b", "rediss://a", "a:1"}) {
    EXPECT_FALSE(ParseRedisUrl(mistake).ok()) << mistake;
  }
}

TEST(UrlTest, HidesPasswordsAndLeavesPathsAlone) {
  EXPECT_EQ(WithoutPassword("--x=redis://me:p@ss@cache:1"), "--x=redis://***@cache:1");
  EXPECT_EQ(WithoutPassword("redis://password@cache"), "redis://***@cache");
  EXPECT_EQ(WithoutPassword("--x=/home/me@work/x"), "--x=/home/me@work/x");
}

}  // namespace
}  // namespace frit
