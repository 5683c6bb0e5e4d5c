#pragma once

#include <gmock/gmock.h>

#include <optional>

#include "absl/strings/str_cat.h"
#include "re2/re2.h"
#include "tests/support/browser.h"
#include "tests/support/daemon.h"

namespace testing_support {

// The status page in Chromium. The parameter is the width of the window.
class StatusPage : public testing::TestWithParam<int> {
 protected:
  Browser& Open(int port) {
    browser_.emplace(port, GetParam());
    EXPECT_TRUE(browser_->Await("$('#bundles td') !== null"));
    return *browser_;
  }

  void ReloadPage() {
    browser_->Evaluate("window.isOld = true; location.reload()");
    EXPECT_TRUE(browser_->Await("!window.isOld && $('#bundles td') !== null"));
  }

  // Waits until the text of an element matches. A tab that comes into view refreshes at once, so
  // this need not wait for the next poll.
  testing::AssertionResult Shows(const std::string& selector, const std::string& pattern) {
    const auto matches = [&] {
      browser_->Evaluate("document.dispatchEvent(new Event('visibilitychange'))");
      if (RE2::PartialMatch(browser_->Text(selector), "(?s)" + pattern)) return true;
      std::this_thread::sleep_for(std::chrono::milliseconds(200));
      return false;
    };
    if (Eventually(matches, 40)) return testing::AssertionSuccess();
    return testing::AssertionFailure() << selector << " shows: " << browser_->Text(selector);
  }

  // A script for the heading of a column, and one for its cell in the row of that name.
  static std::string Heading(const std::string& title) {
    return absl::StrCat(
        "$$('.instances th').find(h => h.checkVisibility() && h.firstChild.textContent == '", title,
        "')");
  }
  static std::string Cell(const std::string& name, const std::string& title) {
    return absl::StrCat(
        "(h => [...h.closest('table').rows].find(r => r.cells[0].textContent.includes('", name,
        "')).cells[h.cellIndex])(", Heading(title), ")");
  }
  std::string TextOf(const std::string& script) {
    const Browser::Json text = browser_->Evaluate(script + ".innerText");
    return text.is_string() ? text.get<std::string>() : "(absent)";
  }

  void TearDown() override {
    if (!browser_) return;
    EXPECT_EQ(browser_->Evaluate("document.documentElement.scrollWidth"),
              browser_->Evaluate("document.documentElement.clientWidth"));
    // A phone's browser widens its window if the page does not fit.
    EXPECT_EQ(browser_->Evaluate("innerWidth"), GetParam());
    EXPECT_THAT(browser_->errors, testing::Each(testing::HasSubstr("\"source\":\"network\"")));
    EXPECT_THAT(browser_->requests,
                testing::Each(testing::ContainsRegex("^(http://127.0.0.1:|data:)")));
  }

  static std::string OwnThreads(const std::string& keys, const std::string& thread = ".*") {
    return absl::StrCat("{threads: {pid: ", ::getpid(), ", thread: '", thread, "'}, ", keys, "}");
  }

  std::optional<Browser> browser_;
};

}  // namespace testing_support
