#pragma once

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

#include <nlohmann/json.hpp>
#include <set>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "exporter/base/unix_socket.h"
#include "tests/support/process.h"

namespace testing_support {

// Headless Chromium, driven through its DevTools pipe.
class Browser {
 public:
  using Json = nlohmann::json;

  static constexpr int kDesktopWidth = 1280;
  static constexpr int kPhoneWidth = 390;

  // `first_script` runs before the page's own.
  Browser(int port, int width, const std::string& first_script = "") : width_(width) {
    std::array<int, 2> ends{};
    ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
    pipe_ = pmu::UniqueFd(ends[0]);
    const pmu::UniqueFd theirs(ends[1]);
    process_.emplace(Arguments{"chromium", "--headless", "--no-sandbox", "--disable-gpu",
                               "--disable-dev-shm-usage", "--remote-debugging-pipe",
                               "--disable-background-networking",
                               "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                               "--user-data-dir=" + dir_.path(), "about:blank"},
                     [&] {
                       const int copy = ::fcntl(theirs.get(), F_DUPFD, 10);
                       ::dup2(copy, 3);
                       ::dup2(copy, 4);
                     });
    const Json page = Call("Target.createTarget", {{"url", "about:blank"}});
    session_ = Call("Target.attachToTarget",
                    {{"targetId", page["targetId"]}, {"flatten", true}})["sessionId"];
    for (const char* domain : {"Runtime", "Log", "Network", "Page"})
      Call(std::string(domain) + ".enable");
    Call("Emulation.setDeviceMetricsOverride", {{"width", width},
                                                {"height", 800},
                                                {"deviceScaleFactor", 1},
                                                {"mobile", width == kPhoneWidth}});
    Call("Emulation.setFocusEmulationEnabled", {{"enabled", true}});
    Call("Page.addScriptToEvaluateOnNewDocument", {{"source", first_script}});
    Call("Page.navigate", {{"url", absl::StrCat("http://127.0.0.1:", port, "/")}});
  }
  ~Browser() {
    pipe_ = pmu::UniqueFd();  // It then ends, with its children.
    process_->Wait();
  }

  // `$` and `$$` select one element and all. `seen` tells whether an element's middle is on the
  // screen and under nothing else. A script that throws gives null.
  Json Evaluate(const std::string& expression) {
    const std::string script = R"({
      const $ = s => document.querySelector(s), $$ = s => [...document.querySelectorAll(s)];
      const middle = e => (r => [r.x + r.width / 2, r.y + r.height / 2])(e.getBoundingClientRect());
      const seen = e => e.contains(document.elementFromPoint(...middle(e)));
      try {)" + expression + "} catch (e) { null }}";
    return Call("Runtime.evaluate",
                {{"expression", script}, {"returnByValue", true}})["result"]["value"];
  }

  // What a user can read in the first element that the selector matches.
  std::string Text(const std::string& selector) {
    const std::string element = "$(" + Json(selector).dump() + ")";
    const Json text = Evaluate(element + ".checkVisibility() ? " + element + ".innerText : ''");
    return text.is_string() ? text.get<std::string>() : "";
  }

  // With the mouse, so it fails on an element that is covered.
  void Click(const std::string& element, int clicks = 1) {
    const Json point = Evaluate(absl::StrCat(
        element, ".scrollIntoView({block: 'center', inline: 'end'}); middle(", element, ")"));
    for (const char* type : {"mousePressed", "mouseReleased"}) {
      Call("Input.dispatchMouseEvent", {{"type", type},
                                        {"x", point.at(0)},
                                        {"y", point.at(1)},
                                        {"button", "left"},
                                        {"clickCount", clicks}});
    }
  }

  void Type(const std::string& text) { Call("Input.insertText", {{"text", text}}); }

  enum class Key { kTab, kShiftTab, kEnter, kEscape };
  void Press(Key key) {
    Json event = {{"key", "Tab"}, {"windowsVirtualKeyCode", 9}};
    if (key == Key::kShiftTab) event["modifiers"] = 8;
    if (key == Key::kEnter)
      event = {{"key", "Enter"}, {"windowsVirtualKeyCode", 13}, {"text", "\r"}};
    if (key == Key::kEscape) event = {{"key", "Escape"}, {"windowsVirtualKeyCode", 27}};
    for (const char* type : {"keyDown", "keyUp"}) {
      event["type"] = type;
      Call("Input.dispatchKeyEvent", event);
    }
  }

  bool Await(const std::string& condition) {
    return Eventually([&] { return Evaluate(condition) == true; }, 60);
  }

  void SetScheme(const char* scheme) {
    Call("Emulation.setEmulatedMedia",
         {{"features", {{{"name", "prefers-color-scheme"}, {"value", scheme}}}}});
  }

  // What the window shows, in dark and in light. Only if PMU_EXPORTER_SCREENSHOTS names a folder.
  void Screenshot(const std::string& name) {
    const char* folder = std::getenv("PMU_EXPORTER_SCREENSHOTS");
    if (folder == nullptr) return;
    for (const char* scheme : {"dark", "light"}) {
      SetScheme(scheme);
      std::string image;
      absl::Base64Unescape(Call("Page.captureScreenshot")["data"].get<std::string>(), &image);
      std::ofstream(absl::StrCat(folder, "/", name, "-", width_, "-", scheme, ".png"),
                    std::ios::binary)
          << image;
    }
  }

  std::vector<std::string> errors;
  std::set<std::string> requests;

 private:
  Json Call(const std::string& method, const Json& parameters = Json::object()) {
    Json request = {{"id", ++last_id_}, {"method", method}, {"params", parameters}};
    if (!session_.empty()) request["sessionId"] = session_;
    exporter::SendAll(pipe_.get(), request.dump() + '\0', exporter::In(std::chrono::seconds(10)));
    while (true) {
      Json message = Receive();
      if (message["id"] == last_id_) return message["result"];
      if (message["method"] == "Network.requestWillBeSent")
        requests.insert(message["params"]["request"]["url"].get<std::string>());
      if (message["method"] == "Runtime.exceptionThrown" || message["method"] == "Log.entryAdded")
        errors.push_back(message.dump());
    }
  }

  Json Receive() {
    while (received_.find('\0') == std::string::npos) {
      std::array<char, 1 << 16> chunk{};
      const bool has_input =
          exporter::AwaitSocket(pipe_.get(), POLLIN, exporter::In(std::chrono::seconds(90)));
      const ssize_t size = has_input ? ::read(pipe_.get(), chunk.data(), chunk.size()) : 0;
      if (size <= 0) throw std::runtime_error("Chromium does not answer: " + process_->err());
      received_.append(chunk.data(), size);
    }
    Json message = Json::parse(received_.c_str());
    received_.erase(0, received_.find('\0') + 1);
    return message;
  }

  const int width_;
  TempDir dir_;
  pmu::UniqueFd pipe_;
  std::optional<Process> process_;
  std::string session_;
  std::string received_;
  int last_id_ = 0;
};

}  // namespace testing_support
