#include "jit/engine/remote/redis.h"

#include <hiredis/hiredis.h>

#include <algorithm>
#include <future>
#include <memory>
#include <thread>
#include <utility>

#include "absl/strings/ascii.h"
#include "runtime/base/exceptions.h"
#include "runtime/base/status.h"
#include "runtime/files/write_queue.h"

namespace frit {
namespace {

using Clock = std::chrono::steady_clock;
using Replies = absl::StatusOr<std::vector<RedisReply>>;

constexpr size_t kMaxReplyBytes = size_t{64} << 20;

// Takes the place of hiredis's own reply objects, which allocate whatever length an array claims.
struct ReplyBuilder {
  RedisReply values;
  size_t bytes = 0;
  std::optional<std::string> error;

  static void* Add(const redisReadTask* task, std::optional<std::string> value) {
    auto* self = static_cast<ReplyBuilder*>(task->privdata);
    self->bytes += sizeof(value) + (value ? value->size() : 0);
    if (task->type == REDIS_REPLY_ERROR) self->error = value;
    self->values.push_back(std::move(value));
    return self;
  }

  static redisReplyObjectFunctions* Functions() {
    static redisReplyObjectFunctions functions = {
        .createString = [](const redisReadTask* task, char* text,
                           size_t size) { return Add(task, std::string(text, size)); },
        .createArray = [](const redisReadTask* task, auto /*size*/) { return task->privdata; },
        .createInteger = [](const redisReadTask* task,
                            long long number) { return Add(task, std::to_string(number)); },
        .createNil = [](const redisReadTask* task) { return Add(task, std::nullopt); },
        .freeObject = [](void*) {}};
    return &functions;
  }
};

// The rest of a server's message may quote a command, and so the password.
absl::Status Refusal(const std::string& message) {
  const std::string code(message.begin(), std::ranges::find_if_not(message, absl::ascii_isupper));
  return Unavailable("it answered with the error ", code.substr(0, 20));
}

void Append(redisContext& context, const RedisCommand& command) {
  std::vector<const char*> words(command.size());
  std::vector<size_t> sizes(command.size());
  for (size_t i = 0; i < command.size(); ++i) {
    words[i] = command[i].data();
    sizes[i] = command[i].size();
  }
  redisAppendCommandArgv(&context, static_cast<int>(words.size()), words.data(), sizes.data());
}

absl::Status Failure(const redisContext& context) {
  return Unavailable(context.err == REDIS_ERR_PROTOCOL ? "its answer is malformed"
                                                       : context.errstr);
}

Replies Converse(const HostAndPort& server, const std::vector<RedisCommand>& commands,
                 std::chrono::milliseconds timeout) {
  const Clock::time_point deadline = Clock::now() + timeout;
  const timeval limit = {timeout.count() / 1000, timeout.count() % 1000 * 1000};
  ReplyBuilder builder;
  const std::unique_ptr<redisContext, void (*)(redisContext*)> context(
      redisConnectWithTimeout(server.host.c_str(), server.port, limit), redisFree);
  if (context == nullptr) return Unavailable("out of memory");
  if (context->err != 0 || redisSetTimeout(context.get(), limit) != REDIS_OK)
    return Failure(*context);
  context->reader->fn = ReplyBuilder::Functions();
  context->reader->privdata = &builder;
  for (const RedisCommand& command : commands) Append(*context, command);

  std::vector<RedisReply> replies;
  for (int sent = 0; replies.size() < commands.size();) {
    void* whole = nullptr;
    if (redisGetReplyFromReader(context.get(), &whole) != REDIS_OK) return Failure(*context);
    if (builder.error) return Refusal(*builder.error);
    if (Clock::now() > deadline || builder.bytes + context->reader->len > kMaxReplyBytes) {
      return Unavailable("its answer is too long");
    }
    if (whole != nullptr) {
      replies.push_back(std::exchange(builder.values, {}));
    } else if ((sent != 0 ? redisBufferRead(context.get())
                          : redisBufferWrite(context.get(), &sent)) != REDIS_OK) {
      return Failure(*context);
    }
  }
  return replies;
}

std::vector<RedisCommand> LoginCommands(const RedisAddress& address) {
  std::vector<RedisCommand> commands;
  if (!address.user.empty()) {
    commands.push_back({"AUTH", address.user, address.password});
  } else if (!address.password.empty()) {
    commands.push_back({"AUTH", address.password});
  }
  if (address.database != 0) commands.push_back({"SELECT", std::to_string(address.database)});
  return commands;
}

}  // namespace

Replies CallRedis(const RedisAddress& address, std::vector<RedisCommand> commands,
                  std::chrono::milliseconds timeout) {
  const std::vector<RedisCommand> login = LoginCommands(address);
  commands.insert(commands.begin(), login.begin(), login.end());
  // Resolving a name has no timeout, so the caller waits for a thread that it can leave behind.
  std::packaged_task<Replies()> task(
      [server = address.server, commands = std::move(commands), timeout] {
        BlockSignalsOfFailedWrites();
        return CatchExceptions([&] { return Converse(server, commands, timeout); });
      });
  std::future<Replies> result = task.get_future();
  std::thread(std::move(task)).detach();
  if (result.wait_for(timeout) != std::future_status::ready) {
    return Unavailable("it did not answer within ", timeout.count(), " ms");
  }
  FRIT_ASSIGN_OR_RETURN(std::vector<RedisReply> replies, result.get());
  replies.erase(replies.begin(), replies.begin() + std::ssize(login));
  return replies;
}

}  // namespace frit
