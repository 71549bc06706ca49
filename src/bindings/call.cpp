#include "bindings/call.h"

#include "bindings/calls.h"
#include "bindings/packing.h"
#include "core/base/borrowed_files.h"
#include "core/base/bug.h"

namespace trueshape::bindings {

// A call's request and result, with their types hidden.
class Invocation {
 public:
  virtual ~Invocation() = default;
  virtual void unpack_request(const Argument& request) = 0;
  virtual void run(Context& context) = 0;
  virtual Host::Value pack_result(Host& host) const = 0;
};

namespace {

template <auto kFunction>
class InvocationOf final : public Invocation {
 public:
  static std::unique_ptr<Invocation> create() { return std::make_unique<InvocationOf>(); }

  void unpack_request([[maybe_unused]] const Argument& request) override {
    if constexpr (kHasRequest) unpack(request, request_);
  }

  void run(Context& context) override {
    if constexpr (kHasResult) {
      result_ = invoke(context);
    } else {
      invoke(context);
    }
  }

  Host::Value pack_result(Host& host) const override {
    if constexpr (kHasResult) {
      return pack(host, result_);
    } else {
      return host.make_scalar(nullptr);
    }
  }

 private:
  using Request = RequestOf<kFunction>;
  using Result = ResultOf<kFunction>;
  static constexpr bool kHasRequest = !std::is_same_v<Request, Nothing>;
  static constexpr bool kHasResult = !std::is_same_v<Result, Nothing>;

  auto invoke(Context& context) const {
    if constexpr (kHasRequest) {
      return kFunction(context, request_);
    } else {
      return kFunction(context);
    }
  }

  Request request_;
  Result result_;
};

template <Language kLanguage>
std::span<const CallEntry> table_of_calls() {
  static const std::vector<CallEntry> kTable = [] {
    std::vector<CallEntry> table;
    for_each_call<kLanguage>([&]<auto kFunction>(const char* name) {
      table.push_back({name, InvocationOf<kFunction>::create});
    });
    return table;
  }();
  return kTable;
}

}  // namespace

std::span<const CallEntry> python_calls() { return table_of_calls<Language::kPython>(); }

const CallEntry* find_javascript_call(std::string_view name) {
  for (const CallEntry& entry : table_of_calls<Language::kJavaScript>()) {
    if (entry.name == name) return &entry;
  }
  return nullptr;
}

Call::Call(const CallEntry* entry, Host& host, Host::Value request) : interface_(host.interface()) {
  attempt([&] {
    if (!entry) fail(Code::kInternalError, "the package has made a call that its engine lacks");
    invocation_ = entry->create();
    invocation_->unpack_request({host, request, "request"});
  });
}

Call::~Call() = default;

void Call::run(Handle& handle, const std::function<void()>& pause) {
  try {
    attempt([&] {
      Context context(handle, interface_, pause);
      const BorrowScope borrowing(handle.borrowed);
      require_unchanged_files();
      invocation_->run(context);
      require_unchanged_files();
    });
  } catch (const std::exception& error) {
    refuse({bug_finding(error)});
  }
}

Host::Value Call::answer(Host& host) {
  Host::Value result = nullptr;
  attempt([&] { result = invocation_->pack_result(host); });
  if (!refusal_) return result;
  Json report = to_json_with_text(*refusal_, interface_);
  if (!knows_format_) report.member("format") = nullptr;
  const Host::Member member{"refusal", pack(host, report)};
  return host.make_object({&member, 1});
}

// Turns the engine's errors into a refusal. Other exceptions pass through, since a host may throw
// those of its own language.
void Call::attempt(FunctionRef<void()> step) {
  if (refusal_) return;
  try {
    step();
  } catch (Refusal& refusal) {
    refusal_ = std::move(refusal.report);
    knows_format_ = true;
  } catch (const Error& error) {
    refuse(error.findings());
  } catch (const std::bad_alloc&) {
    refuse({{.code = Code::kBadFile, .message = "there is not enough memory"}});
  }
}

void Call::refuse(std::vector<Finding> findings) {
  refusal_ = Report{.findings = std::move(findings)};
}

}  // namespace trueshape::bindings
