#include "tools/holdfast/terminal/progress_bar.hpp"

#include "actors/platform/operations/operations.hpp"
#include "protocol/base/limits.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

namespace holdfast::cli {
namespace {

constexpr std::size_t bar_cells = 20;

/// A line that reached the last column would wrap on some terminals.
std::size_t usable_columns() {
  winsize size{};
  const bool known = ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
  return (known ? size.ws_col : 80U) - 1;
}

/// The backend states the totals of a download, so they may be anything.
double share_done(const TransferProgress& progress) {
  const bool by_bytes = progress.total_bytes > 0;
  const auto total = static_cast<double>(by_bytes ? progress.total_bytes : progress.total_files);
  const auto done = static_cast<double>(by_bytes ? progress.bytes : progress.files);
  return done >= total ? 1 : done / total;
}

std::string describe_time_left(double seconds) {
  const auto rounded = [&](double unit) {
    return std::to_string(std::lround(std::min(seconds / unit, 999.0)));
  };
  if (seconds < 100) {
    return rounded(1) + " s left";
  }
  return seconds < 6000 ? rounded(60) + " min left" : rounded(3600) + " h left";
}

} // namespace

ProgressBar::ProgressBar(RealWorld& world, std::shared_ptr<const TransferProgress> progress)
    : world_(world), progress_(std::move(progress)), began_(world.now()) {
  if (::isatty(STDERR_FILENO) != 0) {
    terminal_ = world.write_to(STDERR_FILENO, {});
    alarm_ = world.make_alarm([this] { tick(); });
    tick();
  }
}

void ProgressBar::tick() {
  if (!progress_->counted) {
    began_ = world_.now();
  } else if (terminal_->backlog() == 0) {
    draw();
  }
  alarm_->set(world_.now() + limits::progress_interval);
}

void ProgressBar::finish() {
  if (terminal_ && progress_->counted) {
    draw();
    terminal_->write("\n");
  }
  alarm_.reset();
  terminal_.reset();
}

void ProgressBar::draw() {
  const double share = share_done(*progress_);
  const auto filled = static_cast<std::size_t>(share * bar_cells);
  std::string line = std::to_string(static_cast<int>(share * 100)) + "% [";
  line.insert(0, 6 - line.size(), ' ');
  line += std::string(filled, '#') + std::string(bar_cells - filled, '-') + "] ";
  line += figures(world_.now() - began_);
  // Blanks cover what is left of the line before, with no need for escapes.
  const std::size_t width = std::exchange(drawn_width_, line.size());
  line.resize(std::min(std::max(width, line.size()), usable_columns()), ' ');
  terminal_->write('\r' + line);
}

std::string ProgressBar::figures(Duration elapsed) const {
  const std::uint64_t bytes = progress_->bytes;
  std::string text = describe_bytes(bytes) + " of " + describe_bytes(progress_->total_bytes);
  // A shorter time says little about the rate.
  if (const double seconds = to_seconds(elapsed); seconds >= 0.5 && bytes > 0) {
    text += ", " +
            describe_bytes(static_cast<std::uint64_t>(static_cast<double>(bytes) / seconds)) + "/s";
    if (const double share = share_done(*progress_); share > 0 && share < 1) {
      text += ", " + describe_time_left(seconds * (1 - share) / share);
    }
  }
  return text;
}

} // namespace holdfast::cli
