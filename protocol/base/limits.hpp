#pragma once

#include <chrono>
#include <cstddef>

/// Every bound on a size, a queue or a wait, with its reason.
namespace holdfast::limits {

using namespace std::chrono_literals;

inline constexpr std::size_t kib = 1024;
inline constexpr std::size_t mib = 1024 * kib;

// What callers may send.

/// One JSON-RPC line. Far above any prompt or tool reply, small enough to parse without a pause.
inline constexpr std::size_t request_bytes = 32 * mib;
/// Code, a tool call, a tool reply or a display.
inline constexpr std::size_t document_bytes = 16 * mib;
/// Keeps recursive JSON code far from the end of the stack.
inline constexpr std::size_t json_depth = 200;
/// Session and child ids go into every record and trace line.
inline constexpr std::size_t id_bytes = 1024;
/// So does the backend, whose `cmd:` prefix can be a long command.
inline constexpr std::size_t backend_uri_bytes = 8 * kib;
/// Cells waiting behind one owner's running cell.
inline constexpr std::size_t queued_cells = 1000;
/// A full queue of cells that each bring a hundred kilobytes of code and tool schemas fits.
inline constexpr std::size_t queued_bytes = 128 * mib;
/// Ten years: sums of a few such times still fit in 64-bit nanoseconds.
inline constexpr auto longest_time = 87600h;

// The front ends.

/// A name, a path or a backend URI: longer than any path that a system accepts.
inline constexpr std::size_t word_bytes = 8 * kib;
/// A setting that counts something. Exact in a `double`, and safe to add and multiply.
inline constexpr std::size_t largest_count = 1'000'000'000;
/// How much of a user's value an error message repeats.
inline constexpr std::size_t quoted_bytes = 80;
/// Room for hundreds of tools with their schemas.
inline constexpr std::size_t config_bytes = 1 * mib;
/// toml++ recurses once for each dot of a key, and has no limit of its own.
inline constexpr std::ptrdiff_t config_dots = 20'000;
/// Requests in one JSON-RPC batch, whose answers are held until the last is there.
inline constexpr std::size_t batch_requests = 1000;
/// Unanswered JSON-RPC requests. Reading can't pause instead: tool replies come the same way.
inline constexpr std::size_t open_requests = 20'000;
/// The text of all unanswered requests: a megabyte for each of 500 kernels.
inline constexpr std::size_t open_request_bytes = 512 * mib;
/// How far into a refused line the server looks for its id.
inline constexpr std::size_t salvaged_bytes = 4 * kib;
/// Unread bytes past which streamed output is dropped. One cell's whole output fits.
inline constexpr std::size_t streaming_backlog_bytes = 8 * mib;
/// Unread bytes past which requests wait. Streaming alone stays below, so `interrupt` gets through.
inline constexpr std::size_t reading_backlog_bytes = 16 * mib;
/// A server that is leaving gives up on a caller that reads nothing for this long.
inline constexpr auto flush_stall = 2s;
/// Commands of config tools that one cell has running; further calls wait their turn.
inline constexpr std::size_t running_tool_commands = 16;
/// Saved plots and other displays in the state directory; the oldest make way.
inline constexpr std::size_t saved_displays = 200;
/// MCP clients give up on a call after a minute.
inline constexpr auto mcp_patience = 45s;
/// The text that a model is shown of a result. Claude Code hides one past 25,000 tokens, and a
/// byte is at most one token.
inline constexpr std::size_t model_text_bytes = 20'000;
/// Claude Desktop refuses a reply of 1 MB; the rest is room for the envelope.
inline constexpr std::size_t mcp_reply_bytes = 990'000;
/// For a program that asks for structured results larger than that. The SDKs hang up at 10 MiB.
inline constexpr std::size_t mcp_large_reply_bytes = 9 * mib;
/// One text of a reply, as JSON, which leaves room for plots.
inline constexpr std::size_t mcp_text_bytes = 512 * kib;
/// Claude Code cuts a tool's description at 2,048 characters.
inline constexpr std::size_t mcp_description_bytes = 1999;
/// Saved files that one reply names. More would crowd out the cell's output.
inline constexpr std::size_t mcp_listed_files = 20;
/// Lines that the REPL remembers. The file is rewritten for each new one.
inline constexpr int history_lines = 1000;
/// A kernel that `doctor` could not close exits by itself after this long.
inline constexpr auto doctor_idle = 120s;

// The wire.

/// Raw bytes in one frame, so that several fit in a reply of the `files` wire.
inline constexpr std::size_t frame_payload_bytes = 48 * kib;
/// A frame as a line: its payload in base64, and the header.
inline constexpr std::size_t frame_line_bytes = 65 * kib;
/// What the host puts in one frame: small enough to fill a `client` command evenly.
inline constexpr std::size_t piece_bytes = 6 * kib;
/// Stdin of one `client` command; with the command line it stays under the promised 48 KiB.
inline constexpr std::size_t client_input_bytes = 46 * kib;
/// Stdin of one `files` command elsewhere: a retry repeats at most this much.
inline constexpr std::size_t files_input_bytes = 512 * kib;
/// How much of a transport's complaint is kept to explain a failure.
inline constexpr std::size_t transport_words_bytes = 8 * kib;

// Operations, and a cell's whole output.

/// The bytes of a raw frame: enough that a frame's own cost does not show on loopback.
inline constexpr std::size_t raw_frame_bytes = 256 * kib;
/// Bytes on their way at first, at least and at most. The first takes a slow link a few seconds,
/// and the last fills a gigabit link that is 60 ms long.
inline constexpr std::size_t first_window = 12 * kib;
inline constexpr std::size_t smallest_window = 3 * kib;
inline constexpr std::size_t largest_window = 8 * mib;
/// The same on `files`, where each round costs a command, and two commands' worth is enough.
inline constexpr std::size_t first_files_window = 48 * kib;
inline constexpr std::size_t largest_files_window = 1 * mib;
/// The queue that a transfer may build is as long as the link's best delay, within these bounds.
/// Both are far below the shortest stall, so other sessions' heartbeats still come in time.
inline constexpr auto shortest_queue = 200ms;
inline constexpr auto longest_queue = 1s;
/// Output that the host holds for a slow disk or reader before it asks for no more.
inline constexpr std::size_t held_output_bytes = 8 * mib;
/// One read of an operation's input.
inline constexpr std::size_t input_read_bytes = 1 * mib;
/// How often a cell whose caller has fallen behind looks whether there is room again.
inline constexpr auto backlog_poll = 10ms;
/// A kernel keeps an operation at least this long for a host that it does not hear from, so that a
/// transfer outlasts a short sleep of a laptop.
inline constexpr auto operation_patience = 10min;
/// A kernel declines an operation if the host's count is behind, and tells the right one.
inline constexpr int operation_offers = 3;

// Files and values.

/// A path within a transfer, or where a link points: Linux's own limit for one call.
inline constexpr std::size_t transfer_path_bytes = 4 * kib;
/// Folders within folders. Each level costs a file descriptor while it is read or removed.
inline constexpr std::size_t transfer_depth = 256;
/// Links that one path may pass through, as in Linux.
inline constexpr std::size_t followed_links = 40;
/// A value as JSON, of which the host holds a few copies while it passes it on.
inline constexpr std::size_t value_bytes = 256 * mib;
/// Variables in one listing, or matches in one completion. Each is masked on the actors' thread.
inline constexpr std::size_t listed_names = 5000;
/// A variable's name, type or summary: about a line.
inline constexpr std::size_t summary_characters = 120;
/// Often enough to look smooth.
inline constexpr auto progress_interval = 100ms;

// Output.

/// What is kept of one text: 5 MB in all, the size of a spill file.
inline constexpr std::size_t text_head_bytes = 4'000'000;
inline constexpr std::size_t text_tail_bytes = 1'000'000;
/// The text part of one display, and a spill file.
inline constexpr std::size_t kept_text_bytes = 5'000'000;
/// Stderr keeps at least this much room beside a long stdout: enough for a traceback.
inline constexpr std::size_t traceback_bytes = 10'000;
/// The `error` of a result, and each part of a note.
inline constexpr std::size_t message_bytes = 1000;
/// How far masking looks ahead. The largest RSA key in use takes 13 KB.
inline constexpr std::size_t held_back_bytes = 16 * kib;
/// Masking a shorter exact value, such as `1`, would shred ordinary output.
inline constexpr std::size_t shortest_secret = 4;
/// Invisible characters in a row. The longest real use, a flag's tags, takes seven.
inline constexpr std::size_t invisible_run = 32;
/// Past these lengths, what began as a colour code or as a link or title is taken for output.
inline constexpr std::size_t control_sequence_length = 128;
inline constexpr std::size_t control_string_length = 4 * kib;
/// How far up the cursor can go to redraw a line: the height of a tall terminal.
inline constexpr std::size_t screen_lines = 200;
/// Cursor movements that one text remembers. Each takes at least three of its bytes.
inline constexpr std::size_t cursor_moves = kept_text_bytes / 3;

// Waits.

/// What `no_hang` allows beyond `connect_timeout` and `timeout`.
inline constexpr auto deadline_slack = 5s;
/// The host gives up this much earlier, so the result is out in time on a busy machine.
inline constexpr auto deadline_margin = 500ms;
inline constexpr auto usable_slack = deadline_slack - deadline_margin;
/// A cell that is interrupted at its deadline gets this long to stop, which fits in the slack.
inline constexpr auto timeout_grace = 2s;
/// A kernel that is told to end gets this long to finish as a Python program does.
inline constexpr auto orderly_end = 3s;
/// Silence that counts as a broken link is half of `connect_timeout`, so that another attempt fits
/// in a call, but within these bounds. A false alarm costs only a new connection.
inline constexpr auto shortest_stall = 2s;
inline constexpr auto longest_stall = 7s;
/// A quiet stream is pinged this many times before it counts as stalled.
inline constexpr int heartbeats_per_stall = 3;
/// Between jobs a stream is pinged after this much quiet: seldom enough that a hundred idle kernels
/// cost next to nothing, and often enough that a dead link is usually known before the next cell.
inline constexpr auto resting_ping = 15s;
/// If that ping's answer takes longer, or the host sleeps for longer, the stream must answer before
/// it is given a cell. Were it dead, nothing could prove afterwards that the cell never ran.
inline constexpr auto trusted_quiet = 1s;
/// When the grace ends, one fresh attempt gets this long: the one before may hang in the outage.
inline constexpr auto last_attempt = 2s;
/// An idle link is let go after this long if it may keep a paid sandbox awake, or does not answer.
inline constexpr auto idle_link = 60s;
/// Any other idle link is let go after this long, so that a kernel which never idles out does not
/// hold a connection for ever.
inline constexpr auto longest_rest = 24h;
/// A `files` command waits this long on the far side, which leaves room to return within 2 s.
inline constexpr auto poll_wait = 1500ms;
/// A command that has printed its whole reply gets this long to exit, before the next one starts.
inline constexpr auto poll_exit = 500ms;
/// For a caller that wants output as it comes; long enough that a short cell still takes one
/// command.
inline constexpr auto poll_linger = 200ms;
/// A tool's reply can't overtake a waiting command, so while one is due the host waits instead and
/// only looks in briefly, for other threads' calls. The pauses double from the first to the last.
inline constexpr auto quick_poll_wait = 20ms;
inline constexpr auto first_poll_pause = 250ms;
inline constexpr auto last_poll_pause = 1s;
/// Pauses between attempts to reach a backend double from the first to the last.
inline constexpr auto first_retry = 20ms;
inline constexpr auto last_retry = 500ms;
/// How long a host that is leaving goes on clearing up. What is left stays in the record.
inline constexpr auto farewell = 3s;
/// A lock held by another host is tried again after an eighth of the time waited, within these.
inline constexpr auto shortest_lock_pause = 1ms;
inline constexpr auto longest_lock_pause = 100ms;
/// A host that has just taken a lock gets this long to write down its deadline.
inline constexpr auto lock_handover = 2s;
/// A new kernel waits for its first cell this much longer than a host could take to send it.
inline constexpr auto claim_slack = 30s;
/// A result that is due waits at least this long for its record to be written, and at most until
/// half of the margin is used up.
inline constexpr auto shortest_store_wait = 100ms;
/// The host looks at its clock this often while anything waits. A longer gap than the second value
/// means that it was stopped, and any shorter one is well within the shortest stall.
inline constexpr auto host_heartbeat = 500ms;
inline constexpr auto longest_running_gap = 1s;
/// This much output, if it comes late, shows a queue on the link. A short cell's answer is less.
inline constexpr std::size_t backlog_bytes = 1 * kib;

// The host.

/// Kernels that one cell may see die before it reaches them. After that it runs per call.
inline constexpr std::size_t kernels_per_cell = 2;
/// The same where a checkpoint may be what kills them. The far side has the third load nothing.
inline constexpr std::size_t kernels_per_restore = 3;
/// The names that a restore lists as lost, and each name's and reason's size. A record holds them.
inline constexpr std::size_t lost_names = 1000;
inline constexpr std::size_t lost_name_bytes = 300;
/// A note names this many of them, so that it does not flood a model.
inline constexpr std::size_t lost_names_in_note = 12;
/// Unanswered connection attempts per machine. A default sshd starts refusing at ten.
inline constexpr std::size_t connecting_commands = 8;
/// An attempt stops counting after this long, so that silent ones hold up no others.
inline constexpr auto connecting_time = 3s;
/// Owners without a kernel whose last result stays in memory for `wait`.
inline constexpr std::size_t remembered_sessions = 256;
/// Given-up kernels that one record remembers to kill. Older ones are left to their idle limit.
inline constexpr std::size_t retired_kernels = 32;
/// Secret values that one session goes on masking after the kernels that had them have ended.
inline constexpr std::size_t remembered_secrets = 256;

// The event loop and its children.

/// Actors yield to input and alarms after this many runs, of this many messages each.
inline constexpr std::size_t actor_runs_per_turn = 128;
inline constexpr std::size_t messages_per_run = 16;
/// One read from one fd in one turn: a full pipe.
inline constexpr std::size_t read_bytes = 64 * kib;
/// An unwanted child gets this long before SIGTERM, and again before SIGKILL.
inline constexpr auto child_patience = 1s;
/// The same when the host is leaving, and somebody is waiting for that.
inline constexpr auto exit_patience = 200ms;
/// A default sshd allows ten, and counts a session until its far process has gone.
inline constexpr std::size_t sessions_per_connection = 8;
/// A socket's path has 104 bytes, and ssh adds 17 while it sets one up.
inline constexpr std::size_t socket_directory_bytes = 80;
/// How often a connecting ssh is looked at; small beside its handshake.
inline constexpr auto socket_poll = 3ms;
/// The user's ssh master gets a quarter of a command's time to open a session, within these bounds.
/// That takes one round trip, and the rest must do for a login.
inline constexpr auto shortest_master_wait = 500ms;
inline constexpr auto longest_master_wait = 3s;
/// A refused login is not tried again for this long within a call, as servers lock out who does.
inline constexpr auto login_pause = 60s;
/// Room for a transport's complaint or an event.
inline constexpr std::size_t log_line_bytes = 4 * kib;

// The state directory.

/// Far above any record that we write; a larger file is damaged.
inline constexpr std::size_t record_bytes = 4 * mib;
/// One for each owner that is waiting for the disk, up to the default `max_kernels`.
inline constexpr std::size_t store_threads = 64;
/// Tries at an undisturbed read of a record that another host is writing.
inline constexpr std::size_t record_reads = 16;
/// Records that stay open between cells, each costing a file descriptor.
inline constexpr std::size_t open_records = 128;
/// A host that leaves its turn unclaimed for this long is passed: several of its retries.
inline constexpr auto unclaimed_turn = 2s;
/// Spill files are for a look soon after the cell; the oldest go first.
inline constexpr std::size_t spill_files = 200;
inline constexpr std::size_t spill_directory_bytes = 200 * mib;
inline constexpr auto spill_age = 7 * 24h;
/// Together just under 20 MB, with room for a batch that arrives during a rotation.
inline constexpr std::size_t trace_files = 4;
inline constexpr std::size_t trace_file_bytes = 4'900'000;
/// A crash loses at most this much of the trace.
inline constexpr auto trace_delay = 50ms;
/// Writing this many events delays a cell by less than a millisecond.
inline constexpr std::size_t trace_batch_events = 512;
/// Events that wait while the disk is slow. Further ones are dropped.
inline constexpr std::size_t trace_backlog_events = 100'000;

} // namespace holdfast::limits
